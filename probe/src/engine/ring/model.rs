//! Checks the ring's orderings with loom, over the interleavings of a writer and its readers.

use loom::sync::{Arc, Mutex};
use loom::thread;

use super::{Acquire, AtomicU64, Buffer, FIRST_POSITION, Release};

/// A ring that is small enough to wrap round within a few events.
struct SmallRing(super::Ring, Buffer);

impl SmallRing {
    fn new() -> Self {
        Self(super::Ring::new(), Buffer::new(4).unwrap())
    }
}

/// What a lane's lock guards: the words that have been read.
type Words = Mutex<Vec<u64>>;

/// As a lane does.
fn drain(SmallRing(ring, buffer): &SmallRing, words: &Words) {
    let mut words = words.lock().unwrap();
    let unread = ring.unread();
    assert_eq!((unread.end - unread.start) % 2, 0, "half of an event was published");
    for position in unread.clone().step_by(2) {
        let mut events = buffer.slots().events(position..unread.end);
        words.extend([events.next_event().unwrap(), events.word()]);
    }
    ring.free_until(unread.end);
}

/// As a worker does: events of two words, and a drain of its own when there is no room.
fn write(both: &SmallRing, words: &Words, events: u64) {
    let (ring, slots) = (&both.0, both.1.slots());
    for written in (0..events).map(|event| 2 * event) {
        let head = FIRST_POSITION + written;
        if head + 2 > ring.room_until(slots) {
            drain(both, words);
        }
        assert!(head + 2 <= ring.room_until(slots));
        let mut event = slots.event_at(head);
        event.put(written + 1);
        event.put(written + 2);
        ring.publish_until(head + 2);
    }
}

#[test]
fn every_word_is_read_once_and_in_order() {
    loom::model(|| {
        let shared = Arc::new((SmallRing::new(), Words::default()));
        let collector = thread::spawn({
            let shared = Arc::clone(&shared);
            move || (0..2).for_each(|_| drain(&shared.0, &shared.1))
        });
        let (ring, words) = &*shared;
        write(ring, words, 3);
        drain(ring, words);
        collector.join().unwrap();
        assert_eq!(*words.lock().unwrap(), [1, 2, 3, 4, 5, 6]);
    });
}

/// A lane's flush, for a worker that allocates, pushes a span and allocates again. The sums may be
/// charged to the open spans only if every event from before them has been drained, and none since.
#[test]
fn sums_read_beside_the_ring_belong_to_the_spans_that_are_open() {
    loom::model(|| {
        let shared = Arc::new((SmallRing::new(), Words::default(), AtomicU64::new(0)));
        let worker = thread::spawn({
            let shared = Arc::clone(&shared);
            move || {
                let (ring, words, allocated) = &*shared;
                allocated.store(1, Release);
                write(ring, words, 1);
                allocated.store(2, Release);
            }
        });
        let (ring, words, allocated) = &*shared;
        let (written, sum) = (ring.0.unread().end, allocated.load(Acquire));
        drain(ring, words);
        if ring.0.unread().end == written {
            let is_pushed = !words.lock().unwrap().is_empty();
            assert!(if is_pushed { sum >= 1 } else { sum <= 1 }, "{is_pushed} {sum}");
        }
        worker.join().unwrap();
    });
}
