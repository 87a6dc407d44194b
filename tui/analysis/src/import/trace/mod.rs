//! The Trace Event Format, from any producer.
//!
//! ```text
//! json ─ document, event ─▶ gather ─ thread, llvm ─▶ Trace ─ play, lane ─▶ messages
//! ```
//!
//! Events come in any order, so all spans are held, in 24 bytes each, before any is added up.

mod counters;
mod demangle;
mod document;
mod event;
mod folder;
mod gather;
mod json;
mod lane;
mod llvm;
mod names;
mod notes;
mod play;
mod rss;
mod thread;

use std::io::Read;

use anyhow::Result;
use phasetop_protocol::Pid;

use crate::event::Sender;
pub use folder::read_folder;
use names::{Name, Names};
use notes::Notes;

/// Nanoseconds on a trace's own clock, which may start anywhere.
type Moment = i64;

#[derive(Clone, Copy, Debug)]
struct Span {
    start: Moment,
    end: Moment,
    phase: Option<Name>,
    function: Option<Name>,
}

#[derive(Debug)]
struct Worker {
    name: String,
    pid: Option<Pid>,
    /// By start, parents first.
    spans: Vec<Span>,
    /// What to add to its moments, to put them on the clock of the whole run.
    shift: Moment,
    /// Each pass names the function again, so a span within one of the same function is no new run.
    repeats_functions: bool,
    counters: Vec<(String, u64)>,
}

/// One file, or all those of a folder.
#[derive(Debug, Default)]
struct Trace {
    workers: Vec<Worker>,
    rss: Vec<rss::Readings>,
    /// When its clock read zero, since the Unix epoch.
    epoch: Option<Moment>,
    notes: Notes,
    is_cut_off: bool,
}

pub fn read(text: impl Read, label: &str, sender: &Sender) -> Result<()> {
    let mut names = Names::default();
    let trace = gather::gather(text, &mut names)?;
    play::play(trace, &names, label, sender);
    Ok(())
}
