//! Asks a running ninja's own program for its graph, and matches its jobs to the edges of that.

mod graph;
mod query;
mod session;

pub use session::Ninja;
