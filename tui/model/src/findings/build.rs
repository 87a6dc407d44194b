//! Findings on what bounds a build.

use phasetop_ledger::build::GraphSource;
use phasetop_text::units::{duration, percent};

use super::finding::{Finding, quoted};
use crate::model::Model;
use crate::value::marked;

/// A critical path with this share of the run leaves little for more slots to gain.
const BOUNDING_SHARE: f64 = 0.8;

/// Says whether the dependencies or the number of slots set the build's length. A path that is
/// guessed from timing always fills the run, so it says neither.
pub(super) fn what_bounds_the_build(model: &Model) -> Option<Finding> {
    // Of several builds, the one with the longest path.
    let build = model.builds().iter().max_by_key(|build| build.critical_length())?;
    if build.jobs().len() < 2 || build.path_source() == GraphSource::Timing {
        return None;
    }
    let share = build.critical_length().share_of(build.length()).min(1.0);
    let length = marked(build.path_quality(), duration(build.critical_length()));
    let run = build.source_name().map_or_else(|| "the run".into(), quoted);
    let path = format!("The critical path takes {length} ({} of {run})", percent(share));
    if share < BOUNDING_SHARE {
        let slot_use = percent(build.slot_use());
        let text = format!("{path} and the slots were {slot_use} busy, so more cores would help.");
        return (build.slot_use() >= BOUNDING_SHARE)
            .then_some(Finding { text, weight: 1.0 - share });
    }
    let step = build.weightiest_steps(1).pop()?;
    let gain = marked(build.potential_quality(), duration(step.potential));
    let text = format!(
        "{path}, so more cores would gain little; a faster {} could save up to {gain}.",
        quoted(&step.job.name)
    );
    Some(Finding { text, weight: share })
}
