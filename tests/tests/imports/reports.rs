//! Runs `phasetop report --json` on a fixture or a text, and picks figures out of the result.

use std::fs;

use phasetop_tests::{Ran, Sandbox, named, number, rows};
use serde_json::{Value, json};

pub fn fixture(name: &str) -> String {
    format!("{}/fixtures/traces/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn report(sandbox: &Sandbox, path: &str) -> Ran {
    sandbox.phasetop(&["report", "--json", "--top", "0", path])
}

pub fn of_fixture(name: &str) -> Value {
    report(&Sandbox::default(), &fixture(name)).expect_status(0).json()
}

pub fn run_on(bytes: impl AsRef<[u8]>) -> Ran {
    run_with(bytes, &[])
}

pub fn run_with(bytes: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let sandbox = Sandbox::default();
    fs::write(sandbox.path().join("t.json"), bytes).unwrap();
    sandbox.phasetop(&[&["report", "--json", "--top", "0", "./t.json"], flags].concat())
}

pub fn of_text(bytes: impl AsRef<[u8]>) -> Value {
    run_on(bytes).expect_status(0).json()
}

/// From `X name 0 10` (a start and a duration), `B name 0` and `E name 10`, set apart by commas.
pub fn of_events(events: &str) -> Value {
    let events = events.split(", ").map(|event| {
        let words: Vec<&str> = event.split(' ').collect();
        let time = |at: usize| words.get(at).map(|word| word.parse::<f64>().unwrap());
        json!({"ph": words[0], "name": words[1], "ts": time(2), "dur": time(3)})
    });
    of_text(Value::from_iter(events).to_string())
}

/// Count, total and self, in microseconds.
pub fn times(list: &Value, name: &str) -> [u64; 3] {
    let row = named(list, name);
    [number(&row["count"]), number(&row["total_ns"]) / 1000, number(&row["self_ns"]) / 1000]
}

pub fn warnings(report: &Value) -> String {
    report["warnings"].to_string()
}

/// The names in a list of phases, functions or workers, in its order.
pub fn names(list: &Value) -> Vec<&str> {
    rows(list).iter().map(|row| row["name"].as_str().unwrap()).collect()
}

/// An `X` event on thread 1.
pub fn span(name: &str, cat: &str, start: u64, length: u64, args: Value) -> Value {
    json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "cat": cat, "ts": start, "dur": length, "args": args})
}
