//! A tally with many paths or functions in use: what it remembers, and that its sums stay exact.

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::{Site, WorkerName};
use phasetop_ledger::tally::{PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Message, Nanos, PathId, PhaseId, WorkerId};

const WORKER: WorkerId = WorkerId(1);
const EXTRA_CACHE: usize = 32_768;

/// Counts what a tally asks of it.
struct Hub {
    ledger: Ledger,
    extra_cache: usize,
    path_lookups: usize,
    function_changes: usize,
}

impl Sink for Hub {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.path_lookups += 1;
        self.ledger.names.intern_path(parent, phase, &mut |_| {})
    }

    fn send(&mut self, message: impl Into<Message>) {
        let message = message.into();
        self.function_changes += usize::from(matches!(message, Message::Function(_)));
        self.ledger.apply(message).unwrap();
    }

    fn extra_cache(&mut self) -> usize {
        self.extra_cache
    }
}

struct Worker {
    tally: Tally,
    hub: Hub,
    now: Nanos,
}

impl Worker {
    fn new(extra_cache: usize) -> Self {
        let mut ledger = Ledger::new(Retention::VIEWER);
        let name = WorkerName { id: WORKER, name: String::new(), pid: None, started: Nanos(0) };
        ledger.apply(Message::Worker(name)).unwrap();
        let hub = Hub { ledger, extra_cache, path_lookups: 0, function_changes: 0 };
        Self { tally: Tally::new(WORKER, Nanos(0)), hub, now: Nanos(0) }
    }

    /// Plays one run of a function, which spends 1 ns in one phase.
    fn run(&mut self, function: usize, phase: usize) {
        let Self { tally, hub, now } = self;
        let phase = hub.ledger.names.intern_phase(&phase.to_string(), Site::default(), &mut |_| {});
        tally.push_function(*now, &function.to_string(), Tag(1), PushKind::Begin, hub);
        tally.push_phase(*now, phase, Tag(2), PushKind::Begin, hub);
        *now += Nanos(1);
        tally.pop_phase(*now, Tag(2), hub);
        tally.pop_function(*now, Tag(1));
        if now.0 % 100 == 0 {
            tally.keep_within_caps(hub);
        }
    }

    /// Also checks that every nanosecond is in a path and in a function's breakdown.
    fn flush(&mut self) {
        self.tally.flush(self.now, ThreadState::default(), &mut self.hub);
        let ledger = &self.hub.ledger;
        let in_paths = ledger.paths().map(|(_, path)| path.times.cost.self_time);
        assert_eq!(in_paths.sum::<Nanos>(), self.now);
        let cells = ledger.functions.rows().iter().flat_map(|row| &row.total.times.paths);
        assert_eq!(cells.map(|(_, cost)| cost.self_time).sum::<Nanos>(), self.now);
    }
}

#[test]
fn functions_that_take_turns_are_added_up_together_if_there_is_room() {
    let changes = [0, EXTRA_CACHE].map(|extra_cache| {
        let mut worker = Worker::new(extra_cache);
        (0..50_000).for_each(|run| worker.run(run % 1000, run % 3));
        worker.flush();
        let rows = worker.hub.ledger.functions.rows();
        assert!(rows.len() == 1000 && rows.iter().all(|row| row.total.times.cost.count == 50));
        worker.hub.function_changes
    });
    assert!(changes[0] == 50_000 && changes[1] < 5000, "{changes:?}");
}

#[test]
fn new_functions_are_sent_in_small_batches_whatever_room_there_is() {
    let mut worker = Worker::new(EXTRA_CACHE);
    (0..20_000).for_each(|run| worker.run(run, 0));
    assert!(worker.hub.function_changes >= 20_000 - 128);
}

#[test]
fn long_breakdowns_are_sent_before_they_take_much_memory() {
    let mut worker = Worker::new(EXTRA_CACHE);
    (0..120_000).for_each(|run| worker.run(run % 120, run / 120));
    assert_eq!(worker.hub.function_changes, 120);
    worker.flush();
}

#[test]
fn many_paths_are_remembered_only_while_they_are_in_use() {
    let mut worker = Worker::new(EXTRA_CACHE);
    for _ in 0..3 {
        (0..6000).for_each(|phase| worker.run(0, phase));
        worker.flush();
    }
    assert_eq!(worker.hub.path_lookups, 6000);
    for _ in 0..2 {
        (0..100).for_each(|_| worker.run(0, 0));
        worker.flush();
    }
    worker.run(0, 5999);
    assert_eq!(worker.hub.path_lookups, 6001);
}

#[test]
fn paths_past_a_workers_share_are_forgotten() {
    let mut worker = Worker::new(1000);
    (0..12_000).for_each(|run| worker.run(0, run % 6000));
    worker.flush();
    assert_eq!(worker.hub.path_lookups, 12_000);
}
