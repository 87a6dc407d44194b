//! Where a tally gets its ids and sends its changes.

use std::sync::Arc;

use super::sizes::EndedRuns;
use crate::catalog::Catalog;
use crate::message::{Message, Site};
use crate::totals::Changed;
use crate::{AdmissionFilter, CounterId, KeyHash, Nanos, PathId, PhaseId, WorkerId};

pub trait Sink {
    /// See [`Catalog::intern_path`].
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId;

    fn send(&mut self, message: impl Into<Message>);

    /// Sends one worker's changes to functions. If they are part of a flood, it may give an
    /// admission filter, with which the tally can leave out the functions that nobody would keep.
    fn functions<'a>(
        &mut self,
        _worker: WorkerId,
        changes: impl Iterator<Item = Changed<'a>>,
    ) -> Option<Arc<AdmissionFilter>> {
        for changed in changes {
            self.send(Message::Function(changed.change.clone()));
        }
        None
    }

    /// How many paths a busy tally may remember beyond the usual number. It may also add up more
    /// functions before it sends them, in proportion.
    fn extra_cache(&mut self) -> usize {
        0
    }

    /// Takes the name of each span that the admission filter has refused, and says whether to go on
    /// using it.
    fn refused(&mut self, _names: &[KeyHash]) -> bool {
        false
    }

    /// Takes the number of functions that have ended, of those that a [`ProgressReport`] counts.
    ///
    /// [`ProgressReport`]: crate::progress::ProgressReport
    fn finished(&mut self, _functions: u64) {}

    /// Takes each path's new self time inside functions, also inside those that were refused.
    fn time_in_functions(&mut self, _paths: &[(PathId, Nanos)]) {}

    /// Takes the runs that had a size. It comes after the changes to their functions.
    fn sized_runs(&mut self, _worker: WorkerId, _runs: &EndedRuns) {}
}

/// A sink with a catalog of its own, which hands every message to a closure.
pub struct MessageSink<F> {
    catalog: Catalog,
    out: F,
}

impl<F: FnMut(Message)> MessageSink<F> {
    pub fn new(out: F) -> Self {
        Self { catalog: Catalog::default(), out }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn phase(&mut self, name: &str) -> PhaseId {
        self.catalog.intern_phase(name, Site::default(), &mut self.out)
    }

    pub fn counter(&mut self, name: &str) -> CounterId {
        self.catalog.intern_counter(name, &mut self.out)
    }
}

impl<F: FnMut(Message)> Sink for MessageSink<F> {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.catalog.intern_path(parent, phase, &mut self.out)
    }

    fn send(&mut self, message: impl Into<Message>) {
        (self.out)(message.into());
    }
}
