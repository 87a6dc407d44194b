//! Sampling on Linux. A module imports only those that are declared above it here.

mod clock;
mod owed;
mod pace;

mod cpython;

mod interpreters;

mod capture;

mod code;

mod memory;
mod notices;
mod system_call;

mod python;

mod tools;

mod balance;
mod kernel_time;

mod endings;
mod process_state;

mod thread;

mod blocked;
mod request;

mod running;

mod sampled_thread;

mod process;

mod dump;
mod survey;

mod sampler;

pub use code::{AddressKey, CodeAddress, Symbolizer};
pub use sampler::{Launcher, Sampler};

/// Whether a [`Sampler`] can be made on this system.
pub const IS_SUPPORTED: bool = true;
