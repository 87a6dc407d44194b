//! The viewer's memory over hours of samples, at worst: no stack and no function ever comes twice.

use std::time::Instant;

use phasetop_ledger::StreamId;
use phasetop_ledger::sampling::{CodeFrame, FrameId, SampleContext, SpansAtSample};
use phasetop_model::model::{CodeScope, Model};
use phasetop_model::profile::{Libraries, ProfileBuilder, Samples};
use phasetop_protocol::event::Event;

const THREADS: u32 = 8;
const SAMPLES_IN_MINUTE: u32 = 99 * 60 * THREADS;
const DEPTH: usize = 40;
/// The distinct lines of the program's code.
const LINES: u32 = 100_000;

fn rss_mib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

pub fn measure() {
    println!(
        "{THREADS} busy threads, with a new function and a new stack of {DEPTH} frames in each sample"
    );
    let (mut builder, mut model, before) = (ProfileBuilder::default(), Model::default(), rss_mib());
    let line = |line: u32| CodeFrame {
        name: format!("compiler::module_{}::function_{}", line % 97, line / 5),
        module: "compiler".into(),
        file: Some(format!("/src/compiler/module_{}.rs", line % 97)),
        line: Some(line),
        is_inlined: false,
    };
    let lines: Vec<FrameId> = (0..LINES).map(|number| builder.frame(line(number))).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for minute in 1..=120 {
        for sample in 0..SAMPLES_IN_MINUTE {
            let stack: Vec<FrameId> =
                (0..DEPTH).map(|_| lines[random.usize(..lines.len())]).collect();
            let (function, phase) =
                (format!("function_{minute}_{sample}"), format!("Phase{}", sample % 20));
            let spans = SpansAtSample { function: Some(function), phases: vec![phase] };
            builder.add(SampleContext::Spans(spans), &stack, 1, Samples { running: 1, blocked: 0 });
        }
        model.apply(Event::Messages(StreamId(0), builder.take_messages()));
        if [1, 15, 60, 120].contains(&minute) {
            println!("  after {minute:3} minutes: {} MiB", rss_mib() - before);
        }
    }
    assert_eq!(model.profile().total().all(), u64::from(120 * SAMPLES_IN_MINUTE));
    let start = Instant::now();
    let symbols = model.samples(&CodeScope::default()).symbols(Libraries::Folded).len();
    println!("  adding up its {symbols} symbols takes {:.0?}", start.elapsed());
}
