//! Prints what an empty span costs in each profiler, as a multiple of two raw reads of the clock.
//!
//! ```sh
//! cargo bench --manifest-path tests/peers/Cargo.toml --bench compare
//! ```

use std::path::Path;
use std::process::Command;

use phasetop_peers::meter::child::{Case, Viewer};
use phasetop_peers::meter::{self, Cpu};
use phasetop_peers::{build_examples, tracy_reader};

const ROUNDS: usize = 7;

/// A row's name, its program, and whether something reads and discards its stream.
const ROWS: [(&str, &str, Viewer); 8] = [
    ("phasetop, with a reader", "phasetop", Viewer::Reading),
    ("phasetop, unwatched", "phasetop", Viewer::None),
    ("Tracy, with a reader", "tracy", Viewer::Reading),
    ("Tracy, unwatched", "tracy", Viewer::None),
    ("puffin", "puffin", Viewer::None),
    ("measureme", "measureme", Viewer::None),
    ("fastrace", "fastrace", Viewer::None),
    ("hotpath", "hotpath", Viewer::None),
];

fn main() {
    let programs = build_examples();
    // Taking turns, all rows meet the same quiet and noisy spells of the machine.
    let run_all = || ROWS.map(|(_, program, viewer)| run(&programs.join(program), viewer));
    let (floors, all): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (meter::floor(), run_all())).unzip();
    let floor = floors.into_iter().fold(f64::NAN, f64::min);
    println!("The floor, two raw reads of the clock, is {floor:.1} ns.\n");
    println!("| | calling thread | process CPU | peak RSS |\n|---|---|---|---|");
    for (row, (name, ..)) in ROWS.iter().enumerate() {
        let rounds = all.iter().map(|round| round[row]);
        let cpu = Cpu::best(rounds.clone().map(|[thread, process, _]| Cpu { thread, process }));
        let rss = rounds.map(|[.., rss]| rss).fold(f64::NAN, f64::min);
        let (thread, process) = (cpu.thread / floor, cpu.process / floor);
        println!("| {name} | {thread:.2}× | {process:.2}× | {rss:.0} MiB |");
    }
}

fn run(program: &Path, viewer: Viewer) -> [f64; 3] {
    let mut command = Command::new(program);
    command.env("HOTPATH_METRICS_SERVER_OFF", "1");
    let start = if program.ends_with("tracy") { tracy_reader::start } else { Case::start };
    start(&mut command, viewer).figures()
}
