//! Where all workers' changes meet: into the ledger always, and into frames while someone watches.

mod core;
mod ration;
mod resources;
mod sink;

pub use self::core::{Hub, focus_generation, lock, start_afresh};
pub use sink::HubSink;
