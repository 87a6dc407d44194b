//! Findings from the samples of native stacks.

use phasetop_ledger::PhaseId;
use phasetop_ledger::sampling::{CodeFrame, SampleContext};

use super::finding::{Evidence, Finding, quoted};
use crate::model::{CodeScope, Model, PhaseFilter};
use crate::profile::{Libraries, context_text, short_location};

/// With fewer samples on a CPU, a share is too uncertain to be news.
const FEWEST_SAMPLES: u64 = 100;
/// Fewer will do for the hottest line of a phase that is known to matter.
const FEWEST_SAMPLES_OF_PHASE: u64 = 20;
const LEAST_SHARE: f64 = 0.3;
/// A library's function or an inlined one is named too if it has this share.
const LEAST_PART_SHARE: f64 = 0.1;

/// One of the program's functions has much of the CPU time, with the libraries that it calls.
pub(super) fn dominant_symbol(model: &Model) -> Option<Finding> {
    let profile = model.profile();
    let whole = Some(profile.total().on_cpu()).filter(|whole| whole.all() >= FEWEST_SAMPLES)?;
    let samples = model.samples(&CodeScope::default());
    let row = samples.symbols(Libraries::Folded).into_iter().next()?;
    let (frame, own) = (profile.frame(row.frame), row.own.on_cpu());
    // A mark such as `(no stack)` has no module, and is no code to look at.
    if own.share_of(whole) < LEAST_SHARE || frame.module.is_empty() {
        return None;
    }
    let main_part =
        row.parts.first().filter(|it| it.own.on_cpu().share_of(whole) >= LEAST_PART_SHARE);
    let part = main_part.map(|part| {
        let inner = profile.frame(part.frame);
        let how = if inner.is_inlined { "Inlined into it" } else { "Under it" };
        let share = part.own.on_cpu().share_text(whole);
        format!(" {how}, {} ({}) has {share}.", quoted(&inner.name), short_location(inner))
    });
    let context = profile.context(row.main_running_context?);
    let place = match (context, quoted(&context_text(context))) {
        (SampleContext::Thread(_), _) if samples.group_by(context_text).len() == 1 => String::new(),
        (SampleContext::Thread(_), name) => format!(", mostly on the thread {name}"),
        (SampleContext::Spans(_) | SampleContext::Unknown, name) => format!(", mostly in {name}"),
    };
    let text = format!(
        "{} of the sampled CPU time is in {} ({}){place}.{}",
        own.share_text(whole),
        quoted(&frame.name),
        short_location(profile.frame(row.hottest_frame())),
        part.unwrap_or_default()
    );
    let symbol = CodeFrame { line: profile.frame(row.hottest_frame()).line, ..frame.clone() };
    Some(Finding::new(text, own.share_of(profile.total()), Evidence::Code(Some(symbol.into()))))
}

/// A sentence on the source line that has much of a phase's CPU time, to follow one on the phase.
pub(super) fn hottest_line_of(model: &Model, phase: Option<PhaseId>) -> Option<String> {
    let samples =
        model.samples(&CodeScope { function: None, phase: phase.map(PhaseFilter::Phase) });
    let whole = samples.total().on_cpu();
    let line = samples.own_lines().into_iter().next()?;
    let (frame, own) = (model.profile().frame(line.frame), line.own.on_cpu());
    let is_sure = whole.all() >= FEWEST_SAMPLES_OF_PHASE && own.share_of(whole) >= LEAST_SHARE;
    (is_sure && frame.line.is_some()).then(|| {
        let (share, place) = (own.share_text(whole), short_location(frame));
        format!(" {share} of its CPU time is at {place}, in {}.", quoted(&frame.name))
    })
}

#[test]
fn a_phase_s_line_is_named_however_much_time_other_phases_take() {
    use phasetop_ledger::sampling::SpansAtSample;

    use crate::profile::{ProfileBuilder, Samples};
    use crate::scripted;

    let mut builder = ProfileBuilder::default();
    let phases = [("Labels", 12, 30), ("Labels", 11, 10), ("Emit", 50, 900), ("Lex", 3, 5)];
    for (phase, line, running) in phases {
        let frame = builder.frame(CodeFrame {
            name: phase.to_lowercase(),
            module: "cc".into(),
            file: Some("parse.c".into()),
            line: Some(line),
            is_inlined: false,
        });
        let spans = SpansAtSample { function: None, phases: vec![phase.into()] };
        builder.add(SampleContext::Spans(spans), &[frame], 1, Samples { running, blocked: 0 });
    }
    let mut messages = scripted::messages(&["p:Lex 1 /p p:Labels 1 /p p:Emit 1 /p"], 100);
    messages.splice(2..2, builder.take_messages());
    let model = scripted::applied(Model::default(), messages);
    let line_of = |phase| hottest_line_of(&model, model.names.find_phase(phase));
    let expected = format!(" ≈75% of its CPU time is at parse.c:12, in {}.", quoted("labels"));
    assert_eq!(line_of("Labels"), Some(expected));
    assert_eq!(line_of("Lex"), None);
}

#[test]
fn a_symbol_is_named_once_it_has_much_of_enough_samples() {
    use phasetop_ledger::StreamId;

    use crate::profile::Samples;

    let (mut builder, mut model) = (crate::profile::ProfileBuilder::default(), Model::default());
    let mut add = |thread: &str, stack: &[(&str, &str)], running, blocked| {
        let frames = Vec::from_iter(stack.iter().map(|&(name, file)| {
            let (name, file) = (name.into(), Some(file.into()));
            builder.frame(CodeFrame {
                name,
                module: "cc".into(),
                file,
                line: Some(7),
                is_inlined: false,
            })
        }));
        builder.add(SampleContext::Thread(thread.into()), &frames, 1, Samples { running, blocked });
        model
            .apply(phasetop_protocol::event::Event::Messages(StreamId(0), builder.take_messages()));
        dominant_symbol(&model).map(|finding| finding.text)
    };
    let (hash, read, parse) = (("hash", "a.py"), ("read", "a.py"), ("parse", "a.py"));
    assert_eq!([add("main", &[hash], 60, 0), add("main", &[read], 0, 900)], [None, None]);
    assert_eq!(
        add("main", &[parse], 40, 0).unwrap(),
        "≈60% of the sampled CPU time is in `hash` (a.py:7)."
    );
    assert_eq!(
        add("pool", &[("mix", "/site-packages/sums/mix.py"), hash], 25, 0).unwrap(),
        "≈68% of the sampled CPU time is in `hash` (a.py:7), mostly on the thread `main`. \
         Under it, `mix` (sums/mix.py:7) has ≈20%."
    );
}
