//! A comparison as text, Markdown or a page. Each leads with the verdict.

#[cfg(test)]
mod tests;

use foldhash::HashSet;
use phasetop_model::diff::comparison::Diff;
use phasetop_model::diff::exponents::Exponent;
use phasetop_model::diff::figures;
use phasetop_model::diff::judge::{ThresholdSide, Verdict};
use phasetop_model::diff::kinds::{FUNCTION, JOB};
use phasetop_model::diff::quantity::Quantity;
use phasetop_model::diff::row::{DiffRow, Presence};
use phasetop_model::diff::summary::{Conclusion, Quote};
use phasetop_text::text;
use phasetop_text::units::counted;

use crate::document::html::HtmlPage;
use crate::document::{self, Block, Cell, Format, RowLimit, RowRole, Section, Table};

const BASELINE_SIDES: &str = "Old is the baseline, and new is this run.";

pub fn plain(diff: &Diff) -> String {
    document::text::render(&sections(diff, "", Format::Text, RowLimit::first(None)))
}

pub fn markdown(diff: &Diff) -> String {
    document::markdown::render(&sections(diff, "", Format::Markdown, RowLimit::first(None)))
}

/// The comparison must have been made with all of the limit's candidates.
pub fn html(diff: &Diff, limit: RowLimit) -> String {
    let mut page = HtmlPage::default();
    page.add(&sections(diff, "", Format::Page, limit));
    page.finish("")
}

/// `title` stands above the verdict, where a report compares its run with a baseline.
pub(crate) fn sections(diff: &Diff, title: &str, format: Format, limit: RowLimit) -> Vec<Section> {
    let quote: Quote = match format {
        Format::Text => |name| text::name(name).into(),
        Format::Markdown | Format::Page => |name| text::quoted(&text::name(name)),
    };
    let Conclusion { headline, mut findings, sources, advice, method } =
        Conclusion::new(diff, quote);
    let changed = diff.growth.iter();
    let changed = changed.filter(|row| matches!(row.verdict, Verdict::Slower | Verdict::Faster));
    findings.extend(changed.take(3).filter_map(|row| {
        let (name, old, new) = (quote(&row.name), row.old?.text(1), row.new?.text(1));
        Some((format!("{name} grew as {old} with size, and now grows as {new}"), None))
    }));
    let mut lead = vec![Block::Headline(headline, Vec::new()), Block::Outline(findings)];
    lead.extend(advice.iter().flat_map(|it| it.lines()).map(|line| Block::Line(line.into())));
    let sources = if title.is_empty() { sources.into() } else { vec![BASELINE_SIDES.to_owned()] };
    let mut sections = vec![Section::new("verdict", title, lead), Section::lines("runs", sources)];
    sections.extend(tables(diff, format, limit));
    sections.push(growth(diff));
    sections.push(Section::lines("method", left_out(diff).into_iter().chain(method)));
    sections.push(Section::warnings(&diff.warnings));
    sections
}

/// Old, new, the change and its percentage.
fn numbers(row: &DiffRow) -> [Option<f64>; 4] {
    let [old, new] = [row.old, row.new].map(|value| value.map(|value| value as f64));
    [old, new, row.change.map(|change| change as f64), row.percent]
}

/// One pair of runs gives no interval and no verdict.
fn cells(diff: &Diff, row: &DiffRow) -> [Cell; 8] {
    let figure = |text, number: Option<f64>| match number {
        Some(number) => Cell::figure(text, number),
        None => Cell::Words(text),
    };
    let ([old_text, new_text], [old, new, change, percent]) = (figures::values(row), numbers(row));
    [
        figure(old_text, old),
        figure(new_text, new),
        figure(figures::change(row), change),
        figure(figures::percent(row), percent),
        figure(figures::interval(row), percent),
        (!diff.is_one_pair()).then(|| Cell::Words(row.verdict.word().into())).into(),
        Cell::Words(note(diff, row)),
        Cell::name(&row.name),
    ]
}

fn note(diff: &Diff, row: &DiffRow) -> String {
    let state = match row.state {
        Presence::New => Some("new".into()),
        Presence::Vanished => Some("vanished".into()),
        Presence::Unknown => Some("not known in both".into()),
        Presence::Both => row.is_bound.then(|| "not exact".into()),
    };
    let standing = match (row.standing, diff.check) {
        _ if !row.checked => None,
        (ThresholdSide::Over, Some(check)) => Some(format!("over {}%", check.percent)),
        _ => row.runs_needed.map(|runs| format!("needs ~{runs} runs")),
    };
    state.into_iter().chain(standing).collect::<Vec<String>>().join(", ")
}

/// Neighbours with one title, as the run's rows are, make one table.
fn tables(diff: &Diff, format: Format, limit: RowLimit) -> Vec<Section> {
    // Where no probe connects, a build's jobs are its functions too, and need only one row each.
    // A group, a part of a function, or a probe's function is no job, even if it is named like one.
    let rows = diff.tables.iter().flat_map(|table| &table.rows);
    let jobs: HashSet<_> =
        rows.filter(|row| *row.kind == JOB).map(|row| (&*row.name, row.old, row.new)).collect();
    let repeats_job = |subject: &str, row: &DiffRow| {
        subject == FUNCTION.title
            && row.measure == Quantity::Time
            && !row.checked
            && jobs.contains(&(&*row.name, row.old, row.new))
    };
    // The name comes last in text, where its length would push the figures apart, and else first.
    let turn = usize::from(format != Format::Text);
    let mut headings =
        [">old", ">new", ">change", ">percent", ">interval", "verdict", "note", "name"];
    headings.rotate_right(turn);
    let groups = diff.tables.chunk_by(|first, next| first.head.title() == next.head.title());
    let sections = groups.map(|group| {
        let mut table = Table::new(&headings);
        let rows = group.iter().flat_map(|table| &table.rows);
        let mut rows = Vec::from_iter(rows.filter(|row| !repeats_job(&group[0].head.subject, row)));
        let all = rows.len();
        // Otherwise the comparison has left out what `--top` does not ask for.
        if limit.per_column > 0 {
            limit.apply(&mut rows, 4, |row, at| numbers(row)[at]);
        }
        for row in &rows {
            let role = match row.verdict {
                Verdict::Slower => Some(RowRole::Worse),
                Verdict::Faster => Some(RowRole::Better),
                Verdict::Same | Verdict::Inconclusive => None,
            };
            let mut cells = cells(diff, row);
            cells.rotate_right(turn);
            table.row_as(role, cells);
        }
        Section::table("changes", group[0].head.title(), table)
            .with_notes(limit.note(rows.len(), all))
    });
    sections.collect()
}

fn growth(diff: &Diff) -> Section {
    let mut table = Table::new(&["phase", ">old", ">new", ">change", "verdict"]);
    let side = |side: Option<Exponent>| {
        Cell::or_unknown(side.map(|side @ Exponent { exponent, interval: [low, high] }| {
            let interval = format!(" ({low:.2} to {high:.2})");
            Cell::figure(
                side.text(2) + if side.is_lower_bound() { "" } else { &interval },
                exponent,
            )
        }))
    };
    for row in &diff.growth {
        let (role, word) = match row.verdict {
            _ if row.failed => (Some(RowRole::Worse), "steeper, fails"),
            Verdict::Slower => (Some(RowRole::Worse), "steeper"),
            Verdict::Faster => (Some(RowRole::Better), "flatter"),
            _ if row.change.is_none() => (None, "not known in both"),
            Verdict::Same | Verdict::Inconclusive => (None, row.verdict.word()),
        };
        let change = row.change.map(|change| Cell::figure(format!("{change:+.2}"), change));
        let verdict = Cell::Words(word.into());
        table.row_as(
            role,
            [Cell::name(&row.name), side(row.old), side(row.new), change.into(), verdict],
        );
    }
    Section::table("growth-changes", "Growth with size", table)
}

fn left_out(diff: &Diff) -> Option<String> {
    let rows = counted(diff.rows_left_out as u64, "smaller change is", "smaller changes are");
    (diff.rows_left_out > 0).then(|| format!("{rows} left out; --top 0 lists all."))
}
