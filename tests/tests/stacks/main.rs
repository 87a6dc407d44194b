//! Native stacks, end to end. `tui/system` tests the sampler itself.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod filter;
mod memory;
mod refused;
mod reports;
mod screen;
mod source;
mod sums;
mod viewer;
