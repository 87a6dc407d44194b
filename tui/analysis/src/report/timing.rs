//! Subzero's tables: `--timing`, `--timing-funcs` and `--timing-focus`.

use std::cmp::Reverse;

use phasetop_protocol::{Nanos, PathId, name};

use super::table::Table;
use crate::model::{Function, FunctionQuery, Model, Summary, Timer};
use crate::text;
use crate::units::{UNKNOWN, at_least, or_unknown};

struct Row {
    name: String,
    time: Option<Nanos>,
    count: u64,
    is_exact: bool,
}

/// Rows as they come, with each one's part of `whole`.
fn table(title: String, heading: &str, rows: Vec<Row>, whole: Nanos) -> String {
    let mut table = Table::new(title, &[">seconds", ">percent", ">count", heading]);
    for Row { name, time, count, is_exact } in rows {
        table.row([
            or_unknown(time, |time| at_least(format!("{:.6}", time.as_secs_f64()), is_exact)),
            match time.filter(|_| whole > Nanos::ZERO) {
                Some(time) => format!("{:.1}%", 100.0 * time.share_of(whole)),
                None => UNKNOWN.into(),
            },
            count.to_string(),
            text::name(&name).into(),
        ]);
    }
    table.render_even_if_empty()
}

fn largest_first(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let mut rows: Vec<Row> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.time));
    rows
}

fn cumulative(model: &Model, subject: &str, tree: &[Timer], whole: Nanos) -> String {
    let rows = tree.iter().map(|timer| Row {
        name: if timer.path == PathId::ROOT {
            name::NO_PHASE.into()
        } else {
            model.names.path_names(timer.path).join(".")
        },
        time: Some(timer.times.total),
        count: timer.times.cost.count,
        is_exact: timer.is_exact(),
    });
    table(format!("Cumulative times for {subject}"), "path", largest_first(rows), whole)
}

fn flat(subject: &str, rows: impl Iterator<Item = Row>, whole: Nanos) -> String {
    table(format!("Flat times for {subject}"), "phase", largest_first(rows), whole)
}

pub fn phases(model: &Model) -> String {
    const SUBJECT: &str = "the stack of phases";
    let rows = model.timers(Summary::Name).into_iter().map(|timer| Row {
        name: model.names.leaf_name(timer.path).into(),
        time: timer.self_time(),
        count: timer.times.cost.count,
        is_exact: timer.times.quality.is_exact(),
    });
    let whole = model.busy();
    cumulative(model, SUBJECT, &model.timers(Summary::Complete), whole)
        + "\n"
        + &flat(SUBJECT, rows, whole)
}

pub fn functions(model: &Model, query: FunctionQuery<'_>) -> String {
    let ranking = model.rank_functions(query);
    let whole =
        model.processes().iter().map(|process| process.ledger.function_cost.self_time).sum();
    let named = ranking.rows.into_iter().map(|function| Row {
        time: Some(function.in_phase.unwrap_or(function.times.cost.self_time)),
        count: function.times.cost.count,
        is_exact: function.is_exact,
        name: function.name,
    });
    let other = (ranking.other.filter(|_| query.phase.is_none())).map(|other| Row {
        name: name::OTHER.into(),
        time: Some(other.self_time),
        count: other.count,
        is_exact: true,
    });
    let within =
        query.phase.map(|phase| format!(", in {}", phase.label(&model.names))).unwrap_or_default();
    table(
        format!("Flat times for the stack of functions{within}"),
        "function",
        named.chain(other).collect(),
        whole,
    )
}

/// Both tables for the function of this name, or for each in turn if that is `*`.
pub fn focus(model: &Model, name: &str, query: FunctionQuery<'_>) -> String {
    let functions = if name == "*" {
        model.rank_functions(query).rows
    } else {
        model.function(name).into_iter().collect()
    };
    functions.iter().map(|function| one_function(model, function)).collect::<Vec<_>>().join("\n")
}

fn one_function(model: &Model, function: &Function) -> String {
    let (paths, whole) = (&function.times.paths, function.times.cost.self_time);
    let note = if function.is_exact { "" } else { " (may be short)" };
    let subject = format!("function {}{note}", text::name(&function.name));
    let rows = model.breakdown_flat(paths).into_iter().map(|(path, cost)| Row {
        name: model.names.leaf_name(path).into(),
        time: Some(cost.self_time),
        count: cost.count,
        is_exact: true,
    });
    cumulative(model, &subject, &model.breakdown_tree(paths), whole)
        + "\n"
        + &flat(&subject, rows, whole)
}
