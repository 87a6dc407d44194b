//! Reads the graph of a ninja build from its files, for a build that is watched and for its log.
//!
//! ninja's own tools are not asked: `-t graph` leaves out pools, depfiles and dyndep files, and others
//! may truncate the logs that a running build appends to.

mod depfiles;
mod graph;
mod log_graph;
mod manifest;
mod syntax;
#[cfg(test)]
mod tests;

pub use depfiles::{DepsLog, depfile_inputs};
pub use graph::{BuildStatement, FileId, GraphSteps, NinjaGraph};
pub(crate) use log_graph::add_graph;
pub use manifest::read_graph;
