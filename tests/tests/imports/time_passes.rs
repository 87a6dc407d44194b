//! Logs of `rustc -Ztime-passes`, from files and from a live pipe.

use std::fs;

use phasetop_tests::{Ran, Sandbox, Terminal, named, phasetop_binary, rows};
use serde_json::{Value, json};

fn log(name: &str) -> String {
    fs::read_to_string(format!("{}/fixtures/traces/{name}.txt", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn report(text: &str) -> Value {
    let sandbox = Sandbox::default();
    fs::write(sandbox.path().join("build.log"), text).unwrap();
    sandbox.phasetop(&["report", "--json", "./build.log"]).expect_status(0).json()
}

fn times(report: &Value, name: &str) -> Value {
    let phase = named(&report["phases"], name);
    json!([phase["count"], phase["total_ns"], phase["self_ns"]])
}

#[test]
fn an_old_log_gives_paths_and_workers() {
    let report = report(&log("1.19.time-passes"));
    assert_eq!(times(&report, "codegen passes"), json!([3, 47_000_000, null]));
    assert!(
        rows(&report["paths"])
            .iter()
            .any(|row| row["path"] == json!(["LLVM passes", "codegen passes"]))
    );
    let workers: Vec<&Value> =
        rows(&report["workers"]).iter().map(|worker| &worker["name"]).collect();
    assert_eq!(workers, ["rustc", "worker-0", "worker-1"]);
    assert_eq!(
        (&report["wall_ns"], &report["workers"][0]["busy_ns"]),
        (&Value::Null, &Value::Null)
    );
    assert_eq!(report["rss_peak_bytes"], 115_000_000);
}

#[test]
fn total_is_the_length_of_one_compiler_s_run_and_no_phase() {
    let one = report(&log("demo.time-passes-json"));
    assert_eq!(one["wall_ns"], 3_049_919_881_u64);
    assert_eq!(times(&one, "parse_crate"), json!([1, 6_254_882, null]));
    assert!(rows(&one["phases"]).iter().all(|phase| phase["name"] != "total"));
    let three = report(&log("cargo-ws.time-passes"));
    assert_eq!((&three["wall_ns"], &three["warnings"]), (&Value::Null, &json!([])));
    assert_eq!(times(&three, "parse_crate"), json!([3, 12_000_000, null]));
}

#[test]
fn a_log_as_people_save_it_gives_the_same_report() {
    for text in [log("1.19.time-passes"), log("broken.time-passes"), log("demo.time-passes-json")] {
        let each_line = |before: &str, after: &str| -> String {
            text.lines().map(|line| format!("{before}{line}{after}\n")).collect()
        };
        let clean = report(&text);
        for saved in [
            format!("\u{feff}{}", each_line("", "\r")),
            each_line("2024-05-01T12:00:01.1234567Z ", ""),
            each_line("[12:00:01] ", " "),
            each_line("\x1b[32m", "\x1b[0m"),
            each_line("  Building [=>  ] 1/9\r\x1b[K", ""),
            text.replace('\t', "    "),
            text.replace(' ', "\u{a0}"),
            format!("{{\"reason\":\"compiler-artifact\"}}\nBuild time: 9.000 s\n{text}"),
        ] {
            assert_eq!(report(&saved), clean, "{saved}");
        }
    }
}

#[test]
fn torn_lines_are_counted_and_make_no_phases() {
    let torn = report(&log("shared-pipe-torn.time-passes"));
    assert!(torn["warnings"][0].as_str().unwrap().contains("torn lines skipped, from line 2 on"));
    let whole = log("demo.time-passes-json") + &log("cargo-ws.time-passes");
    for phase in rows(&torn["phases"]) {
        let name = phase["name"].as_str().unwrap();
        assert!(
            whole.contains(&format!("\"{name}\"")) || whole.contains(&format!("\t{name}\n")),
            "{name}"
        );
    }
}

#[test]
fn a_pipe_gives_what_a_file_gives() {
    let (sandbox, text) = (Sandbox::default(), log("1.19.time-passes"));
    fs::write(sandbox.path().join("log"), &text).unwrap();
    let piped = Ran::of(sandbox.command("sh").args([
        "-c",
        "cat log | \"$0\" report --json -",
        &phasetop_binary(),
    ]));
    assert_eq!(piped.expect_status(0).json()["paths"], report(&text)["paths"]);
}

#[test]
fn a_pipe_is_shown_before_it_ends() {
    let sandbox = Sandbox::default();
    let writer =
        "echo 'time: 1.250; rss: 36MB  early_pass'; until [ -e seen ]; do sleep 0.02; done";
    let mut shell = sandbox.command("sh");
    shell.args(["-c", &format!("({writer}) | \"$0\" -"), &phasetop_binary()]);
    let mut terminal = Terminal::open(&shell, 100, 30);
    terminal.wait_for(&["live", "early_pass"]);
    fs::write(sandbox.path().join("seen"), "").unwrap();
    terminal.wait_for(&["finished"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}
