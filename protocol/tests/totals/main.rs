//! The tally and the ledger against a naive reference, on seeded random programs.

mod program;
mod reference;
mod run;

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::totals::PathTimes;
use phasetop_ledger::{Nanos, PathId};
use phasetop_protocol::frame::{self, Decoder};
use program::{Step, steps};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use reference::{Figures, reference};
use run::{figures, read, stream, through_snapshot};

/// What must hold of any program's totals, whatever they are.
fn assert_invariants(ledger: &Ledger) {
    let paths = || ledger.paths().filter(|(id, _)| *id != PathId::ROOT);
    for (id, total) in paths() {
        let children = paths().filter(|(child, _)| ledger.names.parent(*child) == id);
        let in_children: Nanos = children.map(|(_, child)| child.times.total).sum();
        assert_eq!(total.times.cost.self_time + in_children, total.times.total);
    }
    for phase in ledger.names.phases() {
        let mut sum = PathTimes::default();
        paths()
            .filter(|(id, _)| ledger.names.phase_of(*id) == phase)
            .for_each(|row| sum += row.1.times);
        assert!(sum.cost.self_time.max(sum.max) <= sum.phase_total(), "{sum:?}");
    }
    for row in ledger.functions.rows() {
        let times = &row.total.times;
        assert!(times.cost.self_time.max(times.max) <= times.total, "{row:?}");
        let in_paths: Nanos = times.paths.iter().map(|(_, cost)| cost.self_time).sum();
        assert_eq!(in_paths, times.cost.self_time);
    }
    let busy: Nanos = ledger.workers().values().map(|worker| worker.busy).sum();
    assert_eq!(ledger.paths().map(|(_, total)| total.times.cost.self_time).sum::<Nanos>(), busy);
    for slice in ledger.workers().values().flat_map(|worker| &worker.timeline) {
        let ran_in_path = |name: &String| {
            let row = ledger.functions.get(name).unwrap();
            row.total.times.paths.iter().any(|&(path, _)| path == slice.path)
        };
        assert!(slice.function.as_ref().is_none_or(ran_in_path), "{slice:?}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 96, ..Config::default() })]

    #[test]
    fn totals_match_the_reference_live_and_through_a_snapshot(steps in steps()) {
        let ledger = read(&stream(&steps), Retention::VIEWER);
        prop_assert_eq!(figures(&ledger), reference(&steps));
        prop_assert_eq!(figures(&through_snapshot(&ledger)), reference(&steps));
        assert_invariants(&read(&stream(&steps), Retention::PROBE));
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
