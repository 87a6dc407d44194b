//! One worker's wait for a lock, or its hold of one while others waited.

use std::sync::Arc;

use crate::resource::{Access, Claim};
use crate::{Nanos, PathId, ResourceId, WorkerId};

/// One lock. Many may have the same name, and so be the same resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LockId {
    pub resource: ResourceId,
    /// The lock's address, or 0 for a resource that is known only by its name.
    pub instance: u64,
}

impl LockId {
    /// Whether it stands for several resources, whose names were past the cap.
    pub fn is_merged(self) -> bool {
        self.resource == ResourceId::OTHER && self.instance == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Episode {
    pub lock: LockId,
    pub access: Access,
    pub is_wait: bool,
    pub worker: WorkerId,
    pub function: Option<Arc<str>>,
    pub path: PathId,
    pub from: Nanos,
    /// [`Nanos::MAX`] while it lasts.
    pub until: Nanos,
    /// It stands for several brief ones, and this much of its length lay between them.
    pub gaps: Nanos,
    /// The hold began while nobody waited, at `from` or at some moment after it.
    pub is_start_unknown: bool,
}

impl Episode {
    pub fn is_open(&self) -> bool {
        self.until == Nanos::MAX
    }

    /// The share of its length in which the worker really waited, or held the lock.
    pub fn density(&self) -> f64 {
        1.0 - self.gaps.share_of(self.until - self.from)
    }

    pub fn claim(&self) -> Claim {
        Claim {
            resource: self.lock.resource,
            access: self.access,
            is_waiting: self.is_wait,
            worker: self.worker,
            function: self.function.as_deref().map(String::from),
            path: self.path,
            since: self.from,
        }
    }
}
