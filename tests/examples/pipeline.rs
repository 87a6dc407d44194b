//! A pipeline with a bounded channel and a `parking_lot` lock, whose waits are declared.
//!
//! ```sh
//! cargo build --release -p phasetop-tests --example pipeline
//! phasetop -- target/release/examples/pipeline 3000
//! ```
//!
//! The reader is in a span all the time, but mostly waits for room in the channel. What holds the
//! pipeline up is the indexers, who do their work while they hold the lock.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use phasetop_probe as probe;

const INDEXERS: usize = 2;
const CAPACITY: usize = 8;

fn main() {
    let _run = probe::init();
    let documents: usize = std::env::args().nth(1).map_or(200, |count| count.parse().unwrap());
    let index = parking_lot::Mutex::new(BTreeSet::new());
    std::thread::scope(|scope| {
        let senders = [(); INDEXERS].map(|()| {
            let (sender, receiver) = sync_channel(CAPACITY);
            scope.spawn(|| index_all(receiver, &index));
            sender
        });
        read_all(documents, &senders);
    });
    assert_eq!(index.lock().len(), documents);
}

fn read_all(documents: usize, senders: &[SyncSender<usize>]) {
    let (room, queued) = (probe::resource("Room in the queue"), probe::gauge("Queued"));
    for (document, sender) in (0..documents).zip(senders.iter().cycle()) {
        let _function = probe::function("read");
        let _phase = probe::phase!("Read");
        work(Duration::from_micros(300));
        queued.add(1);
        // Nobody holds a channel, so the wait just ends.
        let _waiting = room.waiting();
        sender.send(document).unwrap();
    }
}

fn index_all(receiver: Receiver<usize>, index: &parking_lot::Mutex<BTreeSet<usize>>) {
    probe::name_worker("indexer");
    let (lock, queued) = (probe::resource("Index"), probe::gauge("Queued"));
    let receive = || {
        let _wait = probe::wait!("Input");
        receiver.recv().ok()
    };
    while let Some(document) = receive() {
        queued.add(-1);
        let _function = probe::function("index");
        let _phase = probe::phase!("Index");
        let waiting = lock.waiting();
        let mut guard = index.lock();
        // Declared after the guard, it is dropped first: the hold ends before the next can begin.
        let _held = waiting.acquired();
        work(Duration::from_millis(3));
        guard.insert(document);
    }
}

fn work(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}
