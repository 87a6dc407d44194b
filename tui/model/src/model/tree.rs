//! A watched command's tree of processes, as it is sampled from outside.
//!
//! Until a probe connects, the tree is all that there is to show, so it is listed as a process whose
//! workers are the job slots. From then on the probes are the processes, and the tree is kept in its
//! source: it only adds the RSS and the CPU time of the processes that have no probe. If the command's
//! own process has a probe, the tree is not needed at all.

use phasetop_ledger::Message;
use phasetop_ledger::message::Origin;

use super::process::{Process, SourceId};
use super::source::SourceRun;
use super::state::Model;

impl SourceRun {
    /// Takes in a message of the tree that has probes under it.
    pub(super) fn apply_to_tree(&mut self, message: Message) {
        if let Some(tree) = self.tree.as_mut().filter(|tree| !tree.is_closed) {
            tree.apply_if_of_whole_process(message);
        }
    }
}

impl Process {
    fn apply_if_of_whole_process(&mut self, message: Message) {
        use Message::*;
        if let Hello(_) | Snapshot(()) | Sample(_) | RssHistory(_) | Tick(_) | End(())
        | Warning(_) | Progress(_) = message
        {
            // These name no id, so the ledger has no ground to refuse them.
            let _ = self.ledger.apply(message);
        }
    }
}

impl Model {
    /// The trees that have probes under them.
    pub(super) fn trees(&self) -> impl Iterator<Item = &Process> + Clone {
        self.sources.iter().filter_map(|source| source.tree.as_deref())
    }

    /// An older recording of several sources does not say which of them were commands.
    pub(super) fn is_tree(&self, process: &Process) -> bool {
        let source = self.source_of(process);
        process.origin() == Origin::Unprobed && (source.command.is_some() || source.name.is_some())
    }

    /// Takes the tree off the list of processes, with its job slots and their functions and phases.
    fn unlist_tree(&mut self, source: SourceId) -> Option<Process> {
        let is_its_tree = |process: &Process| process.source == source && self.is_tree(process);
        let tree = self.processes.remove(self.processes.iter().position(is_its_tree)?);
        self.spans.forget(|stream| stream == tree.stream);
        // The probes then get the ids and the worker numbers that they would have with no tree.
        if tree.named_workers() > 0 && self.sources.only().is_some() && !self.has_named_anything() {
            (self.names, self.index.workers_seen) = Default::default();
        }
        Some(tree)
    }

    fn has_named_anything(&self) -> bool {
        self.processes.iter().any(Process::has_named_anything)
    }

    /// Call it when a source has both a probe and, perhaps, a tree.
    pub(super) fn put_tree_over_probes(&mut self, source: SourceId) {
        let Some(listed) = self.unlist_tree(source) else { return };
        let mut tree = self.new_process(listed.stream, source);
        let mut messages = Vec::from_iter(listed.ledger.hello.clone().map(Message::Hello));
        listed.ledger.snapshot(&mut |message| messages.push(message));
        for message in messages {
            tree.apply_if_of_whole_process(message);
        }
        (tree.is_closed, tree.narrower) = (listed.is_closed, listed.narrower);
        self.sources[source.0].tree = Some(Box::new(tree));
        self.reindex();
    }

    /// The run's time then starts from the probe's start, and not from the command's.
    pub(super) fn drop_tree(&mut self, source: SourceId) {
        self.unlist_tree(source);
        self.sources[source.0].tree = None;
        self.start_without_tree(source);
        self.reindex();
    }

    pub(super) fn start_without_tree(&mut self, source: SourceId) {
        self.sources[source.0].started = self.sources[source.0].started_without_tree;
        self.epoch = self.sources.iter().filter_map(|source| source.started).min();
    }
}
