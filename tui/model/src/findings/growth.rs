//! Findings on sizes: a phase that does not scale, and a function that is slow for its size.

use std::cmp::Reverse;

use phasetop_ledger::{Measure, Nanos, PathId, PhaseId};
use phasetop_text::units::{count, duration};

use super::code::hottest_line_of;
use super::finding::{Evidence, Finding, quoted};
use crate::growth::{Outlier, PhaseGrowth, size_of_function};
use crate::model::{Function, Model};

/// A phase's growth matters if, at ten times the largest size, it would take this long, and this
/// share of what the slowest phase would.
const LEAST_FORECAST: Nanos = Nanos::from_millis(5);
const LEAST_FORECAST_SHARE: f64 = 0.002;
/// How many further phases the finding names.
const FURTHER_PHASES: usize = 3;
/// A function is slow for its size if it took this many times as long as predicted, as a whole or
/// in one phase, and its excess is at least this long, and this share of all work.
const WHOLE_FACTOR: f64 = 4.0;
const PHASE_FACTOR: f64 = 8.0;
const LEAST_EXCESS: Nanos = Nanos::from_millis(5);
const LEAST_EXCESS_SHARE: f64 = 0.005;
/// Where workers wait much for a CPU, a function can also be blocked this long
/// through no fault of its own, as by a lock of the kernel's whose holder is not running.
const BLOCKED_BY_CROWDING: Nanos = Nanos::from_millis(50);
/// These findings are about larger inputs than the run's, so they weigh more than their share of it.
const LEAST_WEIGHT: f64 = 0.4;

/// Whether `inner` ever ran inside `outer`.
fn is_inside(model: &Model, inner: Option<PhaseId>, outer: Option<PhaseId>) -> bool {
    let Some((inner, outer)) = inner.zip(outer) else { return false };
    let names = &model.names;
    let mut paths = names.paths().filter(|&path| inner != outer && names.phase_of(path) == inner);
    paths.any(|path| names.ancestry(path).any(|path| names.phase_of(path) == outer))
}

/// What the phase would take at ten times the largest size, or at least take if no power fits it.
fn forecast(row: &PhaseGrowth) -> Nanos {
    let time = row.curve.power().map(|power| power.time_at(10.0 * row.largest_fitted()));
    Nanos(time.unwrap_or(0.0) as u64)
}

pub(super) fn superlinear_phase(model: &Model) -> Option<Finding> {
    let all = model.growth().phases();
    let slowest = all.first()?.time_at_largest(10.0).unwrap_or_default();
    let least = slowest.scaled(LEAST_FORECAST_SHARE).max(LEAST_FORECAST);
    let is_steep = |row: &&PhaseGrowth| {
        row.curve.power().is_some_and(|power| power.is_superlinear()) && forecast(row) >= least
    };
    let mut steep: Vec<&PhaseGrowth> = all.iter().filter(is_steep).collect();
    steep.sort_by_key(|row| Reverse(forecast(row)));
    steep.truncate(50);
    // A phase that grows because one inside it does is no news.
    let is_explained = |outer: &PhaseGrowth| {
        let third = forecast(outer).scaled(0.33);
        let mut large = steep.iter().filter(|inner| forecast(inner) >= third);
        large.any(|inner| {
            is_inside(model, inner.phase, outer.phase)
                && !is_inside(model, outer.phase, inner.phase)
        })
    };
    let mut named = steep.iter().filter(|row| !is_explained(row));
    let first = named.next()?;
    let name = |row: &PhaseGrowth| match row.phase {
        None if all.len() == 1 => "The time of a function".into(),
        _ => quoted(row.name(&model.names)),
    };
    let mut text = match first.fit {
        Ok(fit) => format!(
            "{} grows as {fit}. At {} it would take ≈{}.",
            name(first),
            match first.curve.to_size {
                Some(size) => format!("a size of {}", count((10.0 * size) as u64)),
                None => "ten times today's largest function".into(),
            },
            duration(forecast(first))
        ),
        Err(_) => format!("{} grows faster than size, though no power fits it.", name(first)),
    };
    text.extend(hottest_line_of(model, first.phase));
    let further = named.by_ref().take(FURTHER_PHASES).map(|row| match row.fit {
        Ok(fit) => format!("{} as n^{:.1}", name(row), fit.exponent),
        Err(_) => format!("{} (no power fits)", name(row)),
    });
    let mut further: Vec<String> = further.collect();
    further.extend(
        Some(named.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")),
    );
    if !further.is_empty() {
        text += &format!(" Also growing faster than size: {}.", further.join(", "));
    }
    Some(Finding::new(
        text,
        first.time.share_of(model.busy()).max(LEAST_WEIGHT),
        Evidence::Phase(first.phase),
    ))
}

/// The phase with the most of a function's excess, or one inside it that has nearly all of that.
fn worst_phase(model: &Model, function: &Function) -> Option<Outlier> {
    let phases = model.growth().phases().iter();
    let mut all: Vec<Outlier> =
        phases.flat_map(|phase| model.outliers(std::slice::from_ref(function), phase)).collect();
    let most = all.iter().map(|outlier| outlier.excess).max()?;
    all.retain(|outlier| outlier.excess >= most.scaled(0.7));
    let depth = |inner: &Outlier| {
        all.iter().filter(|it| is_inside(model, Some(inner.phase), Some(it.phase))).count()
    };
    all.iter().max_by_key(|outlier| (depth(outlier), outlier.excess)).cloned()
}

pub(super) fn slow_for_its_size(model: &Model) -> Option<Finding> {
    Some(first_slow_for_its_size(model)?.1)
}

/// Whether [`slow_for_its_size`] names this function. Rules that would only say that it is slow then
/// leave their room to others.
pub(super) fn is_found_slow(model: &Model, name: &str) -> bool {
    first_slow_for_its_size(model).is_some_and(|(found, _)| found == name)
}

/// Whether the function's size accounts for a span of this length on the path.
pub(super) fn fits_its_size(model: &Model, function: &str, path: PathId, length: Nanos) -> bool {
    let fits = |Function { times, .. }| {
        let size = size_of_function(&times.sizes)?;
        let predicted = model.growth().of_path(&model.names, path)?.curve.predict(size as f64)?;
        // Predictions leave out the waits for a CPU, of which the span is taken to have its share.
        let waits = Nanos(times.measures.get(Measure::Runnable).unwrap_or(0));
        let length = length - length.scaled(waits.share_of(times.cost.self_time));
        Some(length < predicted.scaled(WHOLE_FACTOR))
    };
    model.function(function).and_then(fits) == Some(true)
}

fn first_slow_for_its_size(model: &Model) -> Option<(String, Finding)> {
    let least = model.busy().scaled(LEAST_EXCESS_SHARE).max(LEAST_EXCESS);
    let is_crowded = model.is_short_of_cpus();
    model.slow_for_size().iter().take(10).find_map(|function| {
        let blocked = function.times.measures.get(Measure::Blocked).filter(|_| is_crowded);
        let least = least + blocked.map_or(Nanos::ZERO, Nanos).min(BLOCKED_BY_CROWDING);
        let excess = Some(Nanos(function.excess? as u64)).filter(|&excess| excess >= least)?;
        let time: Nanos = function.times.sizes.iter().map(|bin| bin.time).sum();
        let is_slow = time >= (time - excess).scaled(WHOLE_FACTOR);
        let (size, time, predicted, place, phase) = match worst_phase(model, function) {
            Some(it) if is_slow || it.time >= it.predicted.scaled(PHASE_FACTOR) => (
                it.size,
                it.time,
                it.predicted,
                format!(" in {}", quoted(model.names.phase_name(it.phase))),
                Some(it.phase),
            ),
            _ if is_slow => {
                let &(path, _) = model.breakdown_flat(&function.times.paths).first()?;
                let place = format!(", above all in {}", quoted(model.names.leaf_name(path)));
                let place = if path == PathId::ROOT { String::new() } else { place };
                (
                    size_of_function(&function.times.sizes)?,
                    time,
                    time - excess,
                    place,
                    Some(model.names.phase_of(path)),
                )
            }
            _ => return None,
        };
        let waits = if is_crowded { " (without its waits for a CPU)" } else { "" };
        let text = format!(
            "{} is slow for its size: it took {}{place}{waits}, where a size of {} predicts ≈{}.",
            quoted(&function.name),
            duration(time),
            count(size),
            duration(predicted)
        );
        let weight = function.times.cost.self_time.share_of(model.busy()).max(LEAST_WEIGHT);
        Some((
            function.name.to_string(),
            Finding::new(text, weight, Evidence::function(model, function, phase)),
        ))
    })
}
