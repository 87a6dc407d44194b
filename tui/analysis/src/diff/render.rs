//! A diff as plain text, or as Markdown.

use phasetop_ledger::{Quality, Unit};

use super::compare::{Diff, RSS_NOISE_FLOOR};
use super::row::{Row, State};
use crate::report::Table;
use crate::text;
use crate::units::{bytes, counted, duration, or_unknown};
use crate::value::{amount_text, marked};

const HEADINGS: [&str; 6] = [">old", ">new", ">change", ">percent", "note", "name"];

fn signed(unit: Unit, change: i128) -> String {
    let sign = ["-", "", "+"][(change.signum() + 1) as usize];
    format!("{sign}{}", amount_text(unit, change.unsigned_abs() as u64))
}

/// Under [`HEADINGS`].
fn cells(row: &Row) -> [String; 6] {
    let note = match row.state {
        State::New => "new",
        State::Vanished => "vanished",
        State::Unknown => "not known in both",
        State::Both if !row.exact => "not exact",
        State::Both => "",
    };
    let mark = |quality: Option<Quality>, text: String| marked(quality.unwrap_or_default(), text);
    [
        or_unknown(row.old, |old| mark(row.old_quality, amount_text(row.unit, old))),
        or_unknown(row.new, |new| mark(row.new_quality, amount_text(row.unit, new))),
        or_unknown(row.change, |change| mark(row.quality, signed(row.unit, change))),
        or_unknown(row.percent, |percent| mark(row.quality, format!("{percent:+.1}%"))),
        note.into(),
        text::name(&row.name).into(),
    ]
}

fn tables(diff: &Diff) -> impl Iterator<Item = (String, Vec<&Row>)> {
    let verdict = diff
        .check
        .map(|check| format!("Failed: grew by more than {}%", check.percent))
        .unwrap_or_default();
    let tables = [
        (verdict, Vec::from_iter(&diff.failures)),
        ("Run".into(), vec![&diff.wall, &diff.rss_peak]),
        ("Phases, by total time".into(), Vec::from_iter(&diff.phases)),
        ("Functions, by self time".into(), Vec::from_iter(&diff.functions)),
        ("Counters".into(), Vec::from_iter(&diff.counters)),
    ];
    let measures = diff.measures.iter().map(|table| {
        let (initial, rest) = table.of.split_at(1);
        (
            format!("{}{rest}, by {}", initial.to_uppercase(), table.name),
            Vec::from_iter(&table.rows),
        )
    });
    tables.into_iter().chain(measures).filter(|(_, rows)| !rows.is_empty())
}

fn remarks(diff: &Diff) -> impl Iterator<Item = String> {
    let left_out = (diff.rows_left_out > 0).then(|| {
        format!(
            "{} left out; --top 0 lists all.",
            counted(diff.rows_left_out as u64, "smaller change is", "smaller changes are")
        )
    });
    let check = diff.check.map(|check| {
        let outcome = match (diff.passed, diff.unfit) {
            (Some(true), _) => "passed".into(),
            (_, Some(why)) => format!("failed: {why}"),
            _ => "failed".into(),
        };
        let (time, rss) = (duration(check.noise_floor_ns), bytes(RSS_NOISE_FLOOR));
        format!("The check for growth over {}% {outcome}. Its noise floor is a growth of {time}, or {rss} of RSS.", check.percent)
    });
    let warnings = diff.warnings.iter().map(|warning| format!("warning: {}", text::clean(warning)));
    left_out.into_iter().chain(check).chain(warnings)
}

pub fn plain(diff: &Diff) -> String {
    let tables = tables(diff).map(|(title, rows)| {
        let mut table = Table::new(title, &HEADINGS);
        rows.into_iter().for_each(|row| table.row(cells(row)));
        table.render()
    });
    let remarks = Some(remarks(diff).map(|remark| remark + "\n").collect::<String>())
        .filter(|all| !all.is_empty());
    tables.chain(remarks).collect::<Vec<_>>().join("\n")
}

pub fn markdown(diff: &Diff) -> String {
    let tables = tables(diff).map(|(title, rows)| {
        let lines = rows.into_iter().map(|row| {
            let [old, new, change, percent, note, name] = cells(row);
            format!(
                "| {} | {old} | {new} | {change} | {percent} | {note} |\n",
                code(&name).replace('|', "\\|")
            )
        });
        let head = "| name | old | new | change | percent | note |\n|---|--:|--:|--:|--:|---|";
        format!("### {title}\n\n{head}\n{}", lines.collect::<String>())
    });
    // A warning may quote a name or a path.
    let remarks = remarks(diff)
        .map(|remark| if remark.starts_with("warning") { code(&remark) } else { remark } + "\n");
    tables.chain(remarks).collect::<Vec<_>>().join("\n")
}

/// A code span, in which nothing is markup, a link or a mention.
fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}
