//! Findings on what bounds a build.

use std::num::NonZeroU32;

use phasetop_ledger::Quality;
use phasetop_ledger::build::GraphSource;
use phasetop_text::units::{duration, percent};

use super::finding::{Evidence, Finding, quoted};
use crate::model::Model;
use crate::value::marked;

/// A critical path with this share of the run leaves little for more slots to gain.
const BOUNDING_SHARE: f64 = 0.8;
/// Jobs that spent this share of their time waiting for a core were held up by the machine.
const STARVED_SHARE: f64 = 0.2;

/// Says whether the machine, the dependencies, a pool or the number of slots set the build's length.
/// A path that is guessed from timing always fills the run, so it says nothing.
pub(super) fn what_bounds_the_build(model: &Model) -> Option<Finding> {
    // Of several builds, the one with the longest path.
    let build = model.builds().iter().max_by_key(|build| build.critical_length())?;
    if build.jobs().len() < 2 {
        return None;
    }
    let on_slots = |slots| {
        let wall = build.forecast(NonZeroU32::new(slots)?).ok()?.wall;
        Some((wall.share_of(build.length()), marked(Quality::Estimated, duration(wall))))
    };
    if let weight @ STARVED_SHARE.. = build.cpu_wait_share() {
        let part = if model.is_whole_build() { "the build" } else { "those that were seen" };
        let gain = on_slots(build.slots())
            .map(|(_, wall)| format!("; with a core for each slot {part} would take {wall}"));
        let text = format!(
            "The machine was the limit: the jobs waited for a core for {} of their time{}.",
            percent(weight),
            gain.unwrap_or_default()
        );
        return Some(Finding::new(text, weight, Evidence::Job(None)));
    } else if build.path_source() == GraphSource::Timing
        || build.failed_check().is_some_and(|(_, has_guesses)| !has_guesses)
            && build.source() != GraphSource::Cargo
    {
        return None;
    }
    let share = build.critical_length().share_of(build.length()).min(1.0);
    let length = marked(build.path_quality(), duration(build.critical_length()));
    let run = build.source_name().map_or_else(|| "the run".into(), quoted);
    let path = format!("The critical path takes {length} ({} of {run})", percent(share));
    if share < BOUNDING_SHARE {
        if build.jobs().any(|(job, ..)| job.pool.is_some())
            && let Some((weight @ BOUNDING_SHARE.., wall)) = on_slots(u32::MAX)
        {
            let text =
                format!("{path}, but ninja's pools hold the build to {wall} on any machine.");
            return Some(Finding::new(text, weight, Evidence::CriticalPath(None)));
        }
        let slot_use = percent(build.slot_use());
        let text = format!("{path} and the slots were {slot_use} busy, so more cores would help.");
        return (build.slot_use() >= BOUNDING_SHARE).then_some(Finding::new(
            text,
            1.0 - share,
            Evidence::CriticalPath(None),
        ));
    }
    let step = build.weightiest_steps(1).pop()?;
    let gain = marked(build.potential_quality(), duration(step.potential));
    let text = format!(
        "{path}, so more cores would gain little; a faster {} could save up to {gain}.",
        quoted(&step.job.name)
    );
    Some(Finding::new(text, share, Evidence::CriticalPath(Some(step.job.id))))
}
