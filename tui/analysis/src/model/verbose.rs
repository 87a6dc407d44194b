//! The program's verbose lines, over all processes.

use phasetop_ledger::{Nanos, PathId};

use super::state::Model;
use super::workers::Worker;

/// A verbose line, with the model's ids.
pub struct VerboseLine<'a> {
    pub time: Nanos,
    pub worker: Option<Worker<'a>>,
    pub path: PathId,
    pub function: &'a str,
    pub text: &'a str,
}

impl Model {
    /// Oldest first.
    pub fn verbose_lines(&self) -> Vec<VerboseLine<'_>> {
        let lines = self.processes.iter().flat_map(|process| {
            process.ledger.verbose.lines().iter().map(|line| VerboseLine {
                time: self.offset(process) + line.time,
                worker: self.worker(process, line.worker),
                path: process.path(line.path),
                function: &line.function,
                text: &line.text,
            })
        });
        let mut lines: Vec<VerboseLine<'_>> = lines.collect();
        lines.sort_by_key(|line| line.time);
        lines
    }

    pub fn verbose_dropped(&self) -> u64 {
        self.processes
            .iter()
            .map(|process| process.ledger.verbose.dropped())
            .fold(0, u64::saturating_add)
    }
}
