//! The layouts of the payloads about resources, gauges, processors and places in the source.

use phasetop_ledger::gauge::Reading;
use phasetop_ledger::location::{Located, Location};
use phasetop_ledger::message::Processors;
use phasetop_ledger::resource::*;
use phasetop_ledger::{GaugeId, ResourceId};

use super::field::{enums, numbers, structs};

numbers!(GaugeId, ResourceId);

structs! {
    Location { subject, file, line }
    Processors { cores, quota, throttled }
    ResourceUse { resource, acquired, contended, wait, hold, hold_quality }
    Claim { resource, access, is_waiting, worker, function, path, since }
    Deadlocked { wants, holds }
    LockState { claims, hidden, deadlocks }
    Conflict { resource, holder, waiter }
    WaitPeriod { from, until, waited }
    Reading { from, until, value, min, max, mean }
}

enums! {
    Located { 0 Phase(name), 1 Function(name) }
    Access { 0 Exclusive, 1 Shared, 2 Unknown, 3 Condition }
}
