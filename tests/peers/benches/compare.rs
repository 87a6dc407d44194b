//! Runs each profiler's program in turn, and prints its cost as a multiple of two raw clock reads.
//!
//! ```sh
//! cargo bench --manifest-path tests/peers/Cargo.toml --bench compare
//! ```

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use phasetop_peers::FUNCTIONS_FLAG;
use phasetop_peers::meter::child::{Case, Viewer};
use phasetop_peers::meter::{self, Cpu};

const ROUNDS: usize = 7;
const TRACY: &str = "tracy";
const TRACY_PROTOCOL: u32 = 83;

/// A row's name, its program, and whether something reads and discards its stream.
const ROWS: [(&str, &str, Viewer); 8] = [
    ("phasetop, with a reader", "phasetop", Viewer::Reading),
    ("phasetop, unwatched", "phasetop", Viewer::None),
    ("Tracy, with a reader", TRACY, Viewer::Reading),
    ("Tracy, unwatched", TRACY, Viewer::None),
    ("puffin", "puffin", Viewer::None),
    ("measureme", "measureme", Viewer::None),
    ("fastrace", "fastrace", Viewer::None),
    ("hotpath", "hotpath", Viewer::None),
];

fn main() {
    build_programs();
    compare("A function with a new name and four phases", &ROWS[..4], Some(FUNCTIONS_FLAG));
    compare("An empty span", &ROWS, None);
}

fn compare(title: &str, rows: &[(&str, &str, Viewer)], flag: Option<&str>) {
    if !meter::child::is_chosen(title) {
        return;
    }
    // Taking turns, all rows meet the same quiet and noisy spells of the machine.
    let run_all = || rows.iter().map(|&(_, program, viewer)| run(program, flag, viewer)).collect();
    let round = |_| (meter::floor(), run_all());
    let (floors, all): (Vec<f64>, Vec<Vec<_>>) = (0..ROUNDS).map(round).unzip();
    let floor = floors.into_iter().fold(f64::NAN, f64::min);
    println!("{title}. The floor, two raw clock reads: {floor:.1} ns");
    println!(
        "{:24} {:>18} {:>18} {:>18} {:>12}",
        "", "calling thread", "process CPU", "wall time", "peak RSS"
    );
    for (row, (name, ..)) in rows.iter().enumerate() {
        let rounds: Vec<[f64; 4]> = all.iter().map(|round| round[row]).collect();
        let cpu = Cpu::best(rounds.iter().map(|&[thread, process, ..]| Cpu { thread, process }));
        let least = |at: usize| rounds.iter().map(|round| round[at]).fold(f64::NAN, f64::min);
        let (wall, rss) = (least(2), least(3));
        let cell = |ns: f64| format!("{ns:.1} ns {:5.2}×", ns / floor);
        let [thread, process, wall] = [cpu.thread, cpu.process, wall].map(cell);
        println!("{name:24} {thread:>18} {process:>18} {wall:>18} {rss:8.0} MiB");
    }
}

/// They are examples, since `cargo install --git` refuses a repository in which two packages have
/// binaries. And `cargo bench` builds no examples.
fn build_programs() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--examples"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    assert!(cargo.status().unwrap().success(), "the profilers' programs did not build");
}

fn run(program: &str, flag: Option<&str>, viewer: Viewer) -> [f64; 4] {
    let deps = std::env::current_exe().unwrap().parent().unwrap().to_owned();
    let mut command = Command::new(deps.with_file_name("examples").join(program));
    command.args(flag).env("HOTPATH_METRICS_SERVER_OFF", "1");
    if program != TRACY {
        return Case::start(&mut command, viewer).figures();
    }
    // A port that is free, so that the reader finds this Tracy and no other.
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    command.env("TRACY_PORT", address.port().to_string());
    command.args((viewer == Viewer::Reading).then_some("--wait-for-reader"));
    let mut case = Case::start(&mut command, Viewer::None);
    if viewer == Viewer::Reading {
        let mut stream = greet_tracy(address);
        std::thread::spawn(move || io::copy(&mut stream, &mut io::sink()));
    }
    case.figures()
}

fn greet_tracy(address: SocketAddr) -> TcpStream {
    const WELCOME: u8 = 1;
    let start = Instant::now();
    let mut stream = loop {
        std::thread::sleep(Duration::from_millis(50));
        match TcpStream::connect(address) {
            Ok(stream) => break stream,
            Err(error) => assert!(start.elapsed().as_secs() < 30, "no Tracy listens: {error}"),
        }
    };
    stream.write_all(&[&b"TracyPrf"[..], &TRACY_PROTOCOL.to_le_bytes()].concat()).unwrap();
    let mut status = [0];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(status, [WELCOME], "Tracy refused protocol {TRACY_PROTOCOL}");
    stream
}
