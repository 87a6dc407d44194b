//! Findings from the samples of native stacks.

use phasetop_ledger::sampling::CodeFrame;

use super::finding::{Evidence, Finding, quoted};
use crate::model::{CodeScope, Model};
use crate::profile::{Libraries, context_text, short_location};

/// With fewer samples on a CPU, a share is too uncertain to be news.
const FEWEST_SAMPLES: u64 = 100;
const LEAST_SHARE: f64 = 0.3;

/// One of the program's functions has much of the CPU time, with the libraries that it calls.
pub(super) fn dominant_symbol(model: &Model) -> Option<Finding> {
    let profile = model.profile();
    let whole = Some(profile.total().on_cpu()).filter(|whole| whole.all() >= FEWEST_SAMPLES)?;
    let row = model.samples(&CodeScope::default()).symbols(Libraries::Folded).into_iter().next()?;
    let (frame, own) = (profile.frame(row.frame), row.own.on_cpu());
    // A mark such as `(no stack)` has no module, and is no code to look at.
    if own.share_of(whole) < LEAST_SHARE || frame.module.is_empty() {
        return None;
    }
    let main_part = row.parts.first().filter(|part| part.own.running * 2 > own.running);
    let part = main_part.map(|part| profile.frame(part.frame)).map(|part| {
        let how = if part.is_inlined { "inlined into it" } else { "under it" };
        format!(" Most of that is {}, {how}.", quoted(&part.name))
    });
    let text = format!(
        "{} of the sampled CPU time is in {} ({}), mostly in {}.{}",
        own.share_text(whole),
        quoted(&frame.name),
        short_location(profile.frame(row.hottest_frame())),
        quoted(&context_text(profile.context(row.main_running_context?))),
        part.unwrap_or_default()
    );
    let symbol = CodeFrame { line: profile.frame(row.hottest_frame()).line, ..frame.clone() };
    Some(Finding::new(text, own.share_of(profile.total()), Evidence::Code(Some(symbol.into()))))
}

#[test]
fn a_symbol_is_named_once_it_has_much_of_enough_samples() {
    use phasetop_ledger::StreamId;
    use phasetop_ledger::sampling::SampleContext;

    use crate::profile::Samples;

    let (mut builder, mut model) = (crate::profile::ProfileBuilder::default(), Model::default());
    let mut add = |name: &str, running, blocked| {
        let frame = builder.frame(CodeFrame {
            name: name.into(),
            module: "cc".into(),
            ..CodeFrame::default()
        });
        builder.add(
            SampleContext::Thread("main".into()),
            &[frame],
            1,
            Samples { running, blocked },
        );
        model
            .apply(phasetop_protocol::event::Event::Messages(StreamId(0), builder.take_messages()));
        dominant_symbol(&model).map(|finding| finding.text)
    };
    assert_eq!([add("hash", 60, 0), add("read", 0, 900)], [None, None]);
    assert_eq!(
        add("parse", 40, 0).unwrap(),
        "≈60% of the sampled CPU time is in `hash` (cc), mostly in `main`."
    );
}
