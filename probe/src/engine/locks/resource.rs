//! Waits for a program's own resources, and holds of them. Their guards may change threads.

use phasetop_ledger::limits::RESOURCES;
use phasetop_ledger::resource::Access;
use phasetop_ledger::{ResourceId, WorkerId};

use super::records::{self, Start, Waiters};
use super::{folder, topic};
use crate::engine::event::{LockTag, kind};
use crate::engine::state::{self, accepts_events};
use crate::engine::{lane, local, sys};

static WAITERS: [Waiters; RESOURCES + 1] = [const { Waiters::new() }; RESOURCES + 1];

pub fn start_afresh() {
    for waiters in &WAITERS {
        waiters.clear();
    }
}

/// One wait or one hold. It is plain data, which C keeps in 16 bytes. All zeros is neither.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ResourceClaim {
    start: Start,
    /// The id of the worker that began it.
    worker: u32,
    resource: u16,
    is_wait: bool,
}

impl ResourceClaim {
    pub fn wait(resource: ResourceId) -> Self {
        let Some(waiters) = WAITERS.get(resource.index()).filter(|_| accepts_events()) else {
            return Self::default();
        };
        folder::link();
        waiters.join();
        if records::begin_wait(LockTag::new(resource, Access::Unknown), 0) {
            return Self::of_this_worker(resource, true, Start::default());
        }
        waiters.leave();
        Self::default()
    }

    pub fn hold(resource: ResourceId) -> Self {
        folder::link();
        let waiters = WAITERS.get(resource.index()).filter(|_| accepts_events());
        let tag = LockTag::new(resource, Access::Unknown);
        let start = waiters.and_then(|waiters| records::acquire(tag, 0, waiters, false));
        start.map_or(Self::default(), |start| Self::of_this_worker(resource, false, start))
    }

    fn of_this_worker(resource: ResourceId, is_wait: bool, start: Start) -> Self {
        Self { start, worker: own_worker(), resource: resource.0 as u16, is_wait }
    }

    /// The resource that a wait is for, unless this is none.
    pub fn wanted(self) -> Option<ResourceId> {
        self.is_wait.then_some(ResourceId(self.resource.into()))
    }

    pub fn end(self) {
        let resource = ResourceId(self.resource.into());
        let Some(waiters) = WAITERS.get(resource.index()).filter(|_| self.worker != 0) else {
            return;
        };
        let tag = LockTag::new(resource, Access::Unknown);
        match (self.worker == own_worker(), self.is_wait) {
            (true, true) => records::end_wait(tag, 0),
            (true, false) => records::release(tag, 0, waiters, self.start),
            (false, _) => self.end_on_its_own_worker(tag, waiters),
        }
        if self.is_wait {
            waiters.leave();
        }
    }

    #[cold]
    fn end_on_its_own_worker(self, tag: LockTag, waiters: &Waiters) {
        if !state::is_running() {
            return;
        }
        if sys::is_in_signal_handler() {
            return state::note_lost_event();
        }
        let (kind, tag) = if self.is_wait {
            (kind::END_WAIT, tag.tag())
        } else {
            (kind::RELEASE, tag.of_release(records::release_facts(self.start, waiters)))
        };
        local::allocating(|| {
            topic::note_handover(ResourceId(self.resource.into()));
            // If its thread has exited, it was counted up to then.
            if let Some(lane) = lane::of_worker(WorkerId(self.worker)) {
                lane.end_claim(kind, LockTag(tag.0));
            }
        });
    }
}

fn own_worker() -> u32 {
    local::with(|local| local.worker.get().map_or(0, |worker| worker.0))
}
