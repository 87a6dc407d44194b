//! A tally that takes shortcuts, in a flood of tiny functions or past the cap on paths.

use std::collections::HashMap;
use std::sync::Arc;

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::{PATHS, Retention};
use phasetop_ledger::message::{Site, WorkerName};
use phasetop_ledger::tally::{PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::totals::{Changed, FunctionChange};
use phasetop_ledger::{AdmissionFilter, KeyHash, Message, Nanos, PathId, PhaseId, WorkerId};

const WORKER: WorkerId = WorkerId(1);

/// Like a probe's hub with no viewer, and with a table of 64 functions.
struct Hub {
    ledger: Ledger,
    refused: usize,
    in_functions: Nanos,
}

impl Hub {
    fn new() -> Self {
        let mut ledger = Ledger::new(Retention { functions: 64, ..Retention::PROBE });
        let name = WorkerName { id: WORKER, name: String::new(), pid: None, started: Nanos(0) };
        ledger.apply(Message::Worker(name)).unwrap();
        Self { ledger, refused: 0, in_functions: Nanos::ZERO }
    }

    fn phase(&mut self, name: &str) -> PhaseId {
        self.ledger.names.intern_phase(name, Site::default(), &mut |_| {})
    }
}

impl Sink for Hub {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.ledger.names.intern_path(parent, phase, &mut |_| {})
    }

    fn send(&mut self, message: impl Into<Message>) {
        self.ledger.apply(message.into()).unwrap();
    }

    fn functions<'a>(
        &mut self,
        worker: WorkerId,
        changes: impl Iterator<Item = Changed<'a>>,
    ) -> Option<Arc<AdmissionFilter>> {
        let mut batch = self.ledger.function_batch(worker);
        changes.for_each(|changed| _ = batch.add(&changed));
        Some(self.ledger.functions.filter())
    }

    fn refused(&mut self, names: &[KeyHash]) -> bool {
        self.refused += names.len();
        self.ledger.functions.note_refused(names);
        true
    }

    fn time_in_functions(&mut self, paths: &[(PathId, Nanos)]) {
        self.in_functions += paths.iter().map(|&(_, time)| time).sum();
    }
}

/// Plays a span of each phase, one inside the other. The innermost lasts for `time`.
fn nest(tally: &mut Tally, phases: &[PhaseId], now: &mut Nanos, time: u64, hub: &mut Hub) {
    let [phase, inner @ ..] = phases else { return *now += Nanos(time) };
    tally.push_phase(*now, *phase, Tag(1), PushKind::Begin, hub);
    nest(tally, inner, now, time, hub);
    tally.pop_phase(*now, Tag(1), hub);
}

#[test]
fn an_admission_filter_leaves_totals_exact_and_no_short_row_unmarked() {
    let (hub, mut tally, mut now) = (&mut Hub::new(), Tally::new(WORKER, Nanos(0)), Nanos(0));
    hub.ledger.functions.pin(vec!["pinned".into()]);
    let (phase, mut calls) = (hub.phase("Parse"), HashMap::<String, u64>::new());
    let (outer, counter) = (hub.phase("Lower"), hub.ledger.names.intern_counter("n", &mut |_| {}));
    let mut in_functions = Nanos::ZERO;
    for round in 0..60_000_u64 {
        let (name, time) = match round {
            _ if round % 10 == 0 => ("hot".into(), 20),
            30_001 | 40_001 => ("pinned".into(), 1),
            50_001 => ("slow".into(), 1000),
            // Each of these is light in one call, and heavy in sum.
            20_000.. if round % 10 == 3 => (format!("late{}", round % 3), 20),
            _ => (format!("f{round}"), 10 + round % 30),
        };
        tally.push_function(now, &name, Tag(2), PushKind::Begin, hub);
        nest(&mut tally, &[outer, phase], &mut now, time, hub);
        tally.count(counter, 3);
        if round % 2 == 0 && round > 30_000 {
            tally.size(time);
        }
        now += Nanos(1);
        tally.pop_function(now, Tag(2));
        in_functions += Nanos(time + 1);
        nest(&mut tally, &[phase], &mut now, 2, hub);
        *calls.entry(name).or_default() += 1;
        if round % 25_000 == 24_999 {
            tally.flush(now, ThreadState::default(), hub);
        }
    }
    tally.flush(now, ThreadState::default(), hub);

    let (ledger, table) = (&hub.ledger, &hub.ledger.functions);
    assert!(hub.refused > 40_000, "{}", hub.refused);
    assert_eq!(
        (ledger.function_cost.count, ledger.function_cost.self_time),
        (60_000, in_functions)
    );
    assert_eq!(hub.in_functions, in_functions);
    assert_eq!(ledger.paths().map(|(_, path)| path.times.cost.self_time).sum::<Nanos>(), now);
    assert_eq!(ledger.paths().map(|(_, path)| path.times.cost.count).sum::<u64>(), 180_000);
    for row in table.rows().iter().filter(|row| table.is_exact(row)) {
        let (name, times) = (&row.total.name, &row.total.times);
        assert_eq!(times.cost.count, calls[name], "{name}");
        assert_eq!(times.counters, [(counter, 3 * calls[name])], "{name}");
        assert_eq!(times.paths.iter().map(|(_, cost)| cost.count).sum::<u64>(), 2 * calls[name]);
        assert_eq!(times.paths.iter().map(|(_, cost)| cost.self_time).sum::<Nanos>(), times.total);
    }
    let count = |name| table.get(name).map(|row| row.total.times.cost.count);
    assert_eq!(["hot", "pinned", "slow"].map(count), [Some(6000), Some(2), Some(1)]);
    assert!(["late0", "late1", "late2"].map(count).iter().any(|&count| count > Some(100)));
}

#[test]
fn a_row_that_was_made_while_a_refusal_was_on_its_way_is_short() {
    let ledger = &mut Hub::new().ledger;
    let _filter = ledger.functions.filter();
    let change = FunctionChange { name: "raced".into(), ..FunctionChange::default() };
    ledger.apply(Message::Function(change)).unwrap();
    let is_exact =
        |ledger: &Ledger| ledger.functions.is_exact(ledger.functions.get("raced").unwrap());
    assert!(is_exact(ledger));
    ledger.functions.note_refused(&[KeyHash::of("raced")]);
    assert!(!is_exact(ledger));
}

#[test]
fn a_copy_of_a_table_finds_the_rows_that_the_original_has_since_evicted() {
    let ledger = &mut Hub::new().ledger;
    let _filter = ledger.functions.filter();
    let add = |ledger: &mut Ledger, name: String, time| {
        let mut change = FunctionChange { name, ..FunctionChange::default() };
        change.times.cost.self_time = Nanos(time);
        ledger.apply(Message::Function(change)).unwrap();
    };
    add(ledger, "light".into(), 1);
    let copy = ledger.functions.clone();
    (0..100).for_each(|at| add(ledger, format!("f{at}"), 2000 + at));
    assert!(ledger.functions.get("light").is_none() && copy.get("light").is_some());
}

#[test]
fn a_phase_after_one_in_a_merged_path_stays_under_its_own_parent() {
    let (hub, mut tally) = (&mut Hub::new(), Tally::new(WORKER, Nanos(0)));
    let [first, second, merged, plain] = ["1", "2", "merged", "plain"].map(|name| hub.phase(name));
    let [under_first, under_second] = [first, second].map(|parent| {
        let parent = hub.path(PathId::ROOT, parent);
        hub.path(parent, plain)
    });
    let fillers: Vec<PhaseId> =
        (0..=PATHS.isqrt()).map(|at| hub.phase(&format!("x{at}"))).collect();
    let parents: Vec<PathId> = fillers.iter().map(|&phase| hub.path(PathId::ROOT, phase)).collect();
    for parent in parents {
        fillers.iter().for_each(|&phase| _ = hub.path(parent, phase));
    }
    let mut now = Nanos::ZERO;
    for phase in [first, first, second] {
        tally.push_phase(now, phase, Tag(2), PushKind::Begin, hub);
        nest(&mut tally, &[merged], &mut now, 1, hub);
        nest(&mut tally, &[plain], &mut now, 1, hub);
        tally.pop_phase(now, Tag(2), hub);
    }
    tally.flush(Nanos(6), ThreadState::default(), hub);
    let count = |path| hub.ledger.path(path).unwrap().times.cost.count;
    assert_eq!([under_first, under_second].map(count), [2, 1]);
}
