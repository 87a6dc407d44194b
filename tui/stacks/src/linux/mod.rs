//! Sampling on Linux. A module imports only those that are declared above it here.

mod clock;
mod procfs;

mod capture;

mod code;

mod notices;
mod system_call;

mod tools;

mod thread;

mod running;

mod process;

mod sampler;

pub use capture::{BriefTracer, StopRequest, Tracer, between_stops, unless_traced};
pub use code::{AddressKey, CodeAddress, Symbolizer};
pub use sampler::Sampler;

/// Whether a [`Sampler`] can be made on this system.
pub const IS_SUPPORTED: bool = true;
