//! `phasetop cargo` on small real workspaces.
#![cfg(unix)]

#[cfg(target_os = "linux")]
mod causes;
mod every_job;
#[cfg(target_os = "linux")]
mod graph;
mod own_folder;
mod passes;
#[cfg(target_os = "linux")]
mod phases;
#[cfg(target_os = "linux")]
mod progress;
mod project;
mod ranges;
mod same_build;

use phasetop_tests::{Terminal, named, number, phasetop_binary, rows};
use project::{Project, names};
use serde_json::{Value, json};

#[test]
fn crates_are_functions_and_the_build_stays_fresh() {
    let project = Project::new("fn main() { let unused = app::one(); }");
    project.write("src/lib.rs", "pub fn one() -> u8 { 1 }");
    let ran = project.report("build").expect_status(0);
    assert!(ran.stderr.contains("unused variable") && !ran.stderr.contains("time:"), "{ran:#?}");
    let report = ran.json();
    assert_eq!(
        (names(&report["functions"]), names(&report["workers"])),
        (vec!["app", "app (bin)"], vec!["job-1"])
    );
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
    assert_eq!(named(&report["phases"], "front end")["count"], 2);
    assert_eq!(named(&report["phases"], "front end")["quality"], "estimated");
    assert!(number(&report["rss_peak_bytes"]) > 30 << 20);

    let sum = |list: &Value| rows(list).iter().map(|row| number(&row["self_ns"])).sum::<u64>();
    let binary = named(&report["functions"], "app (bin)");
    assert_eq!(sum(&binary["paths"]), number(&binary["self_ns"]));
    assert!(sum(&report["functions"]) <= number(&report["wall_ns"]));

    let plain = project.cargo(&["build"]).expect_status(0).stderr;
    assert!(!plain.contains("Compiling") && !plain.contains("time:"), "{plain}");
    assert!(project.report("build").json()["warnings"].to_string().contains("compiled nothing"));
}

#[test]
fn a_running_job_is_on_the_screen() {
    let project = Project::new("fn main() {}");
    let wait = "while !std::path::Path::new(\"seen\").exists() { std::thread::sleep(std::time::Duration::from_millis(20)) }";
    project.write("build.rs", &format!("fn main() {{ {wait} }}"));
    let mut terminal =
        Terminal::open(&project.command(&phasetop_binary(), &["cargo", "check"]), 140, 40);
    terminal.wait_for(&["job-1", "app (build script, run)"]);
    project.write("seen", "");
    terminal.wait_for(&["finished"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn a_build_that_fails_before_any_crate_is_not_told_to_clean() {
    let project = Project::new("fn main() {}");
    project.write("Cargo.toml", "not a manifest");
    assert_eq!(project.report("build").expect_status(101).json()["warnings"], json!([]));
}
