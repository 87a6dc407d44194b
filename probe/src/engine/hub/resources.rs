//! The hub's part in resources and gauges: their names, and the blame for each tick's waits.

use phasetop_ledger::limits::{GAUGES, MESSAGE_ROWS, RESOURCES};
use phasetop_ledger::locks::TOO_MANY_EPISODES;
use phasetop_ledger::message::{MeasureChanges, Message};
use phasetop_ledger::totals::{FunctionChange, FunctionTimes};
use phasetop_ledger::{GaugeId, KeyHash, Measure, Measures, Nanos, ResourceId};

use super::core::Hub;

impl Hub {
    pub fn find_resource(&self, name: &str) -> Option<ResourceId> {
        self.ledger.resources.names.find(name).map(ResourceId)
    }

    pub fn resource(&mut self, name: &str) -> ResourceId {
        self.find_resource(name).unwrap_or_else(|| {
            let id = ResourceId(self.ledger.resources.names.next_id());
            self.announce_name(Message::Resource((id, name.into())));
            if self.ledger.resources.names.is_full() {
                let text = format!("{RESOURCES} resources have been named: any more are (other)");
                self.publish(Message::warning(text));
            }
            id
        })
    }

    pub fn find_gauge(&self, name: &str) -> Option<GaugeId> {
        self.ledger.gauges.names.find(name).map(GaugeId)
    }

    pub fn gauge(&mut self, name: &str) -> GaugeId {
        self.find_gauge(name).unwrap_or_else(|| {
            let id = GaugeId(self.ledger.gauges.names.next_id());
            self.announce_name(Message::Gauge((id, name.into())));
            if self.ledger.gauges.names.is_full() {
                let text = format!("{GAUGES} gauges have been named: any more are left out");
                self.publish(Message::warning(text));
            }
            id
        })
    }

    pub fn gauge_count(&self) -> usize {
        self.ledger.gauges.names.next_id() as usize - 1
    }

    pub fn note_handover(&mut self, resource: ResourceId) {
        self.contention.note_handover(resource);
    }

    /// Publishes who has kept whom waiting up to `time`, once every lane has been flushed.
    pub fn settle_contention(&mut self, time: Nanos) {
        let outcome = self.contention.settle(time);
        for conflicts in outcome.conflicts.chunks(MESSAGE_ROWS) {
            self.publish(Message::Conflicts(conflicts.into()));
        }
        let mut paths = Vec::new();
        for (worker, function, path, blame) in outcome.blame {
            let measures = Measures::from_iter([(Measure::Blame, blame.0)]);
            paths.push((path, measures.clone()));
            if let Some(name) = function.as_deref().map(String::from) {
                self.function_measures += &measures;
                let times = FunctionTimes { measures, ..FunctionTimes::default() };
                let name_hash = KeyHash::of(&*name);
                let mut change = FunctionChange { worker, name, times, first: false };
                self.publish_functions(worker, &mut std::iter::once((&mut change, name_hash)));
            }
        }
        for paths in paths.chunks(MESSAGE_ROWS) {
            self.publish(Message::Measures(MeasureChanges {
                paths: paths.into(),
                ..MeasureChanges::default()
            }));
        }
        if outcome.is_incomplete {
            self.publish(Message::warning(TOO_MANY_EPISODES));
        }
        if outcome.state != self.ledger.resources.state {
            self.publish(Message::LockState(outcome.state));
        }
    }
}
