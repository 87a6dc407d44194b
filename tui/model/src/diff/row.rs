//! One line of a comparison. Its JSON keys are a promise, as those of the report are.

use phasetop_ledger::{Nanos, Quality, Unit};
use serde::{Serialize, Serializer};

use super::judge::{ConfidenceInterval, Judgement, ThresholdSide, Verdict};
use super::kind::{Kind, TableHead};
use super::kinds::{JOB, TOOL};
use super::quantity::Quantity;
use super::series::Series;
use crate::model::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Both,
    New,
    Vanished,
    /// Some run does not tell.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiffRow {
    pub name: String,
    pub kind: &'static Kind,
    pub measure: Quantity,
    #[serde(serialize_with = "unit_word")]
    pub unit: Unit,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub change: Option<i128>,
    pub percent: Option<f64>,
    #[serde(serialize_with = "as_pair")]
    pub interval: Option<ConfidenceInterval>,
    pub verdict: Verdict,
    pub runs_needed: Option<usize>,
    pub state: Presence,
    pub exact: bool,
    /// The quality of the change, and then of the two values.
    #[serde(serialize_with = "quality_word")]
    pub quality: Quality,
    #[serde(serialize_with = "quality_word")]
    pub old_quality: Quality,
    #[serde(serialize_with = "quality_word")]
    pub new_quality: Quality,
    /// The verdict of the whole comparison, and the check, rest on this row.
    pub checked: bool,
    /// What is measured, such as `total time`. It is empty if the name says so.
    #[serde(skip)]
    pub label: &'static str,
    #[serde(skip)]
    pub standing: ThresholdSide,
    #[serde(skip)]
    pub is_above_floor: bool,
    /// Its values may be wrong in a way that more runs would not show.
    #[serde(skip)]
    pub is_bound: bool,
}

impl DiffRow {
    pub fn new(
        head: &TableHead,
        name: &str,
        series: &Series,
        judgement: Judgement,
        checked: bool,
    ) -> Self {
        let [old, new] = judgement.means.map(|mean| mean.map(|mean| mean.round() as u64));
        let change = old.zip(new).map(|(old, new)| i128::from(new) - i128::from(old));
        let [is_new, has_vanished] = series.is_absent();
        // A brief job or tool that one side lacks may have run there between two scans.
        let may_be_missed = (head.kind == &JOB || head.kind == &TOOL)
            && series.qualities().contains(&Quality::AtLeast)
            && !Model::outweighs_missed_runs(1, Nanos(old.max(new).unwrap_or(0)));
        let state = match (change, is_new, has_vanished) {
            (None, ..) => Presence::Unknown,
            _ if may_be_missed && (is_new || has_vanished) => Presence::Unknown,
            (_, true, _) => Presence::New,
            (_, _, true) => Presence::Vanished,
            _ => Presence::Both,
        };
        let percent = match judgement.means {
            [Some(old), Some(new)] if old > 0.0 => Some(100.0 * (new - old) / old),
            _ => None,
        };
        let quality = series.quality_of_change().combine(head.best_quality);
        let [old_quality, new_quality] =
            series.qualities().map(|one| one.combine(head.best_quality));
        Self {
            name: name.into(),
            kind: head.kind,
            measure: head.quantity,
            unit: head.unit,
            old: old.filter(|_| !is_new),
            new: new.filter(|_| !has_vanished),
            change,
            percent,
            // A change from nothing has no percentage, and so no interval of percentages.
            interval: judgement.interval.filter(|_| percent.is_some()),
            verdict: judgement.verdict,
            runs_needed: judgement.runs_needed,
            state,
            exact: change.is_some() && quality.is_exact(),
            quality,
            checked,
            old_quality,
            new_quality,
            label: head.label,
            standing: judgement.standing,
            is_above_floor: judgement.is_above_floor,
            is_bound: !series.quality_of_change().is_exact() || head.bias.is_infinite(),
        }
    }

    /// Whether it surely changed, and by enough to matter.
    pub fn has_changed(&self) -> bool {
        matches!(self.verdict, Verdict::Slower | Verdict::Faster) && self.is_above_floor
    }

    /// The size of the change. Where one side is unknown, the other is the most that it can be.
    pub fn size(&self) -> u128 {
        self.change.map_or(self.old.max(self.new).unwrap_or(0).into(), i128::unsigned_abs)
    }
}

/// `[low, high]`, in which serde_json writes an infinite bound as `null`.
fn as_pair<S: Serializer>(
    interval: &Option<ConfidenceInterval>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    interval.map(|interval| [interval.low, interval.high]).serialize(serializer)
}

pub fn unit_word<S: Serializer>(unit: &Unit, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match unit {
        Unit::Nanos => "ns",
        Unit::Bytes => "bytes",
        Unit::Count => "count",
    })
}

fn quality_word<S: Serializer>(quality: &Quality, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(quality.word())
}
