//! What shares in a rise of RSS.

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::{Capabilities, ProcessSample, WorkerName};
use phasetop_ledger::page_faults::{FaultCount, PageFaults, RssShare};
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Bytes, Message, Nanos, PathId, WorkerId};

#[test]
fn a_thread_that_ends_between_two_ticks_has_its_share_of_the_rise() {
    let mut ledger = Ledger::new(Retention::PROBE);
    let sink = &mut MessageSink::new(|message| ledger.apply(message).unwrap());
    let tick = |sink: &mut dyn FnMut(Message), time, rss| {
        sink(Message::Sample(ProcessSample {
            time,
            rss: Some(Bytes(rss)),
            ..ProcessSample::default()
        }));
        sink(Message::Tick(time));
    };
    let capabilities = Capabilities { credits_early_changes: true, ..Capabilities::default() };
    sink.send(Message::Capabilities(capabilities));
    tick(&mut |message| sink.send(message), Nanos(0), 1000);

    let (id, load) = (WorkerId(1), sink.phase("Load"));
    sink.send(Message::Worker(WorkerName { id, name: "w".into(), pid: None, started: Nanos(10) }));
    let mut tally = Tally::new(id, Nanos(10));
    tally.push_function(Nanos(10), "file", Tag(1), PushKind::Begin, sink);
    tally.push_phase(Nanos(10), load, Tag(1), PushKind::Begin, sink);
    tally.pop_phase(Nanos(60), Tag(1), sink);
    tally.pop_function(Nanos(60), Tag(1));
    tally.flush(Nanos(60), ThreadState { ended: true, ..ThreadState::default() }, sink);
    tick(&mut |message| sink.send(message), Nanos(100), 9000);
    tick(&mut |message| sink.send(message), Nanos(200), 20_000);

    let of_path = ledger.paths().last().unwrap().1.rss();
    for seen in [ledger.phase_rss(load), of_path, ledger.functions.get("file").unwrap().total.rss] {
        assert_eq!((seen.growth, seen.peak), (Bytes(4000), Bytes(9000)));
    }
}

#[test]
fn with_page_faults_a_rise_is_shared_by_them_and_late_ones_wait_for_the_next_sample() {
    let mut ledger = Ledger::new(Retention::PROBE);
    let sink = &mut MessageSink::new(|message| ledger.apply(message).unwrap());
    let millis = Nanos::from_millis;
    let sample = |time, rss, faults| {
        let (rss, page_faults) = (Some(Bytes(rss)), Some(faults));
        Message::Sample(ProcessSample {
            time: millis(time),
            rss,
            page_faults,
            ..ProcessSample::default()
        })
    };
    let [outer, hog, innocent] = ["Outer", "Hog", "Innocent"].map(|name| sink.phase(name));
    let (id, started) = (WorkerId(1), Nanos(0));
    sink.send(Message::Worker(WorkerName { id, name: "w".into(), pid: None, started }));
    sink.send(sample(0, 1000, 0));
    sink.send(Message::Tick(started));

    let mut tally = Tally::new(id, started);
    tally.read_page_faults(started, 0);
    tally.push_phase(started, outer, Tag(1), PushKind::Begin, sink);
    tally.push_phase(started, hog, Tag(2), PushKind::Begin, sink);
    tally.read_page_faults(millis(2), 80);
    tally.pop_phase(millis(2), Tag(2), sink);
    tally.push_phase(millis(2), innocent, Tag(3), PushKind::Begin, sink);
    // The sample has only 10 of these 20 faults. The next also has 30 of a thread with no spans.
    tally.read_page_faults(millis(50), 100);
    for (time, rss, faults) in [(50, 10_000, 90), (100, 14_000, 130)] {
        sink.send(sample(time, rss, faults));
        tally.flush(millis(time), ThreadState::default(), sink);
        sink.send(Message::Tick(millis(time)));
    }
    let growth = [outer, hog, innocent].map(|phase| ledger.phase_rss(phase).growth.0);
    assert_eq!(growth, [10_000, 8000, 2000]);
}

#[test]
fn the_shares_of_a_long_run_stay_few_and_keep_their_sum() {
    let mut ledger = Ledger::new(Retention::PROBE);
    for tick in 1..=20_000 {
        let (first, last) = (Nanos(tick), Nanos(tick));
        let faults =
            FaultCount { path: PathId::OTHER, function: Some(format!("f{tick}")), count: 1 };
        let share = RssShare { first, last, worker: WorkerId(1), faults, bytes: Bytes(4096) };
        ledger.apply(Message::RssShares(vec![share])).unwrap();
    }
    let shares = ledger.rss_shares.all();
    assert!(shares.len() <= Retention::PROBE.rss_points);
    assert_eq!(shares.iter().map(|share| share.bytes).sum::<Bytes>(), Bytes(20_000 * 4096));
}

const MIB: u64 = 1 << 20;
const SMALL_PAGES_IN_MIB: u64 = 256;

/// Each interval has its anonymous memory and its mapped files at its end, in MiB, and the faults of
/// three workers, each in a phase of its own. Gives what those phases get, in MiB.
fn shared_out(intervals: &[((u64, u64), [u64; 3])]) -> [u64; 3] {
    let mut ledger = Ledger::new(Retention::PROBE);
    let sink = &mut MessageSink::new(|message| ledger.apply(message).unwrap());
    let phases = ["A", "B", "C"].map(|name| sink.phase(name));
    let paths = phases.map(|phase| sink.path(PathId::ROOT, phase));
    for id in [1, 2, 3].map(WorkerId) {
        sink.send(Message::Worker(WorkerName {
            id,
            name: "w".into(),
            pid: None,
            started: Nanos(0),
        }));
    }
    let mut faults = 0;
    for (tick, &((anonymous, files), counts)) in
        [((0, 0), [0; 3])].iter().chain(intervals).enumerate()
    {
        let time = Nanos::from_millis(50 * tick as u64);
        faults += counts.iter().sum::<u64>();
        sink.send(Message::Sample(ProcessSample {
            time,
            rss: Some(Bytes((anonymous + files) * MIB)),
            rss_of_files: Some(Bytes(files * MIB)),
            page_faults: Some(faults),
            ..ProcessSample::default()
        }));
        for ((worker, path), count) in (1..).map(WorkerId).zip(paths).zip(counts) {
            let rows = vec![FaultCount { path, function: None, count }];
            sink.send(Message::PageFaults(PageFaults { worker, rows }));
        }
        sink.send(Message::Tick(time));
    }
    phases.map(|phase| (ledger.phase_rss(phase).growth.0 + MIB / 2) / MIB)
}

#[test]
fn faults_of_different_sizes_in_one_interval_are_told_apart() {
    let small = 100 * SMALL_PAGES_IN_MIB;
    assert_eq!(shared_out(&[((300, 0), [small, 100, 0])]), [100, 200, 0]);
    assert_eq!(shared_out(&[((100, 60), [small, 60 * 16, 20])]), [100, 60, 0]);
    assert_eq!(shared_out(&[((300, 60), [small, 100, 60 * 16])]), [100, 200, 60]);
    // The file is mapped in huge pages, and another count would suit runs of the usual size.
    assert_eq!(shared_out(&[((106, 100), [6 * SMALL_PAGES_IN_MIB, 50, small])]), [6, 100, 100]);
    // The block of huge pages has 2 MiB of small ones at its ends.
    assert_eq!(shared_out(&[((302, 0), [small, 100 + 512, 10])]), [100, 202, 0]);
}

#[test]
fn a_worker_that_has_been_giving_back_what_it_takes_gets_none_of_anothers_rise() {
    let faults = 50 * SMALL_PAGES_IN_MIB;
    assert_eq!(
        shared_out(&[((0, 0), [faults, 0, 0]), ((50, 0), [faults, faults + 9, 0])]),
        [0, 50, 0]
    );
}

#[test]
fn a_rise_is_not_hidden_by_a_large_fall_in_the_same_interval() {
    let intervals =
        [((300, 0), [300 * SMALL_PAGES_IN_MIB, 0, 0]), ((60, 0), [0, 60 * SMALL_PAGES_IN_MIB, 0])];
    assert_eq!(shared_out(&intervals), [300, 60, 0]);
}
