//! Where a tally gets its ids and sends its changes.

use crate::catalog::Catalog;
use crate::message::{Message, Payload, Site};
use crate::totals::FunctionChange;
use crate::{CounterId, KeyHash, PathId, PhaseId, WorkerId};

pub trait Sink {
    /// See [`Catalog::intern_path`].
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId;

    fn send(&mut self, message: impl Payload);

    /// Sends one worker's changes to functions, each with the hash of its name. They are only borrowed, so that
    /// the tally can reuse their buffers.
    fn functions<'a>(
        &mut self,
        _worker: WorkerId,
        changes: impl Iterator<Item = (&'a mut FunctionChange, KeyHash)>,
    ) {
        changes.for_each(|(change, _)| self.send(Message::Function(change.clone())));
    }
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
        self.catalog.intern_phase(name, Site::default(), &mut |news| (self.out)(news.into()))
    }

    pub fn counter(&mut self, name: &str) -> CounterId {
        self.catalog.intern_counter(name, &mut |news| (self.out)(news.into()))
    }
}

impl<F: FnMut(Message)> Sink for MessageSink<F> {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.catalog.intern_path(parent, phase, &mut |news| (self.out)(news.into()))
    }

    fn send(&mut self, message: impl Payload) {
        (self.out)(message.into());
    }
}
