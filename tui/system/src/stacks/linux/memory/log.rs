//! Collects what the accounts of all processes have found, until a round passes it on.

use phasetop_ledger::Bytes;

use crate::stacks::platform::code::CodeAddress;
use crate::stacks::sample::{MemoryChanges, MemoryStep, Sample, TouchId};

#[derive(Default)]
pub struct MemoryLog {
    changes: MemoryChanges<CodeAddress>,
    touches_so_far: u64,
    /// The step that is being put together, and the RSS that the step before it had.
    step: MemoryStep,
    previous_rss: Bytes,
}

impl MemoryLog {
    pub fn add_touch(&mut self, sample: Sample<CodeAddress>) -> TouchId {
        self.touches_so_far += 1;
        let id = TouchId(self.touches_so_far);
        self.changes.touches.push((id, sample));
        id
    }

    pub fn set_held(&mut self, touch: TouchId, bytes: Bytes) {
        self.step.held.push((touch, bytes));
    }

    /// Notes that the RSS of one process has changed.
    pub fn replace_rss(&mut self, old: Bytes, new: Bytes) {
        self.step.rss = self.step.rss - old + new;
    }

    /// Marks a moment at which all that has been noted was true together.
    pub fn end_step(&mut self) {
        let rss = self.step.rss;
        if std::mem::replace(&mut self.previous_rss, rss) != rss || !self.step.held.is_empty() {
            self.changes.steps.push(MemoryStep { held: std::mem::take(&mut self.step.held), rss });
        }
    }

    pub fn take(&mut self) -> MemoryChanges<CodeAddress> {
        self.end_step();
        std::mem::take(&mut self.changes)
    }
}
