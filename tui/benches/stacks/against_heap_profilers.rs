//! What it costs to learn which code made a command's peak of memory, with phasetop, massif and
//! heaptrack, and which code each of them names first.
//!
//! The cost is the CPU time of the command with its tool, against that of the command alone. phasetop
//! works in a process of its own, so for it the command's own time is given too.

use std::process::{Command, Stdio};

use serde_json::Value;

const ROUNDS: usize = 11;
/// The other tools cost so much more that noise matters less to them.
const FEW_ROUNDS: usize = 3;

/// Runs the words, and gives the CPU seconds of all that they start.
fn cpu_seconds(words: &[&str]) -> f64 {
    let script = r#"TIMEFORMAT='%3U %3S'; { time "$@" >/dev/null 2>&1; } 2>&1"#;
    sum_of_numbers(&output(&[&["bash", "-c", script, "bash"], words].concat()))
}

fn sum_of_numbers(text: &str) -> f64 {
    text.split_whitespace().map(|word| word.parse::<f64>().unwrap()).sum()
}

fn output(words: &[&str]) -> String {
    let output = Command::new(words[0]).args(&words[1..]).stderr(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{words:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn compare(command: &[String]) {
    let command = Vec::from_iter(command.iter().map(String::as_str));
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let [recording, own_time, massif, heaptrack] = ["run", "time", "massif", "heap"].map(path);
    let with = |tool: &[&str]| cpu_seconds(&[tool, &command[..]].concat());
    let phasetop = env!("CARGO_BIN_EXE_phasetop");

    let timer = format!(r#"TIMEFORMAT='%3U %3S'; {{ time "$@" 2>&1; }} 2>{own_time}"#);
    let recorder =
        [phasetop, "record", "--stacks", "-o", &recording, "--", "bash", "-c", &timer, "bash"];
    let (own, all): (Vec<f64>, Vec<f64>) = (0..ROUNDS)
        .map(|_| {
            let (alone, all) = (with(&[]), with(&recorder));
            (sum_of_numbers(&std::fs::read_to_string(&own_time).unwrap()) / alone, all / alone)
        })
        .unzip();
    let cost =
        |tool: &[&str], rounds| median((0..rounds).map(|_| with(tool) / with(&[])).collect());
    let by_heaptrack = cost(&["heaptrack", "-o", &heaptrack], FEW_ROUNDS);
    let massif_file = format!("--massif-out-file={massif}");
    let by_massif = cost(&["valgrind", "--tool=massif", &massif_file], 1);

    let report: Value =
        serde_json::from_str(&output(&[phasetop, "report", "--json", &recording])).unwrap();
    let top = &report["held_at_peak"][0];
    println!("CPU time against the command alone (target for the command under phasetop: 1.03)");
    println!("phasetop  {:6.3}, and {:.2} with the viewer's own", median(own), median(all));
    println!("  {} bytes: {} at {}:{}", top["bytes"], top["symbol"], top["file"], top["line"]);

    println!("heaptrack {by_heaptrack:6.3}");
    let mut files = folder.path().read_dir().unwrap().map(|file| file.unwrap().path());
    let data = files.find(|file| file.file_stem().is_some_and(|stem| stem == "heap")).unwrap();
    print_after(&output(&["heaptrack_print", data.to_str().unwrap()]), "PEAK MEMORY CONSUMERS", 12);

    println!("massif    {by_massif:6.3}");
    print_after(&std::fs::read_to_string(massif).unwrap(), "heap_tree=peak", 5);
}

/// Prints the first lines after a heading, in which a tool names its top site and that one's callers.
fn print_after(text: &str, heading: &str, count: usize) {
    for line in text.lines().skip_while(|line| !line.contains(heading)).skip(1).take(count) {
        println!("  {line}");
    }
}
