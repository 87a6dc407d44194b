//! A program that has `tracing` spans adds one layer.

use std::thread::sleep;
use std::time::Duration;

use phasetop_probe as probe;
use tracing::{Instrument, debug, field, info_span, instrument, trace_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

#[instrument]
fn compile(function: &str) {
    let _allocating = info_span!("RegAlloc").entered();
    let _filtered_out = trace_span!("Interval").entered();
    debug!(spills = 3, "allocated {function}");
    sleep(Duration::from_millis(10));
}

/// Spans that are entered more than once, and one that learns its function late.
fn reenter() {
    let link = info_span!("Link", file = %"a.out");
    for _ in 0..3 {
        link.in_scope(|| link.in_scope(|| sleep(Duration::from_millis(5))));
    }
    let late = info_span!("Late", function = field::Empty).entered();
    late.record("function", "late");
    sleep(Duration::from_millis(5));
}

fn serve() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let request = |_| {
        let span = info_span!("Serve", file = "ignored", function = "request");
        runtime.spawn(tokio::task::yield_now().instrument(span))
    };
    for request in (0..10).map(request).collect::<Vec<_>>() {
        runtime.block_on(request).unwrap();
    }
}

fn main() {
    let _probe = probe::init();
    let layer = probe::TracingLayer::new().function_fields(["function", "file"]);
    tracing_subscriber::registry().with(layer.with_filter(LevelFilter::DEBUG)).init();

    compile("lex");
    compile("parse");
    reenter();
    serve();
}
