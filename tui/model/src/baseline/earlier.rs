//! The earlier run, indexed by name, since its ids mean nothing in another model.

use std::sync::OnceLock;

use anyhow::Result;
use foldhash::HashMap;
use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::{Message, Nanos, PathId, PhaseId, StreamId};
use phasetop_protocol::frame::Decoder;

use crate::model::{
    Function, FunctionQuery, Model, PhaseFilter, RowGrouping, Timer, folded_phases,
};
use crate::range::TimeRange;

#[derive(Debug)]
pub struct Baseline {
    model: Model,
    phases: HashMap<String, PhaseId>,
    paths: HashMap<Vec<String>, PathId>,
    /// The rows of every summary that does not tell workers apart, each with what selects it.
    timers: Vec<(PhaseFilter, Timer)>,
    functions: HashMap<String, Function>,
    has_merged_functions: bool,
    /// The whole run, if other ranges of it may be wanted. Its file may be gone by then.
    recording: Vec<u8>,
    /// The whole run, if `model` has only a range of it.
    whole: Option<Box<Baseline>>,
    work_by_period: OnceLock<Vec<Nanos>>,
}

impl Baseline {
    pub fn new(model: Model) -> Self {
        let (names, ranking) = (&model.names, model.rank_functions(FunctionQuery::default()));
        let timers =
            [RowGrouping::Name, RowGrouping::Partial, RowGrouping::Complete].map(|summary| {
                model
                    .timers(summary)
                    .into_iter()
                    .map(move |timer| (timer.filter(names, summary), timer))
            });
        let folded = model.fold_recursion(model.timers(RowGrouping::Complete)).into_iter();
        let folded = folded.map(|timer| (timer.filter(names, RowGrouping::Complete), timer));
        Self {
            phases: names.phases().map(|phase| (names.phase_name(phase).into(), phase)).collect(),
            paths: names.paths().map(|path| (names_along(names, path), path)).collect(),
            timers: timers.into_iter().flatten().chain(folded).collect(),
            functions: ranking.rows.into_iter().map(|row| (row.name.clone(), row)).collect(),
            has_merged_functions: ranking.other.is_some(),
            recording: Vec::new(),
            whole: None,
            work_by_period: OnceLock::new(),
            model,
        }
    }

    pub fn with_recording(self, recording: Vec<u8>) -> Self {
        Self { recording, ..self }
    }

    pub fn with_whole(self, whole: Option<Self>) -> Self {
        Self { whole: whole.map(Box::new), ..self }
    }

    /// The baseline without a range, which alone tells how much of a run is still to come.
    pub(crate) fn whole(&self) -> Option<&Self> {
        if self.model.range().is_none() { Some(self) } else { self.whole.as_deref() }
    }

    /// Keeps what `work_out` gives the first time.
    pub(crate) fn work_by_period(&self, work_out: impl FnOnce() -> Vec<Nanos>) -> &[Nanos] {
        self.work_by_period.get_or_init(work_out)
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.values()
    }

    /// Reads the recording again, for another range or for the whole run.
    pub fn for_range(&self, range: Option<TimeRange>) -> Result<Self> {
        let (mut model, mut decoder, mut stream) =
            (Model::default(), Decoder::default(), StreamId(0));
        model.narrow_to(range);
        decoder.feed(&self.recording);
        while let Some(message) = decoder.next_message()? {
            if let Message::Stream(next) = message {
                stream = next;
            } else {
                model.apply_message(stream, message);
            }
        }
        model.finish();
        model.check_range()?;
        Ok(Self::new(model))
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The filter that selects the same here as `filter` does among `names`, if this run has that.
    pub(super) fn translate(&self, names: &Catalog, filter: PhaseFilter) -> Option<PhaseFilter> {
        let phase = |phase| self.phases.get(names.phase_name(phase)).copied();
        Some(match filter {
            PhaseFilter::Phase(inner) => PhaseFilter::Phase(phase(inner)?),
            PhaseFilter::Within(None, inner) => PhaseFilter::Within(None, phase(inner)?),
            PhaseFilter::Within(Some(outer), inner) => {
                PhaseFilter::Within(Some(phase(outer)?), phase(inner)?)
            }
            PhaseFilter::Path(path) => {
                PhaseFilter::Path(*self.paths.get(&names_along(names, path))?)
            }
            PhaseFilter::Folded(path) => {
                let phases = folded_phases(names, path).into_iter().map(phase);
                let phases = phases.collect::<Option<Vec<_>>>()?;
                let is_same = |own: &PhaseFilter| matches!(*own, PhaseFilter::Folded(path) if folded_phases(&self.model.names, path) == phases);
                self.timers.iter().map(|(own, _)| *own).find(is_same)?
            }
        })
    }

    /// `filter` has this run's ids.
    pub(super) fn timer(&self, filter: PhaseFilter) -> Option<&Timer> {
        self.timers.iter().find(|(own, _)| *own == filter).map(|(_, timer)| timer)
    }

    pub(super) fn function(&self, name: &str) -> Option<&Function> {
        self.functions.get(name)
    }

    /// Whether a function that it lacks may have run all the same, as part of `(other)`.
    pub(super) fn has_merged_functions(&self) -> bool {
        self.has_merged_functions
    }
}

fn names_along(names: &Catalog, path: PathId) -> Vec<String> {
    names.ancestry(path).map(|path| names.leaf_name(path).into()).collect()
}
