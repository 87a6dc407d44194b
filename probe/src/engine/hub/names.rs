//! Hands out the ids of phases, paths, counters, gauges and resources, and tells viewers their names.

use phasetop_ledger::catalog::{Announce, Catalog};
use phasetop_ledger::limits::{GAUGES, RESOURCES};
use phasetop_ledger::location::Location;
use phasetop_ledger::message::Site;
use phasetop_ledger::{CounterId, GaugeId, Message, PathId, PhaseId, ResourceId};

use super::core::Hub;
use crate::engine::inheritance;

/// Gives a name to a forked child's hub, as it was given to its parent's.
pub struct InheritedName(pub Box<dyn Fn(&mut Hub) + Send>);

/// The host may keep an id, and use it in a forked child too. The child calls each `name_again` in
/// the order in which they were left, and so gets the same ids.
fn leave_for_children(name_again: impl Fn(&mut Hub) + Send + 'static) {
    inheritance::add(InheritedName(Box::new(name_again)));
}

impl Hub {
    pub fn phase(&mut self, name: &str, site: Site) -> PhaseId {
        let (id, is_news) = self.intern(|names, announce| names.intern_phase(name, site, announce));
        if is_news {
            let name = String::from(self.ledger.names.phase_name(id));
            leave_for_children(move |hub| _ = hub.phase(&name, site));
        }
        id
    }

    /// The host keeps no path's id, so a forked child has no use for them.
    pub(super) fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.intern(|names, announce| names.intern_path(parent, phase, announce)).0
    }

    pub fn mark_wait(&mut self, phase: PhaseId) {
        if self.ledger.names.mark_wait(phase) {
            self.publish(Message::WaitPhase(phase));
            leave_for_children(move |hub| hub.mark_wait(phase));
        }
    }

    pub fn find_counter(&mut self, name: &str) -> Option<CounterId> {
        self.ledger.names.find_counter(name)
    }

    pub fn counter(&mut self, name: &str) -> CounterId {
        let (id, is_news) = self.intern(|names, announce| names.intern_counter(name, announce));
        if is_news {
            let name = String::from(self.ledger.names.counter_name(id));
            leave_for_children(move |hub| _ = hub.counter(&name));
        }
        id
    }

    pub fn find_gauge(&mut self, name: &str) -> Option<GaugeId> {
        self.ledger.gauges.names.find(name).map(GaugeId)
    }

    pub fn gauge(&mut self, name: &str) -> GaugeId {
        self.find_gauge(name).unwrap_or_else(|| {
            let (id, name) = (GaugeId(self.ledger.gauges.names.next_id()), name.to_owned());
            self.publish(Message::Gauge((id, name.clone())));
            if self.ledger.gauges.names.is_full() {
                self.warn(&format!("{GAUGES} gauges have been named: any more are left out"), 1);
            }
            leave_for_children(move |hub| _ = hub.gauge(&name));
            id
        })
    }

    pub fn find_resource(&mut self, name: &str) -> Option<ResourceId> {
        self.ledger.resources.names.find(name).map(ResourceId)
    }

    pub fn resource(&mut self, name: &str) -> ResourceId {
        self.find_resource(name).unwrap_or_else(|| {
            let (id, name) = (ResourceId(self.ledger.resources.names.next_id()), name.to_owned());
            self.publish(Message::Resource((id, name.clone())));
            if self.ledger.resources.names.is_full() {
                let text = format!("{RESOURCES} resources have been named: any more are (other)");
                self.warn(&text, 1);
            }
            leave_for_children(move |hub| _ = hub.resource(&name));
            id
        })
    }

    pub fn locate(&mut self, location: Location) {
        if self.ledger.locations.learn(location.clone()) {
            self.publish(Message::Location(location.clone()));
            leave_for_children(move |hub| hub.locate(location.clone()));
        }
    }

    /// Publishes what `intern` announces. Also says whether that was a name, and not a warning.
    fn intern<Id>(&mut self, intern: impl FnOnce(&mut Catalog, Announce<'_>) -> Id) -> (Id, bool) {
        let mut news = Vec::new();
        let id = intern(&mut self.ledger.names, &mut |message| news.push(message));
        let is_news = news.iter().any(|message| !matches!(message, Message::Warning(_)));
        for message in news {
            self.publish(message);
        }
        (id, is_news)
    }
}
