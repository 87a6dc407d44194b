//! A tally that has more single spans than its quota.

use std::collections::BTreeMap;

use phasetop_ledger::message::{Span, Subject};
use phasetop_ledger::tally::{MessageSink, PushKind, Tag, Tally, ThreadState};
use phasetop_ledger::{Message, Nanos, Random, WorkerId};

const FUNCTIONS: u64 = 10_000;

#[test]
fn thinning_counts_what_it_leaves_out_and_keeps_each_name_with_its_span() {
    let (mut kept, mut thinned) = (Vec::new(), 0);
    let sink = &mut MessageSink::new(|message| {
        if let Message::Spans(spans) = message {
            kept.extend(spans.spans);
            thinned += spans.thinned;
        }
    });
    let (mut tally, phase) = (Tally::new(WorkerId(1), Nanos(0)), sink.phase("Parse"));
    let (mut random, mut now, mut played) = (Random::default(), Nanos(0), BTreeMap::new());
    tally.keep_spans(40);
    for _ in 0..FUNCTIONS {
        let (start, name) = (now, "é".repeat(random.below(30) as usize) + "0");
        tally.push_function(now, &name, Tag(1), PushKind::Begin, sink);
        tally.push_phase(now, phase, Tag(1), PushKind::Begin, sink);
        now += Nanos(1 + random.below(1000));
        tally.pop_phase(now, Tag(1), sink);
        tally.pop_function(now, Tag(1));
        played.insert(start, (name, now - start));
        if random.below(150) == 0 {
            tally.flush(now, ThreadState::default(), sink);
        }
    }
    tally.flush(now, ThreadState::default(), sink);

    assert!(thinned > FUNCTIONS);
    assert_eq!(thinned + kept.len() as u64, 2 * FUNCTIONS);
    let mut named = 0;
    for Span { subject, start, duration, .. } in kept {
        if let Subject::Function(name) = subject {
            assert_eq!((name, duration), played[&start]);
            named += 1;
        }
    }
    assert!(named > 100, "{named}");
}
