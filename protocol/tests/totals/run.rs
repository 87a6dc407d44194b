//! Runs a program through real tallies, frames and a ledger.

use std::collections::BTreeMap;

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::WorkerName;
use phasetop_ledger::suspension::Part;
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Message, Nanos, PathId, WorkerId};
use phasetop_protocol::frame::{self, Decoder};

use crate::program::{Step, WORKERS, remove};
use crate::reference::Figures;

struct Worker {
    tally: Tally,
    phases: Vec<Tag>,
    functions: Vec<Tag>,
    /// For each context that is entered, the tag of its function.
    contexts: Vec<Option<Tag>>,
}

pub fn stream(steps: &[Step]) -> Vec<u8> {
    let mut bytes = frame::header();
    let sink = &mut MessageSink::new(|message| frame::encode(&message, &mut bytes));
    let mut workers: [Worker; WORKERS] = std::array::from_fn(|number| {
        let (id, name) = (WorkerId(number as u32 + 1), number.to_string());
        sink.send(Message::Worker(WorkerName { id, name, pid: None, started: Nanos(0) }));
        let mut tally = Tally::new(id, Nanos(0));
        tally.keep_spans(8);
        Worker { tally, phases: Vec::new(), functions: Vec::new(), contexts: Vec::new() }
    });
    let (mut now, mut current, mut futures) = (Nanos(0), 0, BTreeMap::new());
    for (tag, step) in (0..).map(Tag).zip(steps.iter().chain([&Step::Flush(false)])) {
        let Worker { tally, phases, functions, contexts } = &mut workers[current];
        match *step {
            Step::Switch(next) => current = next,
            Step::Phase(name) => {
                tally.push_phase(now, sink.phase(&format!("p{name}")), tag, PushKind::Begin, sink);
                phases.push(tag);
            }
            Step::Function(name) => {
                tally.push_function(now, &format!("f{name}"), tag, PushKind::Begin, sink);
                functions.push(tag);
            }
            Step::PopPhase(at) => tally.pop_phase(now, remove(phases, at).unwrap_or(tag), sink),
            Step::PopFunction(at) => tally.pop_function(now, remove(functions, at).unwrap_or(tag)),
            Step::Count(value) => tally.count(sink.counter("c"), value),
            Step::Wait(time) => now += Nanos(time),
            Step::Poll(future, time) => {
                let entry =
                    if futures.contains_key(&future) { PushKind::Resume } else { PushKind::Begin };
                let (name, ran) = (format!("future{future}"), futures.entry(future).or_default());
                tally.push_function(now, &name, tag, entry, sink);
                tally.push_phase(now, sink.phase(&name), tag, entry, sink);
                now += Nanos(time);
                let part = Part { began: Nanos(future.into()), earlier: *ran };
                tally.suspend_phase(now, tag, part, sink);
                tally.suspend_function(now, tag, part);
                *ran += Nanos(time);
            }
            Step::EnterContext(ref path, function) => {
                let path: Vec<_> =
                    path.iter().map(|name| sink.phase(&format!("p{name}"))).collect();
                tally.begin_detour(now, &path, tag, sink);
                if let Some(name) = function {
                    tally.push_function(now, &format!("f{name}"), tag, PushKind::Resume, sink);
                }
                contexts.push(function.map(|_| tag));
            }
            Step::LeaveContext => {
                if let Some(function) = contexts.pop() {
                    function.into_iter().for_each(|tag| tally.pop_function(now, tag));
                    tally.end_detour(now, sink);
                }
            }
            Step::Flush(shrinks) => {
                for Worker { tally, .. } in &mut workers {
                    tally.flush(now, ThreadState::default(), sink);
                    if shrinks {
                        tally.shrink(sink);
                    }
                }
                sink.send(Message::Tick(now));
            }
        }
    }
    bytes
}

pub fn read(bytes: &[u8], retention: Retention) -> Ledger {
    let (mut decoder, mut ledger) = (Decoder::default(), Ledger::new(retention));
    decoder.feed(bytes);
    while let Some(message) = decoder.next_message().unwrap() {
        ledger.apply(message).unwrap();
    }
    ledger
}

pub fn through_snapshot(ledger: &Ledger) -> Ledger {
    let mut bytes = frame::header();
    frame::encode_snapshot(ledger, &mut bytes);
    read(&bytes, Retention::VIEWER)
}

pub fn figures(ledger: &Ledger) -> Figures {
    let mut figures = Figures::default();
    let dotted = |path| ledger.names.path_names(path).join(".");
    for (id, total) in ledger.paths() {
        let (path, times) = (dotted(id), total.times);
        figures.add(format!("path {path} count"), times.cost.count);
        figures.add(format!("path {path} self"), times.cost.self_time.0);
        figures.add(format!("path {path} total"), times.total.0);
        if id != PathId::ROOT {
            figures
                .add(format!("phase {} total", ledger.names.leaf_name(id)), times.phase_total().0);
            figures.max(format!("phase {} max", ledger.names.leaf_name(id)), times.max.0);
        }
    }
    for row in ledger.functions.rows() {
        let (name, times) = (&row.total.name, &row.total.times);
        figures.add(format!("function {name} count"), times.cost.count);
        figures.add(format!("function {name} self"), times.cost.self_time.0);
        figures.add(format!("function {name} total"), times.total.0);
        figures.add(format!("function {name} recursive"), times.recursive.0);
        figures.add(format!("function {name} max"), times.max.0);
        figures.add(format!("function {name} counter"), times.counters.iter().map(|c| c.1).sum());
        for &(path, cost) in &times.paths {
            figures.add(format!("function {name} in {} count", dotted(path)), cost.count);
            figures.add(format!("function {name} in {} self", dotted(path)), cost.self_time.0);
        }
    }
    for worker in ledger.workers().values() {
        figures.add(format!("worker {} busy", worker.name), worker.busy.0);
        for (&(path, _), &value) in &worker.counts {
            figures.add(format!("counter in {}", dotted(path)), value);
        }
    }
    figures
}
