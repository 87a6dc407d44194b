//! Turns any importer's spans into the messages that a probe would have sent, tick by tick.

mod gauges;
mod jobs;
mod output;
mod play;
mod playback;
mod rss;
mod summaries;

pub use play::play;
