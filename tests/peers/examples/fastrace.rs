//! Empty local spans in fastrace, with a reporter that discards them.

use fastrace::collector::{Config, Reporter};
use fastrace::prelude::*;
use phasetop_peers::{SPANS, SPANS_A_FRAME, measure};

struct Discard;

impl Reporter for Discard {
    fn report(&mut self, _: Vec<SpanRecord>) {}
}

fn main() {
    fastrace::set_reporter(Discard, Config::default());
    measure(|| {
        // It drops the spans of a local parent past the first 10,240.
        for _ in 0..SPANS / SPANS_A_FRAME {
            let root = Span::root("Frame", SpanContext::random());
            let _parent = root.set_local_parent();
            (0..SPANS_A_FRAME).for_each(|_| drop(LocalSpan::enter_with_local_parent("Empty")));
        }
        fastrace::flush();
    });
}
