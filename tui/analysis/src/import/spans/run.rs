//! An imported run: its workers and their spans.

use phasetop_ledger::{Bytes, Pid};

use super::jobs::Jobs;
use super::names::Name;
use super::notes::Notes;

/// Nanoseconds on the input's own clock, which may start anywhere.
pub type Moment = i64;

/// One process's RSS at some moments, in any order.
pub type RssReadings = Vec<(Moment, Bytes)>;

/// Time that a worker spent in a phase, on a function, or both. A run holds all its spans at
/// once, so this is kept to 24 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Moment,
    pub end: Moment,
    pub phase: Option<Name>,
    pub function: Option<Name>,
}

#[derive(Debug, Default)]
pub struct Worker {
    pub name: String,
    pub pid: Option<Pid>,
    /// Ordered by start, with parents before their children.
    pub spans: Vec<Span>,
    /// What to add to the spans' moments, to put them on the clock of the whole run.
    pub shift: Moment,
    /// Whether nested spans name again the function that is already open, as each pass of a
    /// compiler does. If not, a span within one of the same function is a recursive call.
    pub repeats_functions: bool,
    pub counters: Vec<(String, u64)>,
}

impl Worker {
    /// The start of its first span and the end of its last, on the run's clock.
    pub fn lifetime(&self) -> Option<(Moment, Moment)> {
        let (start, end) =
            (self.spans.first()?.start, self.spans.iter().map(|span| span.end).max()?);
        Some((start.saturating_add(self.shift), end.saturating_add(self.shift)))
    }
}

/// The content of one file, or of all those in a folder.
#[derive(Debug, Default)]
pub struct Run {
    pub workers: Vec<Worker>,
    pub rss: Vec<RssReadings>,
    /// When its clock read zero, since the Unix epoch.
    pub epoch: Option<Moment>,
    /// Empty unless the run is a build, or has dependencies between its spans.
    pub jobs: Jobs,
    pub notes: Notes,
    pub is_cut_off: bool,
}
