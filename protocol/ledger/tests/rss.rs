//! What shares in a rise of RSS.

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::{Capabilities, Sample, WorkerName};
use phasetop_ledger::tally::{Entry, Leaf, MessageSink, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Bytes, Message, Nanos, WorkerId};

#[test]
fn a_thread_that_ends_between_two_ticks_has_its_share_of_the_rise() {
    let mut ledger = Ledger::new(Retention::PROBE);
    let sink = &mut MessageSink::new(|message| ledger.apply(message).unwrap());
    let tick = |sink: &mut dyn FnMut(Message), time, rss| {
        sink(Message::Sample(Sample { time, rss: Some(Bytes(rss)), ..Sample::default() }));
        sink(Message::Tick(time));
    };
    let capabilities = Capabilities { credits_early_changes: true, ..Capabilities::default() };
    sink.send(Message::Capabilities(capabilities));
    tick(&mut |message| sink.send(message), Nanos(0), 1000);

    let (id, load) = (WorkerId(1), sink.phase("Load"));
    sink.send(Message::Worker(WorkerName { id, name: "w".into(), pid: None, started: Nanos(10) }));
    let mut tally = Tally::new(id, Nanos(10));
    tally.push_function(Nanos(10), "file", Tag(1), Entry::Begin, sink);
    tally.flat_phases(&[Leaf { phase: load, start: Nanos(10), duration: Nanos(50) }], sink);
    tally.pop_function(Nanos(60), Tag(1));
    tally.flush(Nanos(60), ThreadState { ended: true, ..ThreadState::default() }, sink);
    tick(&mut |message| sink.send(message), Nanos(100), 9000);
    tick(&mut |message| sink.send(message), Nanos(200), 20_000);

    let of_path = ledger.paths().last().unwrap().1.rss();
    for seen in [ledger.phase_rss(load), of_path, ledger.functions.get("file").unwrap().total.rss] {
        assert_eq!((seen.growth, seen.peak), (Bytes(4000), Bytes(9000)));
    }
}
