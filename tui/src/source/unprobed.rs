//! The stream of a program that has no probe: the RSS and CPU time of its tree, and its job slots.

use phasetop_import::outlet::{self, Outlet};
use phasetop_ledger::build::BuildSummary;
use phasetop_ledger::message::{Hello, Origin, ProcessSample, RunFact};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Message, Nanos, Pid, StreamId};
use phasetop_model::build::JobOptions;
use phasetop_protocol::event::{Event, Sender};
use phasetop_system::process;
use phasetop_system::tree::{Clock, Kinship, Tree};

use super::discover::{Probed, unreachable_socket};
use super::jobs::BuildWatch;
use super::program_kind::how_to_get_phases;

/// A report on a running build waits this long for the names of its jobs.
const FIRST_SCAN_PATIENCE: Nanos = Nanos::from_secs(3);

pub struct UnprobedStream {
    outlet: Outlet,
    /// Where there are probes, they alone give the workers, functions and phases.
    pub shows_slots: bool,
}

impl UnprobedStream {
    pub fn open(stream: StreamId, label: &str, pid: Pid, clock: Clock, sender: &Sender) -> Self {
        Self::open_as(Origin::Unprobed, stream, label, pid, clock, sender)
    }

    pub fn open_as(
        origin: Origin,
        stream: StreamId,
        label: &str,
        pid: Pid,
        clock: Clock,
        sender: &Sender,
    ) -> Self {
        let hello = Hello { label: label.into(), pid: Some(pid), started: clock.started, origin };
        Self { outlet: outlet::open(stream, hello, sender), shows_slots: true }
    }

    pub fn send(&mut self, sample: ProcessSample, build: &mut BuildWatch) {
        self.send_with(sample, build, |_, _| {});
    }

    /// `send_more` may claim some of the jobs, and say what they have done.
    pub fn send_with(
        &mut self,
        sample: ProcessSample,
        build: &mut BuildWatch,
        send_more: impl FnOnce(&mut Outlet, &mut BuildWatch),
    ) {
        self.outlet.send(Message::Sample(sample));
        send_more(&mut self.outlet, build);
        build.send_slots(self.shows_slots, &mut self.outlet);
        build.send_facts(sample.cpu);
        self.outlet.send(Message::Tick(sample.time));
    }

    pub fn outlet(&mut self) -> &mut Outlet {
        &mut self.outlet
    }

    /// Ends the stream of a command that turns out to have a probe, which tells all that it would.
    pub fn yield_to_probe(mut self) {
        self.outlet.send(Message::Run(RunFact::CommandIsProbed));
    }

    pub fn end(mut self) {
        self.outlet.send(Message::End(()));
    }
}

/// Watches a running process and those under it, until it ends. `all` is everything that is watched.
pub fn watch(id: StreamId, process: &Probed, all: &[Probed], options: JobOptions, sender: &Sender) {
    // The run began when the oldest of the processes did. They share that clock, as they do the jobs.
    let ages = all.iter().filter(|it| it.socket.is_none()).filter_map(|it| process::age(it.pid));
    let clock = Clock::start_at(ages.max().unwrap_or_default());
    let others: Vec<Pid> = all.iter().map(|it| it.pid).collect();
    let summary = BuildSummary { started: clock.started, ..BuildSummary::default() };
    let tree = Tree::new(process.pid, &others, clock, Kinship::None);
    let mut build = BuildWatch::new(tree, summary, options, id, sender);
    let mut stream = UnprobedStream::open(id, process.name(), process.pid, clock, sender);
    stream.shows_slots = all.iter().all(|process| process.socket.is_none());
    let mut sample = build.first_scan(clock.now(), FIRST_SCAN_PATIENCE);
    let shown = "so it is only seen from outside";
    let cause = match unreachable_socket(process.pid) {
        Some(why) => Some(format!("has a probe, but {why}, {shown}")),
        None if build.has_build_tool() => None,
        None => match how_to_get_phases(&process.executable().unwrap_or_default()) {
            Some(how) => Some(format!("has no probe, {shown}: {how}")),
            // A script's jobs are all that there is to see of it.
            None => (!build.has_had_jobs()).then(|| format!("has no probe and no job, {shown}")),
        },
    };
    if let Some(cause) = cause {
        stream.outlet.send(Message::warning(format!("process {} {cause}", process.pid)));
    }
    while build.tree.has_root() {
        if let Some(sample) = sample {
            stream.send(sample, &mut build);
            // An empty batch asks whether anyone still reads.
            if !sender.send(Event::Messages(id, Vec::new())) {
                return;
            }
        }
        build.tree.wait();
        sample = build.scan(|_| {});
    }
    let last = build.tree.sample(clock.now());
    build.finish(last.time, None);
    stream.send(last, &mut build);
    stream.end();
}
