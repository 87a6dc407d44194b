//! Times each shape through each interface, beside a peer that does the same work, and prints Markdown.
//!
//! ```sh
//! cargo bench --manifest-path tests/peers/Cargo.toml --bench matrix
//! cargo bench --manifest-path tests/peers/Cargo.toml --bench matrix -- plain nested C++ watched 5
//! ```
//!
//! A word picks a shape, an interface or a mode. A number says of how many rounds the best counts.

mod programs;
mod shapes;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use phasetop_peers::meter::child::{Case, Viewer};
use phasetop_peers::meter::{self, Cpu};
use phasetop_peers::tracy_reader;
use programs::INTERFACES;
use shapes::SHAPES;

const MODES: [&str; 3] = ["unwatched", "recording", "watched"];

/// The peer's cost for a unit, and phasetop's in each mode.
struct Costs {
    peer: Cpu,
    own: Vec<Cpu>,
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let known = [&SHAPES[..], &INTERFACES.map(|(name, _)| name), &MODES].concat();
    let mut rounds = 1;
    for word in words.iter().filter(|word| !known.contains(&word.as_str())) {
        rounds =
            word.parse().unwrap_or_else(|_| panic!("{word} is no number, or one of {known:?}"));
    }
    let pick = |all: &[&'static str]| {
        let picked: Vec<_> =
            all.iter().copied().filter(|&name| words.contains(&name.into())).collect();
        if picked.is_empty() { all.to_vec() } else { picked }
    };
    let (shapes, modes) = (pick(&SHAPES), pick(&MODES));
    let interfaces = pick(&INTERFACES.map(|(name, _)| name));
    let viewer = modes.contains(&"watched").then(programs::viewer).unwrap_or_default();

    let mut columns = Vec::new();
    for (interface, passes) in INTERFACES.iter().filter(|(name, _)| interfaces.contains(name)) {
        let commands = programs::build(interface);
        let measure_shape = |shape: &&str| {
            eprintln!("{interface}: {shape}");
            let script = programs::scratch().join(shape);
            std::fs::write(&script, shapes::script(shape)).unwrap();
            let arguments = vec![script.into(), passes.to_string().into()];
            let [own, peer] = commands.clone().map(|start| [start, arguments.clone()].concat());
            // Taking turns, both meet the same quiet and noisy spells of the machine.
            let run_all = |_| {
                (run_peer(&peer), modes.iter().map(|mode| run_own(&own, mode, &viewer)).collect())
            };
            let (peer, own): (Vec<_>, Vec<Vec<_>>) = (0..rounds).map(run_all).unzip();
            let best_own = |mode| Cpu::best(own.iter().map(|round: &Vec<Cpu>| round[mode]));
            Costs { peer: Cpu::best(peer), own: (0..modes.len()).map(best_own).collect() }
        };
        columns.push(shapes.iter().map(measure_shape).collect::<Vec<_>>());
    }

    let print_table = |corner: &str, cell: &dyn Fn(&Costs) -> String| {
        println!("\n| {corner} | {} |", interfaces.join(" | "));
        println!("|---|{}", "---|".repeat(interfaces.len()));
        for (row, shape) in shapes.iter().enumerate() {
            let cells: Vec<_> = columns.iter().map(|column| cell(&column[row])).collect();
            println!("| {shape} | {} |", cells.join(" | "));
        }
    };
    println!("Two raw reads of the clock take {:.0} ns.", meter::floor());
    print_table("the peer, ns", &|Costs { peer, .. }| {
        format!("{:.0} / {:.0}", peer.thread, peer.process)
    });
    for (at, mode) in modes.iter().enumerate() {
        print_table(mode, &|Costs { peer, own }| {
            let (thread, process) = (own[at].thread / peer.thread, own[at].process / peer.process);
            format!("{} / {}", bold_if_over(thread, 1.0), bold_if_over(process, 0.5))
        });
    }
}

fn bold_if_over(ratio: f64, target: f64) -> String {
    if ratio > target { format!("**{ratio:.2}**") } else { format!("{ratio:.2}") }
}

fn command_of(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn cost_of(mut case: Case) -> Cpu {
    let [thread, process] = case.figures();
    Cpu { thread, process }
}

fn run_peer(words: &[OsString]) -> Cpu {
    let is_tracy = !words.contains(&"viztracer".into());
    cost_of(match is_tracy {
        true => tracy_reader::start(&mut command_of(words), Viewer::Reading),
        false => Case::start(&mut command_of(words), Viewer::None),
    })
}

fn run_own(words: &[OsString], mode: &str, viewer: &Path) -> Cpu {
    let mut command = command_of(words);
    if mode == "recording" {
        command.env("PHASETOP_RECORD", "run.ptop");
    } else if mode == "watched" {
        // `report` passes the command's output on to its own standard error.
        command = Command::new("sh");
        command.args(["-c", r#"exec "$0" report -- "$@" 2>&1 >/dev/null"#]).arg(viewer).args(words);
    }
    cost_of(Case::start(&mut command, Viewer::None))
}
