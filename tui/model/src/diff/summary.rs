//! The sentences that lead a comparison, in any format.

use phasetop_text::units::{bytes, counted, duration};

use super::causes::RisenRow;
use super::comparison::Diff;
use super::figures;
use super::judge::{DEFAULT_MARGIN, Verdict};
use super::kinds::{PHASE, RUN};
use super::quantity::Quantity;
use super::row::{DiffRow, Presence};
use super::tables::RSS_NOISE_FLOOR;
use crate::statistics::MOST_RUNS;
use crate::value::amount_text;

/// The most rows that a sentence names, and that a list of findings holds.
const MOST_NAMED: usize = 3;
const MOST_FINDINGS: usize = 10;

const ONE_PAIR: &str = "One pair of runs cannot tell noise from change. For a verdict that can, \
                        use --runs 10 with --old and --new.";

/// Makes a user's name safe to stand in the output's format.
pub type Quote = fn(&str) -> String;

pub struct Conclusion {
    /// The verdict, and the outcome of the check.
    pub headline: String,
    /// What changed, one row each, with a second line on where, if that is known.
    pub findings: Vec<(String, Option<String>)>,
    /// A line for each side, on where its runs come from.
    pub sources: [String; 2],
    /// What would make the verdict surer.
    pub advice: Option<String>,
    /// What the verdict rests on.
    pub method: Option<String>,
}

impl Conclusion {
    pub fn new(diff: &Diff, quote: Quote) -> Self {
        let rises = diff.failures.iter().chain(&diff.rises).take(MOST_FINDINGS);
        let mut findings: Vec<(String, Option<String>)> =
            rises.map(|rise| (finding(&rise.row, quote), places(rise, quote))).collect();
        let more = (diff.failures.len() + diff.rises.len()).saturating_sub(MOST_FINDINGS);
        if more > 0 {
            findings.push((counted(more as u64, "more row rose", "more rows rose"), None));
        }
        let falls = diff.falls.iter().take(MOST_NAMED).map(|row| (finding(row, quote), None));
        // The rows that gave the verdict come first.
        let at = if diff.verdict == Verdict::Faster { 0 } else { findings.len() };
        findings.splice(at..at, falls);
        Self {
            headline: headline(diff, quote),
            findings,
            sources: [
                format!("Old: {}", quote(&diff.old_source)),
                format!("New: {}", quote(&diff.new_source)),
            ],
            advice: advice(diff, quote),
            method: method(diff),
        }
    }
}

fn headline(diff: &Diff, quote: Quote) -> String {
    let failed = names(diff.failures.iter().map(|rise| &rise.row), quote);
    let outcome = match (diff.check, diff.unfit) {
        (_, Some(why)) => return format!("The check failed: {why}."),
        (Some(check), _) if !diff.failures.is_empty() => {
            format!("The check failed: {failed} grew by more than {}%.", check.percent)
        }
        (Some(_), _) if diff.passed == Some(false) => {
            let steeper = diff.growth.iter().filter(|row| row.failed);
            let steeper = listed(steeper.map(|row| quote(&row.name)).collect());
            format!("The check failed: the exponent of {steeper} has risen.")
        }
        (Some(check), _) if diff.verdict == Verdict::Inconclusive && !diff.is_one_pair() => {
            format!("The check passed, but cannot rule out growth of more than {}%.", check.percent)
        }
        (Some(check), _) => {
            format!("The check passed: no checked row grew by more than {}%.", check.percent)
        }
        (None, _) => match diff.verdict {
            Verdict::Slower => {
                format!("Sure growth in {}.", names(diff.rises.iter().map(|rise| &rise.row), quote))
            }
            Verdict::Faster => format!("A sure fall in {}.", names(diff.falls.iter(), quote)),
            Verdict::Same => format!("No checked row changed by more than {DEFAULT_MARGIN}%."),
            Verdict::Inconclusive => sure_apart_from_totals(diff, quote),
        },
    };
    if diff.is_one_pair() && diff.check.is_some() {
        outcome
    } else {
        format!("Verdict: {}. {outcome}", diff.verdict.word())
    }
}

/// What can be said although the totals give no verdict.
fn sure_apart_from_totals(diff: &Diff, quote: Quote) -> String {
    for (verdict, word) in [(Verdict::Slower, "risen"), (Verdict::Faster, "fallen")] {
        let changed = diff.growth.iter().filter(|row| row.verdict == verdict);
        let phases = listed(changed.map(|row| quote(&row.name)).collect());
        if !phases.is_empty() {
            return format!("The totals leave it open, but the exponent of {phases} has {word}.");
        }
    }
    match diff.rises.is_empty() && diff.falls.is_empty() {
        true => "No change is sure.".into(),
        false => "Only a slight change of RSS is sure.".into(),
    }
}

fn names<'a>(rows: impl Iterator<Item = &'a DiffRow>, quote: Quote) -> String {
    listed(rows.map(|row| subject(row, quote)).collect())
}

/// `Parse`, `Parse and Lex`, or `Parse, Lex, Emit and 4 more`.
fn listed(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMED + 1 {
        let more = names.drain(MOST_NAMED..).count();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// `wall time`, `Parse`, `Parse (CPU time)` or `counter Tokens`.
fn subject(row: &DiffRow, quote: Quote) -> String {
    let name = match row.kind {
        kind if kind == &RUN => row.name.clone(),
        kind if kind == &PHASE => quote(&row.name),
        kind => format!("{} {}", kind.word, quote(&row.name)),
    };
    if row.label.is_empty() || row.measure == Quantity::Time {
        name
    } else {
        format!("{name} ({})", row.label)
    }
}

fn finding(row: &DiffRow, quote: Quote) -> String {
    let (subject, [old, new]) = (subject(row, quote), figures::values(row));
    match (row.state, row.percent, figures::interval(row)) {
        (Presence::New, ..) => format!("{subject}: new, with {new}"),
        (Presence::Vanished, ..) => format!("{subject}: vanished, from {old}"),
        (_, None, _) => format!("{subject}: from {old} to {new}"),
        (_, _, interval) => {
            let interval = if interval.is_empty() { interval } else { format!(" ({interval})") };
            format!("{subject}: {}{interval}, from {old} to {new}", figures::percent(row))
        }
    }
}

/// `mostly in Lex; in a.c +3 ms, b.c +1 ms`.
fn places(rise: &RisenRow, quote: Quote) -> Option<String> {
    let phase = rise.mostly_in.as_ref().map(|phase| format!("mostly in {}", quote(phase)));
    let functions = rise.functions.first().map(|first| {
        let each = rise.functions.iter().map(|function| {
            format!("{} +{}", quote(&function.name), amount_text(function.unit, function.change))
        });
        let of = if first.measure == rise.row.measure { "" } else { " (of self time)" };
        format!("in {}{of}", each.collect::<Vec<_>>().join(", "))
    });
    phase.into_iter().chain(functions).reduce(|first, second| format!("{first}; {second}"))
}

fn advice(diff: &Diff, quote: Quote) -> Option<String> {
    if diff.is_one_pair() {
        return Some(ONE_PAIR.into());
    } else if diff.verdict != Verdict::Inconclusive {
        return None;
    }
    let is_inexact = |row: &&DiffRow| row.is_bound || row.state == Presence::Unknown;
    let (inexact, noisy): (Vec<&DiffRow>, Vec<&DiffRow>) =
        diff.unsettled.iter().partition(is_inexact);
    let (settleable, stubborn): (Vec<&DiffRow>, Vec<&DiffRow>) =
        noisy.into_iter().partition(|row| row.runs_needed.is_some());
    let mut sentences = Vec::new();
    if let Some(runs) = diff.runs_needed {
        let rows = names(settleable.into_iter(), quote);
        sentences.push(format!("About {runs} runs a side (--runs {runs}) would settle {rows}."));
    }
    if !stubborn.is_empty() {
        let rows = names(stubborn.into_iter(), quote);
        sentences.push(format!("More than {MOST_RUNS} runs would be needed for {rows}."));
    }
    let is_far_off = |row: &DiffRow| row.runs_needed.is_none_or(|runs| runs > 3 * diff.runs.new);
    if diff
        .unsettled
        .iter()
        .any(|row| row.measure == Quantity::Time && !row.is_bound && is_far_off(row))
    {
        sentences.push("On a busy machine, --measure cpu is steadier than time.".into());
    }
    if !inexact.is_empty() {
        let rows = names(inexact.into_iter(), quote);
        sentences.push(format!("No number of runs would settle {rows}, for want of exact values."));
    }
    (!sentences.is_empty()).then(|| sentences.join("\n"))
}

fn method(diff: &Diff) -> Option<String> {
    let runs = diff.runs;
    let evidence = (!diff.is_one_pair()).then(|| {
        let runs_made = match runs.paired {
            true => format!("{} pairs of runs", runs.old),
            false => format!("{} old and {} new runs, unpaired", runs.old, runs.new),
        };
        let rows = counted(runs.rows_checked as u64, "checked row", "checked rows");
        let confidence = 100.0 * runs.confidence;
        format!("From {runs_made}, with {confidence:.0}% confidence over {rows}.")
    });
    let floor = diff.check.map(|check| {
        let (time, rss) = (duration(check.noise_floor_ns), bytes(RSS_NOISE_FLOOR));
        format!("The noise floor is a growth of {time}, or {rss} of RSS.")
    });
    evidence.into_iter().chain(floor).reduce(|first, second| format!("{first} {second}"))
}
