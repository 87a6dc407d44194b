//! Says which code took a process's memory, and how much of that it still holds.
//!
//! RSS rises when a page is first touched, so a sample of page faults, called a *touch* here, is a
//! sample of the code that raises it. Readings of RSS say how much the touches are worth together,
//! and the process's page tables say which of them have been given back.

mod log;
mod page_map;

mod pool;

mod account;

pub use account::MemoryAccount;
pub use log::MemoryLog;
