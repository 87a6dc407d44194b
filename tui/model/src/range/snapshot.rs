//! What a snapshot in the stream means for a range.

use phasetop_ledger::import::ImportFact;
use phasetop_ledger::message::{ChangeMessage, Classified, NameMessage, TotalMessage};
use phasetop_ledger::{Message, Nanos};

use super::narrower::Narrower;

impl Narrower {
    /// A snapshot has sums since the start of the run, which are of use only if the range has all of that.
    pub(super) fn close_snapshot(&mut self, snapshot: Vec<Classified>, time: Nanos) {
        let range = self.range.clone();
        let is_inside = time == Nanos::ZERO || (range.start == Nanos::ZERO && time < range.end);
        if self.is_past_range && !is_inside {
            self.workers.clear();
            return self.tick(time);
        }
        let busy_before = std::mem::take(&mut self.busy);
        self.workers.clear();
        self.out.extend(is_inside.then_some(Message::Snapshot(())));
        for mut message in snapshot {
            let holds_in_range = self.restart_from(&mut message, is_inside);
            if holds_in_range || is_inside {
                self.keep(message);
            }
        }
        if is_inside {
            (self.reached, self.is_past_range) = (time, false);
            return self.keep(Message::Tick(time));
        }
        let missing = self.reached.max(range.start)..time.min(range.end);
        if self.busy > busy_before && !missing.is_empty() {
            if missing.start == range.start {
                self.detail_from = missing.end;
            }
            self.edges.note_missing(missing);
            self.keep(Message::EventsLost(()));
        }
        self.reached = time;
        self.tick(time);
    }

    /// Learns from one message of a snapshot where the changes after it go on from. Says whether the
    /// message is true of the range even if the snapshot's sums are not.
    fn restart_from(&mut self, message: &mut Classified, is_inside: bool) -> bool {
        use ChangeMessage::*;
        match message {
            Classified::Name(NameMessage::Worker(name)) => {
                self.workers.entry(name.id).or_default().introduce(name.clone(), is_inside);
            }
            Classified::Total(TotalMessage::Import(fact)) => {
                return matches!(**fact, ImportFact::Reading(_));
            }
            Classified::Total(TotalMessage::Heap(contexts)) => {
                self.heap.narrow(contexts, !is_inside);
                return true;
            }
            Classified::Total(_) => {}
            Classified::Name(_) => return true,
            Classified::Framing(_) | Classified::Run(_) | Classified::Request(_) => return true,
            Classified::Change(change) => match change {
                OpenSpans(stacks) => {
                    self.workers.entry(stacks.worker).or_default().open = stacks.clone();
                }
                Work(work) => {
                    self.busy += work.busy;
                    self.workers.entry(work.worker).or_default().cpu.restart(work.cpu, is_inside);
                    if work.ended {
                        self.workers.remove(&work.worker);
                    }
                }
                Sample(sample) => self.samples.restart(*sample, is_inside),
                GaugeReadings(readings) if !is_inside => {
                    readings.retain(|(_, reading)| reading.from >= self.reached);
                    self.gauges.pass(std::mem::take(readings), &self.range, &mut self.out);
                }
                Processors(processors) if !is_inside => {
                    self.throttled_before = processors.throttled;
                }
                LockState(state) => {
                    self.lock_state = state.clone();
                    return true;
                }
                Need(Some(need)) => {
                    self.enclosing.note_need(need);
                    return true;
                }
                Need(None) => return true,
                Progress(progress) => return progress.changed < self.range.end,
                // A later snapshot repeats the warnings that the stream has given already.
                Warning(_) => return self.reached == Nanos::ZERO,
                Paths(_) | Function(_) | Counts(_) | Measures(_) | PageFaults(_) | Spans(_) => {}
                ResourceUse(_) | Conflicts(_) | WaitPeriods(_) | GaugeReadings(_) => {}
                Processors(_) | Sizes(_) | Verbose(_) | VerboseDropped(_) => {}
                FunctionsThinned(()) | EventsLost(()) => {}
            },
        }
        false
    }
}
