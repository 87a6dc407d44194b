//! Hands out the ids of phases, paths and counters, and tells viewers their names.

use phasetop_ledger::catalog::{Announce, Catalog};
use phasetop_ledger::limits::LOCATIONS;
use phasetop_ledger::location::Location;
use phasetop_ledger::message::Site;
use phasetop_ledger::{CounterId, MessageRef, PathId, PhaseId};
use phasetop_protocol::frame;

use super::core::Hub;
use crate::engine::inheritance;

/// Gives a name to a forked child's hub, as it was given to its parent's.
pub struct InheritedName(pub Box<dyn Fn(&mut Hub) + Send>);

/// The host may keep an id, and use it in a forked child too. The child calls each `name_again` in
/// the order in which they were left, and so gets the same ids.
pub fn leave_for_children(name_again: impl Fn(&mut Hub) + Send + 'static) {
    inheritance::add(InheritedName(Box::new(name_again)));
}

impl Hub {
    pub fn phase(&mut self, name: &str, site: Site) -> PhaseId {
        let (id, is_news) =
            self.intern(&|names, announce| names.intern_phase(name, site, announce).0);
        let id = PhaseId(id);
        if is_news {
            let name = String::from(self.ledger.names.phase_name(id));
            leave_for_children(move |hub| _ = hub.phase(&name, site));
        }
        id
    }

    /// The host keeps no path's id, so a forked child has no use for them.
    pub(super) fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        PathId(self.intern(&|names, announce| names.intern_path(parent, phase, announce).0).0)
    }

    pub fn mark_wait(&mut self, phase: PhaseId) {
        if self.ledger.names.mark_wait(phase) {
            self.ledger.functions.close_sieve();
            self.publish(MessageRef::WaitPhase(&phase));
            leave_for_children(move |hub| hub.mark_wait(phase));
        }
    }

    pub fn find_counter(&mut self, name: &str) -> Option<CounterId> {
        self.ledger.names.find_counter(name)
    }

    pub fn counter(&mut self, name: &str) -> CounterId {
        let (id, is_news) = self.intern(&|names, announce| names.intern_counter(name, announce).0);
        let id = CounterId(id);
        if is_news {
            let name = String::from(self.ledger.names.counter_name(id));
            leave_for_children(move |hub| _ = hub.counter(&name));
        }
        id
    }

    pub fn locate(&mut self, location: &Location) {
        let message = MessageRef::Location(location);
        self.publish(message);
        let (frames, count) = &mut self.locations;
        if *count < LOCATIONS {
            *count += 1;
            frame::encode_basic(message, frames);
            let location = location.clone();
            leave_for_children(move |hub| hub.locate(&location));
        }
    }

    /// Publishes what `intern` announces. Also says whether that was a name, and not a warning.
    #[inline(never)]
    fn intern(&mut self, intern: &dyn Fn(&mut Catalog, Announce<'_>) -> u32) -> (u32, bool) {
        let (mut is_news, mut warning) = (false, None);
        let (is_watched, frames) = (self.is_watched, &mut self.frames);
        let id = intern(&mut self.ledger.names, &mut |message| match message {
            MessageRef::Warning(own) => warning = Some(own.text.clone()),
            _ => {
                is_news = true;
                if is_watched {
                    frame::encode_basic(message, frames);
                }
            }
        });
        warning.inspect(|text| self.warn(text, 1));
        (id, is_news)
    }
}
