//! How far a program or a build has come, as its stream says.

use crate::units::Nanos;

/// The state of a stream's progress, which replaces the one before. Its moments are the stream's.
///
/// A probe counts the functions that `expect` can announce: those that are outermost on their thread,
/// or directly inside the function that called it. A build counts its jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProgressReport {
    pub done: u64,
    /// `None` if nothing was announced. What is done may still be work that another process announced.
    pub total: Option<u64>,
    /// The pace is measured from this moment, at which `done_before` were done.
    pub since: Nanos,
    pub done_before: u64,
    /// When `done` last rose, or when `left` was worked out.
    pub changed: Nanos,
    /// The time left at `changed`, if the sender knows more than the counts tell.
    pub left: Option<Nanos>,
}

impl ProgressReport {
    /// Announces that `more` are to come. If all earlier ones are done, these may be work of another
    /// kind, so their pace is measured afresh.
    pub fn expect(&mut self, more: u64, now: Nanos) {
        // What ran before the first announcement is no part of the work.
        self.done = if self.total.is_some() { self.done } else { 0 };
        let total = self.total.unwrap_or(0);
        if total <= self.done {
            (self.since, self.changed, self.done_before) = (now, now, self.done);
        }
        self.total = Some(total.max(self.done).saturating_add(more));
    }

    /// Adds the counts of a stream whose moment 0 lies at `offset` in this one's time.
    pub fn add(&mut self, other: &Self, offset: Nanos) {
        if let Some(total) = other.total {
            let since = offset + other.since;
            self.since = if self.total.is_some() { self.since.min(since) } else { since };
            self.total = Some(self.total.unwrap_or(0).saturating_add(total));
        }
        self.done = self.done.saturating_add(other.done);
        self.done_before = self.done_before.saturating_add(other.done_before);
        self.changed = self.changed.max(offset + other.changed);
    }
}
