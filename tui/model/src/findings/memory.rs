//! Findings on memory.

use phasetop_ledger::{Bytes, PathId};
use phasetop_text::units::{bytes, duration, percent};

use super::finding::{Evidence, Finding, place};
use crate::model::{Model, Place, RiseCauses};

/// A smaller rise is no concern, whatever its share of the peak.
const LARGE_RISE: Bytes = Bytes(128 << 20);
/// A build's RSS rises with each job and falls at its end, so there it takes more to be a concern.
const LARGE_RISE_OF_JOBS: Bytes = Bytes(1 << 30);
/// A rise says nothing of memory's share in the run's time, so it ranks after most findings on time.
const RISE_WEIGHT: f64 = 0.25;

pub(super) fn near_the_limit(model: &Model) -> Option<Finding> {
    let (peak, limit) = (model.rss().peak?, model.memory_limit()?);
    let share = peak.share_of(limit);
    (share >= 0.9).then(|| {
        Finding::new(
            format!(
                "RSS reached {}, which is {} of the memory limit.",
                bytes(peak),
                percent(share)
            ),
            share,
            Evidence::Memory(None),
        )
    })
}

pub(super) fn largest_rise(model: &Model) -> Option<Finding> {
    let rss = model.rss();
    let (rise, peak) = (*rss.rises().first()?, rss.peak?);
    let is_build = model.has_only_jobs() && model.build().jobs().len() > 1;
    let large = if is_build { LARGE_RISE_OF_JOBS } else { LARGE_RISE };
    if rise.size() < large || rise.size().share_of(peak) < 0.5 {
        return None;
    }
    let mut text = format!(
        "RSS rose by {} ({} of its peak) between {} and {}",
        bytes(rise.size()),
        percent(rise.size().share_of(peak)),
        duration(rise.from),
        duration(rise.until),
    );
    let causes = model.causes_of(rise, &rss);
    let mut taken_in = None;
    if let Some((place, path, taken)) = main_taker(model, &causes) {
        taken_in = Some(path);
        text += &format!(
            ", and ≈{} of that was taken in {place}",
            percent(taken.share_of(rise.size()))
        );
    } else if let Some((function, path)) = causes.ran_alone().filter(|_| !causes.has_page_faults)
        && let Some(place) = place(model, function, path)
    {
        taken_in = Some(path);
        text += &format!(", mostly while {place} ran");
    }
    Some(Finding::new(text + ".", RISE_WEIGHT, Evidence::Memory(taken_in)))
}

/// The narrowest place that took most of a rise, in words and as a path, and what it took. That is a phase in a
/// function, a phase in any function, a function, or else a phase with those inside it.
fn main_taker(model: &Model, causes: &RiseCauses<'_>) -> Option<(String, PathId, Bytes)> {
    /// Only the places of so many of the largest takers are tried.
    const CANDIDATES: usize = 32;
    let names = &model.names;
    let phase_of = |path| (path != PathId::ROOT).then(|| names.phase_of(path));
    let largest = || causes.takers.iter().take(CANDIDATES).map(|taker| taker.place);
    let in_both = largest().map(|(function, path)| (function, path, false));
    let in_phase = largest().map(|(_, path)| (None, path, false));
    let in_function = largest().map(|(function, _)| (function, PathId::ROOT, false));
    let around = largest().flat_map(|(_, path)| names.ancestry(path).skip(1));
    let mut candidates =
        in_both.chain(in_phase).chain(in_function).chain(around.map(|path| (None, path, true)));
    candidates.find_map(|(function, path, includes_inner)| {
        let words = place(model, function, path)?;
        let is_picked = |(own_function, own_path): Place<'_>| {
            let is_in_phase = match includes_inner {
                true => names.ancestry(own_path).any(|outer| phase_of(outer) == phase_of(path)),
                false => path == PathId::ROOT || phase_of(own_path) == phase_of(path),
            };
            is_in_phase && (function.is_none() || own_function == function)
        };
        Some((words, path, causes.most_taken_in(is_picked)?))
    })
}
