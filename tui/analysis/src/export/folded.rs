//! Folded stacks, `function;Phase;Inner nanoseconds`. They come from the totals, so thinning does
//! not affect them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use phasetop_ledger::{Nanos, PathId, name};

use crate::model::{FunctionQuery, Model, Summary};
use crate::text;

pub fn folded(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let (timers, mut warnings) = (model.timers(Summary::Complete), model.warnings());
    if timers.iter().any(|timer| timer.self_time().is_none()) {
        warnings.push(
            "the source does not tell how its phases nest: each has its total, so they overlap"
                .into(),
        );
    }
    let mut rest: BTreeMap<PathId, Nanos> = timers
        .iter()
        .map(|timer| (timer.path, timer.self_time().unwrap_or(timer.times.total)))
        .collect();
    let mut line = |function: Option<&str>, path: PathId, time: Nanos| {
        let mut frames: Vec<String> =
            function.into_iter().chain(model.names.path_names(path)).map(frame).collect();
        frames.extend(frames.is_empty().then(|| name::NO_PHASE.into()));
        if time == Nanos::ZERO { Ok(()) } else { writeln!(out, "{} {}", frames.join(";"), time.0) }
    };
    for function in model.rank_functions(FunctionQuery::default()).rows {
        for &(path, cost) in &function.times.paths {
            rest.entry(path).and_modify(|time| *time = *time - cost.self_time);
            line(Some(&function.name), path, cost.self_time)?;
        }
    }
    rest.into_iter().try_for_each(|(path, time)| line(None, path, time))?;
    Ok(warnings)
}

/// A name that no reader takes for a separator, a comment or a second count.
fn frame(name: &str) -> String {
    let mut frame = text::name(name).replace(';', r"\u{3b}");
    if let Some((head, last)) =
        frame.rsplit_once(' ').filter(|(_, last)| last.is_empty() || last.parse::<f64>().is_ok())
    {
        frame = format!("{head}\u{a0}{last}");
    }
    frame.strip_prefix('#').map_or_else(|| frame.clone(), |rest| format!(r"\u{{23}}{rest}"))
}

#[test]
fn names_cannot_break_a_line() {
    let frames = ["a;b\nc", "pass 2", "# x"].map(frame);
    assert_eq!(frames, [r"a\u{3b}b\nc", "pass\u{a0}2", r"\u{23} x"]);
}
