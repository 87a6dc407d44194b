//! Programs with no probe, seen from outside: the RSS and CPU time of a tree of processes.

mod family;
mod system;
mod tree;

use std::thread;
use std::time::{Duration, Instant};

use phasetop_analysis::event::{Event, Sender};
use phasetop_analysis::import::outlet::{self, Outlet};
use phasetop_ledger::message::{Hello, Origin, Sample};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Message, Nanos, Pid, StreamId};

use super::discover::unreachable_socket;
pub use system::Usage;
pub use tree::{Member, Tree};

/// From one sample to the next.
pub const TICK: Duration = Duration::from_millis(100);

pub const HOW_TO_GET_PHASES: &str = "for those, the program must call `phasetop_probe::init()`, \
                                     and be built with that crate's feature `enabled`";

/// A stream's time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: Instant,
    /// Its moment 0, since the Unix epoch.
    pub started: Option<Nanos>,
}

impl Clock {
    pub fn start() -> Self {
        Self { start: Instant::now(), started: Nanos::since_epoch() }
    }

    pub fn now(&self) -> Nanos {
        self.start.elapsed().into()
    }
}

/// A stream that has nothing but samples.
pub struct Samples(Outlet);

impl Samples {
    pub fn open(stream: StreamId, label: &str, pid: Pid, clock: Clock, sender: &Sender) -> Self {
        let (label, pid, started) = (label.into(), Some(pid), clock.started);
        Self(outlet::open(stream, Hello { label, pid, started, origin: Origin::Unprobed }, sender))
    }

    pub fn send(&mut self, sample: Sample) {
        self.0.send(Message::Sample(sample));
        self.0.send(Message::Tick(sample.time));
    }

    /// Takes back every sample, by ending the stream with a snapshot that holds nothing.
    pub fn withdraw(mut self) {
        self.0.send(Message::Snapshot(()));
        self.0.send(Message::Tick(Nanos::ZERO));
        self.end();
    }

    pub fn end(mut self) {
        self.0.send(Message::End(()));
    }
}

/// Samples a running process and those under it, but for `others`, until it ends.
pub fn watch(stream: StreamId, label: &str, pid: Pid, others: &[Pid], sender: &Sender) {
    let (clock, mut tree) = (Clock::start(), Tree::new(pid, others));
    let mut samples = Samples::open(stream, label, pid, clock, sender);
    let cause = match unreachable_socket(pid) {
        Some(why) => format!("has a probe, but {why}, so its phases are not shown"),
        None => format!("has no probe, so it has no phases: {HOW_TO_GET_PHASES}"),
    };
    let hint = format!("process {pid} {cause}");
    samples.0.send(Message::warning(hint));
    // An empty batch asks whether anyone still reads.
    while sender.send(Event::Messages(stream, Vec::new())) {
        samples.send(tree.sample(clock.now()));
        if !tree.has_root() {
            return samples.end();
        }
        thread::sleep(TICK);
    }
}
