//! Native stacks, end to end. `tui/stacks` tests the sampler itself.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod filter;
mod reports;
mod screen;
