//! What one stream has said so far, in bounded memory.
//!
//! A probe keeps a ledger so that it can send a snapshot to a viewer that attaches late. A viewer
//! keeps one for each process.

mod admission;
mod changes;
mod cpu;
mod fault_sizes;
mod fine_timeline;
mod function_batch;
mod functions;
mod inconsistent;
mod longest;
mod needs;
mod replay;
mod rss;
mod rss_shares;
mod shared_rows;
mod snapshot;
mod state;
mod timeline;
mod verbose;
mod warnings;
mod workers;

pub use inconsistent::Inconsistent;
pub use needs::Needs;
pub use rss_shares::RssShares;
pub use state::{Ledger, PathTotal};
pub use workers::WorkerTotals;
