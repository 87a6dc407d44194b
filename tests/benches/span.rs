//! What each kind of call costs alone, as a multiple of two raw reads of the clock. The matrix in
//! `tests/peers` times them together.
//!
//! ```sh
//! cargo bench -p phasetop-tests --bench span [-- PART_OF_A_NAME]
//! ```

mod meter;

use std::fmt::Write;
use std::hint::black_box;

use meter::Cpu;
use meter::child::{self, Case, Viewer};
use phasetop_probe as probe;

const SPANS: usize = 2_000_000;
/// Each case runs in so many processes, and each of those times so many rounds.
const PASSES: usize = 5;
const ROUNDS: usize = 4;
const NAME_BYTES: usize = 40;

/// A case, its viewer, and its targets for the calling thread and for the process.
const CASES: [(&str, Viewer, Option<f64>, Option<f64>); 18] = [
    ("phase!", Viewer::None, Some(1.1), Some(1.5)),
    ("phase!", Viewer::Reading, Some(1.1), Some(1.5)),
    ("phase!, nested", Viewer::None, Some(1.265), Some(1.725)),
    ("next_phase!", Viewer::None, Some(1.0), None),
    ("next_phase!", Viewer::Reading, Some(1.0), None),
    ("phase_named", Viewer::None, None, None),
    ("function, one name", Viewer::None, None, None),
    ("function, new names", Viewer::None, None, Some(4.0)),
    ("function, new names", Viewer::Reading, None, Some(4.0)),
    ("Counter::add", Viewer::None, None, None),
    ("Gauge::set", Viewer::None, None, None),
    ("Gauge::add", Viewer::None, None, None),
    ("std's Mutex", Viewer::None, None, None),
    ("sync::Mutex", Viewer::None, None, None),
    ("phase!, before init", Viewer::None, Some(0.05), Some(0.05)),
    ("function, before init", Viewer::None, Some(0.05), Some(0.05)),
    ("phase!, PHASETOP=off", Viewer::None, Some(0.05), Some(0.05)),
    ("function, PHASETOP=off", Viewer::None, Some(0.05), Some(0.05)),
];

fn main() {
    if let Some(case) = child::own_case() {
        return measure(&case);
    }
    let chosen: Vec<_> = CASES.into_iter().filter(|(name, ..)| child::is_chosen(name)).collect();
    if !chosen.is_empty() {
        let cases: Vec<_> = chosen.iter().map(|&(name, viewer, ..)| (name, viewer)).collect();
        let (floor, costs) = run_in_turns(&cases);
        println!(
            "{:45} {:18} process CPU",
            format!("× the floor of {floor:.1} ns"),
            "calling thread"
        );
        for ((name, viewer, most_thread, most_process), cpu) in chosen.into_iter().zip(costs) {
            let name = format!("{name}{}", if viewer == Viewer::None { "" } else { ", watched" });
            let thread = meter::against(cpu.thread / floor, most_thread);
            let process = meter::against(cpu.process / floor, most_process);
            println!("{name:45} {thread:18} {process}");
        }
    }
    if child::is_chosen("a lock and a gauge") {
        let names = ["std's Mutex", "sync::Mutex", "Counter::add", "Gauge::set", "Gauge::add"];
        let [plain, named, counter, set, add] = run_unwatched(names).map(|cpu| cpu.thread);
        let (more, times) = (meter::against(named - plain, Some(15.0)), named / plain);
        println!("sync::Mutex against std's: {more} ns more, which is {times:.2} times");
        let [set, add] = [set, add].map(|gauge| meter::against(gauge / counter, Some(2.0)));
        println!("a gauge against a counter: set {set}, add {add}");
    }
    if child::is_chosen("a size") {
        let [counter, size] = run_unwatched(["Counter::add", "size"]).map(|cpu| cpu.thread);
        println!("a size against a counter: {}", meter::against(size / counter, Some(1.0)));
    }
    for name in ["phase!", "function, new names"] {
        if child::is_chosen(&format!("{name}, 16 threads")) {
            let [one, many] = run_unwatched([name, &format!("{name}, 16 threads")]);
            let rise = meter::against(many.process / one.process, Some(1.2));
            println!("{name}: process CPU a span, 16 threads over 1: {rise}");
        }
    }
}

/// The lowest floor of all, and each case's best round. Taking turns, all cases meet the same quiet
/// and noisy spells of the machine. A floor from a noisy spell would make a case look too cheap.
fn run_in_turns(cases: &[(&str, Viewer)]) -> (f64, Vec<Cpu>) {
    let (mut floor, mut passes) = (f64::INFINITY, vec![Vec::new(); cases.len()]);
    for _ in 0..PASSES {
        for (&(name, viewer), passes) in cases.iter().zip(&mut passes) {
            let [own_floor, thread, process] = run(name, viewer);
            floor = floor.min(own_floor);
            passes.push(Cpu { thread, process });
        }
    }
    (floor, passes.into_iter().map(Cpu::best).collect())
}

fn run_unwatched<const N: usize>(names: [&str; N]) -> [Cpu; N] {
    let (_, costs) = run_in_turns(&names.map(|name| (name, Viewer::None)));
    std::array::from_fn(|at| costs[at])
}

fn run(name: &str, viewer: Viewer) -> [f64; 3] {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let switch = if name.ends_with("PHASETOP=off") { "off" } else { "on" };
    Case::start(command.args(["--case", name]).env("PHASETOP", switch), viewer).figures()
}

fn measure(case: &str) {
    let _probe = (!case.ends_with("before init")).then(probe::init);
    let (kind, threads) = case.strip_suffix(", 16 threads").map_or((case, 1), |kind| (kind, 16));
    let mut names = String::new();
    let best = Cpu::best((0..ROUNDS).map(|round| {
        if kind.ends_with("new names") {
            names.clear();
            for number in round * SPANS..(round + 1) * SPANS {
                write!(names, "compiler::backend::lowering::f{number:010}").unwrap();
            }
        }
        Cpu::per_span(SPANS, || match threads {
            1 => spans(kind, SPANS, &names),
            _ => std::thread::scope(|scope| {
                let share = names.len() / threads;
                for names in (0..threads).map(|at| &names[at * share..][..share]) {
                    scope.spawn(move || spans(kind, SPANS / threads, names));
                }
            }),
        })
    }));
    child::answer(&[meter::floor(), best.thread, best.process]);
}

/// Opens and closes `count` spans. `names` has as many names, for the kinds that need them.
#[inline(never)]
fn spans(kind: &str, count: usize, names: &str) {
    let new_names = (0..count).map(|at| &names[at * NAME_BYTES..][..NAME_BYTES]);
    let name = black_box("compiler::backend::lowering::f0123456789");
    match kind {
        "phase!" | "phase!, before init" | "phase!, PHASETOP=off" => {
            (0..count).for_each(|_| drop(probe::phase!("Empty")));
        }
        "phase!, nested" => (0..count / 2).for_each(|_| {
            let _outer = probe::phase!("Outer");
            let _inner = probe::phase!("Inner");
        }),
        "next_phase!" => {
            let mut pass = probe::phase!("Emit");
            for _ in 0..count / 4 {
                probe::next_phase!(pass, "Parse");
                probe::next_phase!(pass, "Lower");
                probe::next_phase!(pass, "RegAlloc");
                probe::next_phase!(pass, "Emit");
            }
        }
        "phase_named" => {
            let name = black_box("RegAlloc");
            (0..count).for_each(|_| drop(probe::phase_named(name)));
        }
        "function, one name" | "function, before init" | "function, PHASETOP=off" => {
            (0..count).for_each(|_| drop(probe::function(name)));
        }
        "function, new names" => new_names.for_each(|name| drop(probe::function(name))),
        "size" => {
            let _function = probe::function("sized");
            (0..count).for_each(probe::size);
        }
        "Counter::add" => {
            let counter = probe::counter("Steps");
            (0..count).for_each(|_| counter.add(1));
        }
        "Gauge::set" => {
            let gauge = probe::gauge("Depth");
            (0..count).for_each(|at| gauge.set(at % 64));
        }
        "Gauge::add" => {
            let gauge = probe::gauge("Depth");
            (0..count).for_each(|at| gauge.add(if at & 64 == 0 { 1 } else { -1 }));
        }
        "std's Mutex" => {
            let mutex = std::sync::Mutex::new(0);
            (0..count).for_each(|_| *black_box(&mutex).lock().unwrap() += 1);
        }
        "sync::Mutex" => {
            let mutex = probe::sync::Mutex::new("Table", 0);
            (0..count).for_each(|_| *black_box(&mutex).lock().unwrap() += 1);
        }
        other => panic!("no case is named {other}"),
    }
}
