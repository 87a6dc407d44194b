//! Findings on memory.

use phasetop_ledger::Bytes;

use super::finding::{Finding, place};
use crate::model::Model;
use crate::units::{bytes, duration, percent};

/// A smaller rise is no concern, whatever its share of the peak.
const LARGE_RISE: Bytes = Bytes(128 << 20);
/// A rise says nothing of memory's share in the run's time, so it ranks after most findings on time.
const RISE_WEIGHT: f64 = 0.25;

pub(super) fn near_the_limit(model: &Model) -> Option<Finding> {
    let (peak, limit) = (model.rss().peak?, model.memory_limit()?);
    let share = peak.share_of(limit);
    (share >= 0.9).then(|| Finding {
        text: format!(
            "RSS reached {}, which is {} of the memory limit.",
            bytes(peak),
            percent(share)
        ),
        weight: share,
    })
}

pub(super) fn largest_rise(model: &Model) -> Option<Finding> {
    let rss = model.rss();
    let (rise, peak) = (*rss.rises().first()?, rss.peak?);
    if rise.size() < LARGE_RISE || rise.size().share_of(peak) < 0.5 {
        return None;
    }
    let mut text = format!(
        "RSS rose by {} ({} of its peak) between {} and {}",
        bytes(rise.size()),
        percent(rise.size().share_of(peak)),
        duration(rise.from),
        duration(rise.until),
    );
    // With several workers at work, nothing says whose memory it was.
    if let [(_, function, path)] = model.running_during(&rise)[..]
        && let Some(place) = place(model, function, path)
    {
        text += &format!(", mostly while {place} ran");
    }
    Some(Finding { text: text + ".", weight: RISE_WEIGHT })
}
