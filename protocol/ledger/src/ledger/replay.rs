//! How a viewer's ledger takes a stream: it checks each message's ids, and holds a snapshot back until
//! all of it has come.

use super::changes::require;
use super::inconsistent::Inconsistent;
use super::state::Ledger;
use crate::import::ImportFact;
use crate::message::{Message, Span};
use crate::sizes::{SizeBin, Timed};
use crate::totals::{Cost, FunctionTimes};
use crate::{PathId, ResourceId};

impl Ledger {
    /// Whether part of a snapshot has come, and is held back until the rest does.
    pub fn is_mid_snapshot(&self) -> bool {
        self.staged.is_some()
    }

    /// What the functions without a row cost.
    pub fn other_functions(&self) -> Cost {
        self.function_cost - self.functions.cost()
    }

    pub fn apply(&mut self, message: Message) -> Result<(), Inconsistent> {
        // Names only ever grow, so they need not wait for a snapshot's end.
        let is_name = matches!(message, Message::Phase(_) | Message::Path(_) | Message::Counter(_));
        if is_name && self.is_mid_snapshot() {
            self.apply_trusted(message.clone())?;
        }
        if matches!(message, Message::Snapshot(())) {
            let (hello, names) = (self.hello.clone(), self.names.clone());
            self.staged = Some(Box::new(Self { hello, names, ..Self::new(self.retention) }));
            return Ok(());
        }
        let Some(staged) = &mut self.staged else {
            return self.check(&message).and_then(|()| self.apply_trusted(message));
        };
        let is_whole = matches!(message, Message::Tick(_));
        staged.apply(message)?;
        if let Some(staged) = self.staged.take_if(|_| is_whole) {
            let old = std::mem::replace(self, *staged);
            self.functions.inherit(old.functions);
            self.ticks += old.ticks;
            // A probe sends the viewer that started it every verbose line once, outside snapshots.
            if self.verbose.is_untouched() {
                self.verbose = old.verbose;
            }
        }
        Ok(())
    }

    /// Checks that the paths, phases, counters and resources which a message uses have been named.
    fn check(&self, message: &Message) -> Result<(), Inconsistent> {
        match message {
            Message::Paths(changes) => self.require_paths(changes.rows.iter().map(|row| row.path)),
            Message::Measures(changes) => self.require_paths(changes.paths.iter().map(|row| row.0)),
            Message::Counts(changes) => {
                self.require_paths(changes.rows.iter().map(|row| row.0))?;
                require(changes.rows.iter().all(|row| self.names.has_counter(row.1)), "counter")
            }
            Message::Function(change) => self.require_ids(&change.times),
            Message::FunctionTotal((total, _)) => self.require_ids(&total.times),
            Message::Spans(spans) => self.require_paths(spans.spans.iter().filter_map(Span::path)),
            Message::PageFaults(faults) => {
                self.require_paths(faults.rows.iter().map(|row| row.path))
            }
            Message::Sizes(bins) => self.require_timed(bins),
            Message::RssShares(shares) => {
                self.require_paths(shares.iter().map(|share| share.faults.path))
            }
            Message::OpenSpans(stacks) => {
                self.require_paths(stacks.phases.iter().map(|open| open.0))
            }
            Message::ResourceUse(changes) => {
                self.require_resources(changes.iter().map(|change| change.resource))
            }
            Message::LockState(state) => {
                let members = || state.deadlocks.iter().flatten();
                let claims = || state.claims.iter().chain(members().map(|member| &member.wants));
                self.require_paths(claims().map(|claim| claim.path))?;
                self.require_resources(claims().map(|claim| claim.resource))?;
                self.require_resources(members().map(|member| member.holds))
            }
            Message::Conflicts(conflicts) => {
                self.require_resources(conflicts.iter().map(|(conflict, _)| conflict.resource))
            }
            Message::Verbose(line) => self.require_paths([line.path]),
            Message::PathDetail(detail) => self.require_paths([detail.path]),
            Message::PhaseRss((phase, _)) => require(self.names.has_phase(*phase), "phase"),
            Message::Timeline(timeline) => {
                self.require_paths(timeline.slices.iter().map(|slice| slice.path))
            }
            Message::Heap(contexts) => {
                self.require_paths(contexts.iter().map(|context| context.path))
            }
            Message::Import(fact) => match &**fact {
                ImportFact::File(file) => self.require_ids(&file.times),
                ImportFact::StackId((path, _)) => self.require_paths([*path]),
                ImportFact::Reading(_) | ImportFact::Includers(_) => Ok(()),
                ImportFact::GroupTotal(_) | ImportFact::GroupTotalsEnd => Ok(()),
            },
            // These use no such id, or have theirs checked as they are applied.
            Message::Stream(_) | Message::Source(_) | Message::Hello(_) | Message::Lost(()) => {
                Ok(())
            }
            Message::Snapshot(()) | Message::Tick(_) | Message::End(()) => Ok(()),
            Message::Phase(_) | Message::Path(_) | Message::Counter(_) | Message::Worker(_) => {
                Ok(())
            }
            Message::Resource(_) | Message::Gauge(_) | Message::WaitPhase(_) => Ok(()),
            Message::Location(_) | Message::Capabilities(_) | Message::Processors(_) => Ok(()),
            Message::Sample(_) | Message::Work(_) | Message::RssHistory(_) => Ok(()),
            Message::GaugeReadings(_) | Message::WaitPeriods(_) | Message::Need(_) => Ok(()),
            Message::VerboseDropped(_) | Message::Warning(_) | Message::Progress(_) => Ok(()),
            Message::FunctionsThinned(()) | Message::EventsLost(()) => Ok(()),
            Message::Host(_) | Message::Run(_) | Message::Build(_) => Ok(()),
            Message::Sampling(_) | Message::Profile(_) | Message::ThreadStacks(_) => Ok(()),
            Message::Focus(_) | Message::Terminating(()) => Ok(()),
            Message::SpanQuestion(_) | Message::SpanAnswer(_) => Ok(()),
        }
    }

    fn require_paths(&self, paths: impl IntoIterator<Item = PathId>) -> Result<(), Inconsistent> {
        require(paths.into_iter().all(|path| self.names.has_path(path)), "path")
    }

    fn require_resources(
        &self,
        mut ids: impl Iterator<Item = ResourceId>,
    ) -> Result<(), Inconsistent> {
        require(ids.all(|id| self.resources.names.has(id.0)), "resource")
    }

    fn require_timed(&self, bins: &[SizeBin]) -> Result<(), Inconsistent> {
        bins.iter().try_for_each(|bin| match bin.timed {
            Timed::Phase(phase) => require(self.names.has_phase(phase), "phase"),
            Timed::Run(path) => self.require_paths([path]),
        })
    }

    fn require_ids(&self, times: &FunctionTimes) -> Result<(), Inconsistent> {
        self.require_timed(&times.sizes)?;
        self.require_paths(times.paths.iter().map(|&(path, _)| path))?;
        require(times.counters.iter().all(|&(id, _)| self.names.has_counter(id)), "counter")
    }
}
