//! Finds the process and the source that each stream belongs to, and keeps their numbers within limits.

use std::sync::Arc;

use phasetop_ledger::{StreamId, name};
use phasetop_text::units::count;

use super::index::LedgerOwner;
use super::process::{Process, SourceId};
use super::state::Model;

/// A run with more than these is refused.
const MOST_SOURCES: usize = 16_384;
const MOST_OPEN_STREAMS: usize = 16_384;
pub(super) const MOST_OPEN_WORKERS: usize = 200_000;

impl Model {
    /// The process, or the command's tree, that a stream is about.
    pub fn process(&self, stream: StreamId) -> Option<&Process> {
        match *self.index.owners.get(&stream)? {
            LedgerOwner::Process(position) => self.processes.get(position),
            LedgerOwner::Tree(source) => self.sources[source.0].tree.as_deref(),
        }
    }

    pub(super) fn process_mut(&mut self, stream: StreamId) -> Option<&mut Process> {
        match *self.index.owners.get(&stream)? {
            LedgerOwner::Process(position) => self.processes.get_mut(position),
            LedgerOwner::Tree(source) => self.sources[source.0].tree.as_deref_mut(),
        }
    }

    pub(super) fn source_of_stream(&self, stream: StreamId) -> SourceId {
        let named = self.index.named_sources.get(&stream).copied();
        named.or_else(|| Some(self.process(stream)?.source)).unwrap_or_default()
    }

    /// Notes that a stream is from the source of this name, which may be a new one.
    pub(super) fn name_source(&mut self, stream: StreamId, name: &str) {
        let name: Arc<str> = name::bounded_copy(name).into();
        let source = match self.index.sources_by_name.get(&name) {
            Some(&known) => known,
            None if self.sources.len() > MOST_SOURCES => {
                return self.refuse(MOST_SOURCES, "sources");
            }
            None => self.sources.add(Arc::clone(&name), stream),
        };
        self.index.sources_by_name.insert(name, source);
        self.index.named_sources.insert(stream, source);
    }

    /// `None` if the run has too many processes.
    pub(super) fn add_process(&mut self, stream: StreamId) -> Option<LedgerOwner> {
        if self.index.open.streams >= MOST_OPEN_STREAMS {
            self.refuse(MOST_OPEN_STREAMS, "processes at once");
            return None;
        }
        let (source, owner) =
            (self.source_of_stream(stream), LedgerOwner::Process(self.processes.len()));
        // The stream of a source's facts may outlast its process.
        if self.sources[source.0].stream != stream {
            self.index.named_sources.remove(&stream);
        }
        self.index.open.streams += 1;
        self.index.owners.insert(stream, owner);
        self.processes.push(self.new_process(stream, source));
        Some(owner)
    }

    pub(super) fn new_process(&self, stream: StreamId, source: SourceId) -> Process {
        Process::new(stream, source, self.sources[source.0].name.clone(), &self.keeping)
    }

    pub(super) fn refuse(&mut self, limit: usize, what: &str) {
        self.failure.get_or_insert_with(|| {
            format!("the run has more than {} {what}, which is the limit", count(limit as u64))
        });
    }

    /// Removes a process with all of its totals, for a server that outlives the processes it shows.
    pub fn forget(&mut self, stream: StreamId) {
        if let Some(&LedgerOwner::Process(position)) = self.index.owners.get(&stream) {
            self.processes.remove(position);
            self.derived.answers.take();
            self.spans.forget(|own| own == stream);
            self.reindex();
        }
    }

    /// Call it whenever processes have been moved or removed.
    pub(super) fn reindex(&mut self) {
        let processes = self.processes.iter().enumerate();
        let owners = (processes.map(|(at, process)| (process.stream, LedgerOwner::Process(at))))
            .chain(self.trees().map(|tree| (tree.stream, LedgerOwner::Tree(tree.source))));
        self.index.owners = owners.collect();
        let index = &mut self.index;
        index.latest_by_pid.retain(|_, (_, stream)| index.owners.contains_key(stream));
        (index.open, index.closed) = Default::default();
        for process in &self.processes {
            let (census, workers) = match process.is_closed {
                true => (&mut index.closed, process.ledger.workers().len()),
                false => (&mut index.open, process.named_workers()),
            };
            census.streams += 1;
            census.workers += workers;
        }
    }
}
