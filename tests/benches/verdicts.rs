//! How often `phasetop diff` raises a false alarm, and how often it catches a planted rise.
//!
//! A hundred comparisons of ten fresh pairs would take hours. So `diff --runs` makes a pool of real
//! pairs once, and each comparison gives `diff` ten of them, drawn without replacement. The
//! comparisons share runs, and so say less than a hundred separate ones would.
//!
//! An argument picks the cases whose titles contain it, such as `dozen` or `alone`.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use phasetop_tests::{Sandbox, example, named, rows};
use serde_json::Value;

const POOL_PAIRS: usize = 30;
const PAIRS: usize = 10;
const COMPARISONS: usize = 100;
const THRESHOLD_PERCENT: f64 = 10.0;
/// The busy loop ends by itself after this long, whatever else happens.
const LONGEST_BUSY_LOOP: Duration = Duration::from_secs(300);

struct Workload {
    name: &'static str,
    command: String,
    /// What is added to the command to make one phase 50% longer.
    planting: &'static str,
    planted_phase: &'static str,
}

fn workloads() -> [Workload; 2] {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join(match cfg!(debug_assertions) {
        true => "../tui/src/view",
        false => "../tui",
    });
    [
        Workload {
            name: "source tree",
            command: format!("'{}' '{}'", example("source_tree"), sources.display()),
            planting: "--slower",
            planted_phase: "FindRepeats",
        },
        Workload {
            name: "dozen phases",
            command: format!("'{}' 12", example("dozen_phases")),
            planting: "Inline 50",
            planted_phase: "Inline",
        },
    ]
}

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!(
        "Of {COMPARISONS} comparisons of {PAIRS} pairs, with --fail-over {THRESHOLD_PERCENT}:"
    );
    println!("{:38} measure  false alarms  one pair  planted  caught  9 in 10", "");
    for workload in workloads() {
        for (company, is_busy) in [("alone", false), ("beside a busy loop", true)] {
            let title = format!("{}, {company}", workload.name);
            if title.contains(&wanted) {
                let sandbox = Sandbox::default();
                beside_busy_loop(is_busy, || fill_pools(&sandbox, &workload));
                for measure in ["time,rss", "cpu"] {
                    println!("{title:38} {measure:8} {}", figures(&sandbox, &workload, measure));
                }
            }
        }
    }
}

fn beside_busy_loop(is_busy: bool, work: impl FnOnce()) {
    let (is_done, start) = (AtomicBool::new(!is_busy), Instant::now());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) && start.elapsed() < LONGEST_BUSY_LOOP {
                std::hint::spin_loop();
            }
        });
        work();
        is_done.store(true, Relaxed);
    });
    assert!(!is_busy || start.elapsed() < LONGEST_BUSY_LOOP, "the runs outlasted the busy loop");
}

fn fill_pools(sandbox: &Sandbox, workload: &Workload) {
    let (old, pairs) = (&workload.command, POOL_PAIRS.to_string());
    for (pool, new) in [("unchanged", old), ("planted", &format!("{old} {}", workload.planting))] {
        let args = ["diff", "--runs", &pairs, "--old", old, "--new", new, "--save", pool];
        sandbox.phasetop(&args).expect_status(0);
    }
}

/// Compares the pairs of a pool that have these numbers.
fn compare(sandbox: &Sandbox, pool: &str, pairs: &[usize], measure: &str) -> Value {
    let mut line = format!("diff --json --fail-over {THRESHOLD_PERCENT} --measure {measure}");
    for side in ["old", "new"] {
        line += &format!(" --{side}");
        line.extend(pairs.iter().map(|pair| format!(" {pool}/{side}/{pair:02}.ptop")));
    }
    sandbox.phasetop(&Vec::from_iter(line.split(' '))).json()
}

fn figures(sandbox: &Sandbox, workload: &Workload, measure: &str) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draw = |pool| -> Vec<Value> {
        let mut pairs = || rng.choose_multiple(1..=POOL_PAIRS, PAIRS);
        (0..COMPARISONS).map(|_| compare(sandbox, pool, &pairs(), measure)).collect()
    };
    let (unchanged, planted) = (draw("unchanged"), draw("planted"));
    let has_failed = |diff: &Value| diff["passed"] == false;
    let false_alarms = unchanged.iter().filter(|diff| has_failed(diff)).count();
    let single_pairs = (1..=POOL_PAIRS).map(|pair| compare(sandbox, "unchanged", &[pair], measure));
    let one_pair_alarms = 100 * single_pairs.filter(has_failed).count() / POOL_PAIRS;
    let is_named_alone = |diff: &&Value| matches!(rows(&diff["failures"]), [only] if only["name"] == workload.planted_phase);
    let caught = planted.iter().filter(is_named_alone).count();
    let whole_pool = compare(sandbox, "planted", &Vec::from_iter(1..=POOL_PAIRS), measure);
    let rise = named(&whole_pool["phases"], workload.planted_phase)["percent"].as_f64().unwrap();
    let smallest = smallest_rise_caught(&unchanged, workload.planted_phase);
    format!("{false_alarms:12} {one_pair_alarms:9} {rise:+7.0}% {caught:7} {smallest:+7.0}%")
}

/// The rise, in percent, that nine in ten of these comparisons would have caught in this phase.
///
/// A rise multiplies the interval's bounds by the same factor. So each unchanged comparison tells
/// which rise would just have lifted its lower bound over the threshold.
fn smallest_rise_caught(unchanged: &[Value], phase: &str) -> f64 {
    let needed = |diff: &Value| {
        let low = named(&diff["phases"], phase)["interval"][0].as_f64().unwrap();
        100.0 * ((100.0 + THRESHOLD_PERCENT) / (100.0 + low) - 1.0)
    };
    let mut rises: Vec<f64> = unchanged.iter().map(needed).collect();
    rises.sort_by(f64::total_cmp);
    rises[rises.len() * 9 / 10 - 1]
}
