//! The viewer on a pseudo-terminal: its CPU use, how soon it answers, and its memory.

use std::fs::File;
use std::time::{Duration, Instant};

use phasetop_tests::{Ran, Sandbox, Terminal, phasetop_binary};

use crate::recording::{Run, TICKS_AN_HOUR};

/// The binary that is measured. The variable `VIEWER` names another, such as an earlier release.
pub fn viewer() -> String {
    std::env::var("VIEWER").unwrap_or_else(|_| phasetop_binary())
}

impl Run {
    /// Opens its recording, and waits until that is loaded.
    fn open(&self, sandbox: &Sandbox) -> Terminal {
        self.write(File::create(sandbox.path().join("run")).unwrap(), |_| ());
        let terminal = open(sandbox, &["./run"]);
        terminal.wait_for(&["finished"]);
        terminal
    }
}

pub fn open(sandbox: &Sandbox, args: &[&str]) -> Terminal {
    Terminal::open(sandbox.command(viewer()).args(args), 160, 48)
}

/// The bar is 119 columns long.
pub fn click_on_seek_bar(column: u16) -> String {
    format!("\x1b[<0;{};47M", 20 + column)
}

/// The median and the longest time from each key to a change on the screen, in milliseconds.
pub fn answer_times(terminal: &mut Terminal, keys: impl Iterator<Item = String>) -> (u128, u128) {
    let mut times = Vec::new();
    for key in keys {
        std::thread::sleep(Duration::from_millis(300));
        let (before, start) = (terminal.screen().contents(), Instant::now());
        terminal.press(&key);
        while terminal.screen().contents() == before {
            assert!(
                start.elapsed() < Duration::from_secs(10),
                "{key:?} changed nothing:\n{before}"
            );
            std::thread::sleep(Duration::from_micros(500));
        }
        times.push(start.elapsed().as_millis());
    }
    times.sort_unstable();
    (times[times.len() / 2], times[times.len() - 1])
}

fn proc_file(terminal: &Terminal, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{name}", terminal.pid())).unwrap()
}

fn rss_mib(terminal: &Terminal) -> u64 {
    let status = proc_file(terminal, "status");
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

pub fn demo(sandbox: &Sandbox) {
    let terminal = open(sandbox, &["run", "--record", "run", "--", &viewer(), "demo-workload"]);
    let start = Instant::now();
    while !terminal.screen().contents().contains("has finished") {
        std::thread::sleep(Duration::from_millis(200));
    }
    // User and system time, in hundredths of a second.
    let cpu: f64 = proc_file(&terminal, "stat")
        .split(' ')
        .skip(13)
        .take(2)
        .map(|field| field.parse::<f64>().unwrap())
        .sum();
    let report = sandbox.phasetop(&["report", "--json", "./run"]).json();
    let (minutes, bytes) = (
        report["wall_ns"].as_f64().unwrap() / 60e9,
        sandbox.path().join("run").metadata().unwrap().len(),
    );
    println!(
        "demo: {:.0} s, peak RSS {} MiB",
        minutes * 60.0,
        report["rss_peak_bytes"].as_u64().unwrap() >> 20
    );
    println!("demo: the viewer used {:.1}% of a core", cpu / start.elapsed().as_secs_f64());
    println!("demo: its recording takes {:.2} MB a minute", bytes as f64 / 1e6 / minutes);
}

pub fn keys(sandbox: &Sandbox) {
    let mut terminal =
        Run { workers: 256, ticks: 100, functions_a_tick: 40, names: 1_000_000, kept_spans: 8 }
            .open(sandbox);
    let keys = [
        "j", "j", "s", "w", "b", "b", "\r", "\x1b", "2", "\r", "j", "\x1b", "1", "/", "7", "7",
        "\x1b", "+", "o",
    ];
    let (median, longest) = answer_times(&mut terminal, keys.into_iter().map(String::from));
    println!(
        "256 workers, a million functions: a key takes {median} ms, at most {longest} ms; {} MiB",
        rss_mib(&terminal)
    );
}

pub fn seek(sandbox: &Sandbox) {
    let mut terminal =
        Run { workers: 4, ticks: TICKS_AN_HOUR, functions_a_tick: 1, names: 5000, kept_spans: 8 }
            .open(sandbox);
    let clicks = (1..=20).map(|step| click_on_seek_bar(step * 47 % 119));
    let (median, longest) = answer_times(&mut terminal, clicks);
    let megabytes = sandbox.path().join("run").metadata().unwrap().len() / 1_000_000;
    println!(
        "an hour, {megabytes} MB: a seek takes {median} ms, at most {longest} ms; {} MiB",
        rss_mib(&terminal)
    );
}

/// Ten million spans, none of them thinned by their source, on four workers and then on one.
pub fn timeline(sandbox: &Sandbox) {
    let (zoom_in, right) = (["+"; 12], "\x1b[C");
    let keys = [
        &["T"][..],
        &zoom_in,
        &[right, right, "j", ".", ".", ",", "\r", "0", "l", "j", "\r", "-", "-", "0"],
    ]
    .concat();
    for (workers, ticks) in [(4, 1250), (1, 5000)] {
        let run =
            Run { workers, ticks, functions_a_tick: 1000, names: 200, kept_spans: usize::MAX };
        let mut terminal = run.open(sandbox);
        let (median, longest) = answer_times(&mut terminal, keys.iter().map(|&key| key.into()));
        println!(
            "ten million spans on {workers} worker(s): a key in the timeline takes {median} ms, at most {longest} ms; {} MiB",
            rss_mib(&terminal)
        );
    }
}

pub fn day(sandbox: &Sandbox) {
    Ran::of(sandbox.command("mkfifo").arg("pipe")).expect_status(0);
    let terminal = open(sandbox, &["./pipe"]);
    let run = Run {
        workers: 4,
        ticks: 24 * TICKS_AN_HOUR,
        functions_a_tick: 1,
        names: 50_000,
        kept_spans: 8,
    };
    run.write(File::create(sandbox.path().join("pipe")).unwrap(), |ticks| {
        if [1, 3, 6, 12, 24].map(|hours| hours * TICKS_AN_HOUR).contains(&ticks) {
            println!("a simulated day, hour {}: {} MiB", ticks / TICKS_AN_HOUR, rss_mib(&terminal));
        }
    });
}
