//! Builds that have no probe: their jobs, their critical paths and their forecasts.
#![cfg(target_os = "linux")]

mod accounting;
mod graphs;
mod jobs;
mod rows;
mod secrets;
mod tracing;

use phasetop_tests::{Sandbox, rows};
use serde_json::Value;

fn sandbox_with(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::default();
    for (name, text) in files {
        let path = sandbox.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    sandbox
}

/// `phasetop report --json --top 0 WORDS`, which must end with this status.
#[track_caller]
fn report(sandbox: &Sandbox, words: &[&str], status: i32) -> Value {
    sandbox
        .phasetop(&[&["report", "--json", "--top", "0"], words].concat())
        .expect_status(status)
        .json()
}

fn names(list: &Value) -> Vec<&str> {
    rows(list).iter().map(|row| row["name"].as_str().unwrap()).collect()
}

fn sorted_names(list: &Value) -> Vec<&str> {
    let mut names = names(list);
    names.sort_unstable();
    names
}
