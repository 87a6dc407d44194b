//! What a probe costs besides its spans: its start and end, its idling, its lag and its memory.
//!
//! ```sh
//! cargo bench -p phasetop-tests --bench footprint [-- PART_OF_A_NAME]
//! ```

mod meter;

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use meter::Cpu;
use meter::child::{self, Case, Viewer};
use phasetop_ledger::Message;
use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_probe as probe;
use phasetop_protocol::frame::Decoder;
use phasetop_protocol::socket;

const STARTS: usize = 101;
const IDLE_WORKERS: usize = 4;
const IDLE_TIME: Duration = Duration::from_secs(10);
const FLOOD_WORKERS: u64 = 4;
const FLOOD_NAMES: u64 = 5_000_000;
/// With its function, each name makes 20 spans: 100 million in all.
const PHASES_A_NAME: u64 = 19;

fn main() {
    match child::own_case().as_deref() {
        Some("start") => start_and_end(),
        Some("idle") => idle(),
        Some("flood") => flood(),
        Some("stalled-end") => stalled_end(),
        Some("busy") => busy(),
        _ => compare(),
    }
}

fn compare() {
    for viewer in [Viewer::None, Viewer::Reading].into_iter().filter(|_| child::is_chosen("start"))
    {
        let run = |_| Case::of_self("start", viewer).figures::<1>()[0];
        let mut times: Vec<f64> = (0..STARTS).map(run).collect();
        times.sort_by(f64::total_cmp);
        let median = meter::against(times[STARTS / 2], Some(5.0));
        let high = times[STARTS * 9 / 10];
        println!(
            "start and end, ms, viewer {viewer:?}: median {median}, 90th percentile {high:.2}"
        );
    }
    for viewer in [Viewer::None, Viewer::Reading].into_iter().filter(|_| child::is_chosen("idle")) {
        let [share, bare] = Case::of_self("idle", viewer).figures();
        let share = meter::against(share, Some(0.3));
        println!(
            "idle, % of a core, viewer {viewer:?}: {share}; 20 bare wake-ups a second {bare:.2}"
        );
    }
    if child::is_chosen("stalled-end") {
        let [wait] = Case::of_self("stalled-end", Viewer::Stalled).figures();
        println!("end with a stalled viewer, ms: {}", meter::against(wait, Some(500.0)));
    }
    if child::is_chosen("lag") {
        let mut case = Case::of_self("busy", Viewer::None);
        case.figures::<1>();
        let lag = meter::against(longest_silence(case.folder.path()), Some(100.0));
        println!("lag, the longest ms between two ticks of a busy process: {lag}");
    }
    let viewers = [Viewer::None, Viewer::Reading, Viewer::Stalled];
    for viewer in viewers.into_iter().filter(|_| child::is_chosen("flood")) {
        let mut case = Case::of_self("flood", viewer);
        let [halfway, end] = case.figures();
        check_flood(&watch(case.folder.path(), 1, || ()));
        let end = meter::against(end, Some(16.0 + 0.5 * (FLOOD_WORKERS + 1) as f64));
        println!("flood, MiB of peak RSS added, viewer {viewer:?}: {end}; halfway {halfway:.2}");
    }
}

/// By the wall clock, since the host waits for it.
fn start_and_end() {
    let start = Instant::now();
    let run = probe::init();
    drop((probe::function("main"), probe::phase!("Work")));
    drop(run);
    child::answer(&[start.elapsed().as_secs_f64() * 1e3]);
}

/// Workers that are blocked with spans open, so that every tick has something to say.
fn idle() {
    let percent = |cpu: Cpu| 100.0 * cpu.process / IDLE_TIME.as_nanos() as f64;
    let wake_ups = || (0..200).for_each(|_| std::thread::sleep(IDLE_TIME / 200));
    let bare = percent(Cpu::per_span(1, wake_ups));
    let _probe = probe::init();
    for _ in 0..IDLE_WORKERS {
        std::thread::spawn(|| {
            let _open = (probe::function("request"), probe::phase!("Wait"));
            std::thread::sleep(2 * IDLE_TIME);
        });
    }
    std::thread::sleep(Duration::from_millis(500));
    let cpu = Cpu::per_span(1, || std::thread::sleep(IDLE_TIME));
    child::answer(&[percent(cpu), bare]);
}

/// With more to send than a socket holds.
fn stalled_end() {
    let run = probe::init();
    (0..20_000).for_each(|number| drop(probe::function!("{number:040}")));
    let start = Instant::now();
    drop(run);
    child::answer(&[start.elapsed().as_secs_f64() * 1e3]);
}

fn busy() {
    let _probe = probe::init();
    std::thread::spawn(|| {
        loop {
            drop(probe::phase!("Tiny"));
        }
    });
    child::answer(&[0.0]);
}

/// It bounds what a kill can lose.
fn longest_silence(folder: &Path) -> f64 {
    let mut arrivals = Vec::new();
    watch(folder, 100, || arrivals.push(Instant::now()));
    arrivals.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap().as_secs_f64() * 1e3
}

fn flood() {
    let before = meter::peak_rss_mib();
    let _probe = probe::init();
    let all_are_alive = Barrier::new(FLOOD_WORKERS as usize);
    let run = |numbers: std::ops::Range<u64>| {
        for number in numbers {
            let _function = probe::function!("compiler::backend::lowering::f{number:010}");
            (0..PHASES_A_NAME).for_each(|_| drop(probe::phase!("Tiny")));
        }
        all_are_alive.wait();
    };
    let share = FLOOD_NAMES / FLOOD_WORKERS / 2;
    let figures = [0, FLOOD_NAMES / 2].map(|first| {
        std::thread::scope(|scope| {
            for start in (0..FLOOD_WORKERS).map(|worker| first + worker * share) {
                scope.spawn(move || run(start..start + share));
            }
        });
        meter::peak_rss_mib() - before
    });
    let slow = probe::function("slow_and_last");
    std::thread::sleep(Duration::from_secs(1));
    drop(slow);
    child::answer(&[figures[0], meter::peak_rss_mib() - before]);
}

/// What a viewer that attaches now knows after so many ticks.
fn watch(folder: &Path, ticks: u64, mut on_tick: impl FnMut()) -> Ledger {
    let mut files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let socket = files.find(|file| socket::pid_of(file).is_some()).unwrap();
    let mut stream = UnixStream::connect(socket).unwrap();
    let (mut decoder, mut ledger) = (Decoder::default(), Ledger::new(Retention::VIEWER));
    while ledger.ticks < ticks {
        let mut bytes = [0; 4096];
        let len = stream.read(&mut bytes).unwrap();
        assert!(len > 0, "the probe hung up");
        decoder.feed(&bytes[..len]);
        while let Some(message) = decoder.next_message().unwrap() {
            if matches!(message, Message::Tick(_)) {
                on_tick();
            }
            ledger.apply(message).unwrap();
        }
    }
    ledger
}

fn check_flood(ledger: &Ledger) {
    let phases: u64 = ledger.paths().map(|(_, total)| total.times.cost.count).sum();
    assert_eq!(
        (phases, ledger.function_cost.count),
        (FLOOD_NAMES * PHASES_A_NAME, FLOOD_NAMES + 1)
    );
    let slowest = ledger.functions.rows().iter().max_by_key(|row| row.total.times.cost.self_time);
    assert_eq!(slowest.unwrap().total.name, "slow_and_last");
}
