//! The tally and the ledger against a naive reference, on seeded random programs.

use std::collections::{BTreeMap, BTreeSet};

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::WorkerName;
use phasetop_ledger::tally::{Entry, MessageSink, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Message, Nanos, PathId, WorkerId};
use phasetop_protocol::frame::{self, Decoder};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[derive(Clone, Debug)]
enum Step {
    Phase(u8),
    Function(u8),
    /// A phase that lasts so long, with nothing inside it.
    Leaf(u8, u64),
    LeafFunction(u8, u64),
    /// Closes the span so many places from the innermost.
    PopPhase(usize),
    PopFunction(usize),
    Count(u64),
    Wait(u64),
    Flush,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let place = || prop_oneof![9 => Just(0), 1 => 1..3_usize];
    let step = prop_oneof![
        4 => (0..4_u8).prop_map(Step::Phase),
        2 => (0..4_u8, 0..50_u64).prop_map(|(name, time)| Step::Leaf(name, time)),
        2 => (0..12_u8, 0..50_u64).prop_map(|(name, time)| Step::LeafFunction(name, time)),
        3 => (0..12_u8).prop_map(Step::Function),
        4 => place().prop_map(Step::PopPhase),
        3 => place().prop_map(Step::PopFunction),
        1 => (0..9_u64).prop_map(Step::Count),
        6 => (0..50_u64).prop_map(Step::Wait),
        1 => Just(Step::Flush),
    ];
    prop::collection::vec(step, 0..160)
}

/// Every figure, under a key such as `phase p1 total`. Zeros are left out.
#[derive(Debug, Default, PartialEq)]
struct Figures(BTreeMap<String, u64>);

impl Figures {
    fn add(&mut self, key: String, value: u64) {
        if value > 0 {
            *self.0.entry(key).or_default() += value;
        }
    }

    fn max(&mut self, key: String, value: u64) {
        let old = self.0.get(&key).copied().unwrap_or(0);
        self.add(key, value.saturating_sub(old));
    }
}

fn remove<T>(stack: &mut Vec<T>, place: usize) -> Option<T> {
    stack.len().checked_sub(place + 1).map(|at| stack.remove(at))
}

/// Applies the definitions to each stretch of time, with no cleverness.
fn reference(steps: &[Step]) -> Figures {
    let mut figures = Figures::default();
    let mut phases: Vec<(String, u64)> = Vec::new();
    let mut functions: Vec<(String, u64)> = Vec::new();
    let path =
        |phases: &[(String, u64)]| phases.iter().map(|p| &*p.0).collect::<Vec<_>>().join(".");
    let plain = steps.iter().flat_map(|step| match *step {
        Step::Leaf(name, time) => vec![Step::Phase(name), Step::Wait(time), Step::PopPhase(0)],
        Step::LeafFunction(name, time) => {
            vec![Step::Function(name), Step::Wait(time), Step::PopFunction(0)]
        }
        _ => vec![step.clone()],
    });
    for step in plain {
        match step {
            Step::Phase(name) => {
                phases.push((format!("p{name}"), 0));
                figures.add(format!("path {} count", path(&phases)), 1);
                if let Some((function, _)) = functions.last() {
                    figures.add(format!("function {function} in {} count", path(&phases)), 1);
                }
            }
            Step::Function(name) => {
                functions.push((format!("f{name}"), 0));
                figures.add(format!("function f{name} count"), 1);
            }
            Step::PopPhase(place) => drop(remove(&mut phases, place)),
            Step::PopFunction(place) => drop(remove(&mut functions, place)),
            Step::Count(value) => {
                figures.add(format!("counter in {}", path(&phases)), value);
                if let Some((function, _)) = functions.last() {
                    figures.add(format!("function {function} counter"), value);
                }
            }
            Step::Wait(time) => {
                for (kind, stack) in [("phase", &mut phases), ("function", &mut functions)] {
                    for (name, age) in stack.iter_mut() {
                        *age += time;
                        figures.max(format!("{kind} {name} max"), *age);
                    }
                    for name in stack.iter().map(|span| &span.0).collect::<BTreeSet<_>>() {
                        figures.add(format!("{kind} {name} total"), time);
                    }
                }
                for depth in 1..=phases.len() {
                    figures.add(format!("path {} total", path(&phases[..depth])), time);
                }
                if let Some((function, _)) = functions.last() {
                    figures.add(format!("function {function} self"), time);
                    figures.add(format!("function {function} in {} self", path(&phases)), time);
                }
                if !phases.is_empty() || !functions.is_empty() {
                    figures.add(format!("path {} self", path(&phases)), time);
                    figures.add("busy".into(), time);
                }
            }
            Step::Flush | Step::Leaf(..) | Step::LeafFunction(..) => {}
        }
    }
    figures
}

fn stream(steps: &[Step]) -> Vec<u8> {
    let mut bytes = frame::header();
    let mut sink = MessageSink::new(|message| frame::encode(&message, &mut bytes));
    let id = WorkerId(1);
    sink.send(Message::Worker(WorkerName { id, name: "w".into(), pid: None, started: Nanos(0) }));
    let mut tally = Tally::new(id, Nanos(0));
    tally.keep_spans(8);
    let (mut now, mut phases, mut functions) = (Nanos(0), Vec::new(), Vec::new());
    for (tag, step) in (0..).map(Tag).zip(steps.iter().chain([&Step::Flush])) {
        match *step {
            Step::Phase(name) => {
                tally.push_phase(
                    now,
                    sink.phase(&format!("p{name}")),
                    tag,
                    Entry::Begin,
                    &mut sink,
                );
                phases.push(tag);
            }
            Step::Function(name) => {
                tally.push_function(now, &format!("f{name}"), tag, Entry::Begin, &mut sink);
                functions.push(tag);
            }
            Step::PopPhase(at) => {
                tally.pop_phase(now, remove(&mut phases, at).unwrap_or(tag), &mut sink)
            }
            Step::PopFunction(at) => {
                tally.pop_function(now, remove(&mut functions, at).unwrap_or(tag))
            }
            Step::Count(value) => tally.count(sink.counter("c"), value),
            Step::Wait(time) => now += Nanos(time),
            Step::Leaf(name, time) => {
                tally.leaf_phase(
                    now,
                    now + Nanos(time),
                    sink.phase(&format!("p{name}")),
                    &mut sink,
                );
                now += Nanos(time);
            }
            Step::LeafFunction(name, time) => {
                tally.leaf_function(now, now + Nanos(time), &format!("f{name}"), &mut sink);
                now += Nanos(time);
            }
            Step::Flush => {
                tally.flush(now, ThreadState::default(), &mut sink);
                sink.send(Message::Tick(now));
            }
        }
    }
    bytes
}

fn read(bytes: &[u8], retention: Retention) -> Ledger {
    let (mut decoder, mut ledger) = (Decoder::default(), Ledger::new(retention));
    decoder.feed(bytes);
    while let Some(message) = decoder.next_message().unwrap() {
        ledger.apply(message).unwrap();
    }
    ledger
}

fn through_snapshot(ledger: &Ledger) -> Ledger {
    let mut bytes = frame::header();
    frame::encode_snapshot(ledger, &mut bytes);
    read(&bytes, Retention::VIEWER)
}

fn figures(ledger: &Ledger) -> Figures {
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
        figures.add(format!("function {name} max"), times.max.0);
        figures.add(format!("function {name} counter"), times.counters.iter().map(|c| c.1).sum());
        for &(path, cost) in &times.paths {
            figures.add(format!("function {name} in {} count", dotted(path)), cost.count);
            figures.add(format!("function {name} in {} self", dotted(path)), cost.self_time.0);
        }
    }
    for worker in ledger.workers().values() {
        figures.add("busy".into(), worker.busy.0);
        for (&(path, _), &value) in &worker.counts {
            figures.add(format!("counter in {}", dotted(path)), value);
        }
    }
    figures
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 48, ..Config::default() })]

    #[test]
    fn totals_match_the_reference_live_and_through_a_snapshot(steps in steps()) {
        let ledger = read(&stream(&steps), Retention::VIEWER);
        prop_assert_eq!(figures(&ledger), reference(&steps));
        prop_assert_eq!(figures(&through_snapshot(&ledger)), reference(&steps));
    }

    #[test]
    fn a_small_table_is_never_wrong_without_saying_so(steps in steps()) {
        let small = read(&stream(&steps), Retention { functions: 4, ..Retention::PROBE });
        let whole = read(&stream(&steps), Retention::VIEWER);
        for ledger in [through_snapshot(&small), small] {
            let mut sum = ledger.other_functions();
            for row in ledger.functions.rows() {
                let (seen, real) = (&row.total.times, &whole.functions.get(&row.total.name).unwrap().total.times);
                prop_assert!(seen.cost.self_time <= real.cost.self_time);
                prop_assert!(seen == real || !ledger.functions.is_exact(row));
                sum += seen.cost;
            }
            prop_assert_eq!(sum, whole.function_cost);
        }
    }

    #[test]
    fn a_stream_cut_anywhere_gives_its_whole_frames(steps in steps(), cut in any::<prop::sample::Index>()) {
        let bytes = stream(&steps);
        let cut = cut.index(bytes.len());
        let mut decoder = Decoder::default();
        let mut again = frame::header();
        for piece in bytes[..cut].chunks(7) {
            decoder.feed(piece);
            while let Some(message) = decoder.next_message().unwrap() {
                frame::encode(&message, &mut again);
            }
        }
        prop_assert!(bytes.starts_with(&again));
        let next = u32::from_le_bytes(bytes[again.len()..][..4].try_into().unwrap());
        prop_assert!(again.len() + 4 + next as usize > cut);
    }
}

#[test]
fn phase_totals_stay_exact_past_the_cap_on_a_paths_depth() {
    let down = (0..200).flat_map(|depth| [Step::Phase((depth % 3) as u8), Step::Wait(1)]);
    let up = (0..200).flat_map(|_| [Step::PopPhase(0), Step::Wait(2)]);
    let steps: Vec<Step> = down.chain(up).collect();
    let phases =
        |all: Figures| all.0.into_iter().filter(|f| f.0.starts_with("phase")).collect::<Vec<_>>();
    let ledger = read(&stream(&steps), Retention::PROBE);
    assert_eq!(phases(figures(&ledger)), phases(reference(&steps)));
    assert_eq!(ledger.names.paths().len(), 2 + 128 + 3);
}
