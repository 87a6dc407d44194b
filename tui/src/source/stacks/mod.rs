//! Samples the native stacks of the watched processes, on two threads of its own.
//!
//! ```text
//! control ─▶ sampling ─▶ questions ⇄ probes
//!                            └─▶ naming ─▶ events
//! ```
//!
//! A probe remembers only the last moments, so it is asked about each sample at once. Names can
//! take seconds to read, so they come afterwards, on the second thread.

mod command;
mod control;
mod distribution;
mod naming;
mod questions;
mod sampling;
mod schedule;
mod sleeps;
mod touches;

pub use control::{ProbeLink, StackSampling};
