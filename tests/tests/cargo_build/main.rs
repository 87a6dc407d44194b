//! `phasetop cargo` on small real workspaces.
#![cfg(unix)]

mod every_job;
#[cfg(target_os = "linux")]
mod graph;
mod project;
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
    assert_eq!(named(&report["phases"], "type_check_crate")["count"], 2);
    assert_eq!(named(&report["phases"], "type_check_crate")["quality"], "estimated");
    assert!(number(&report["rss_peak_bytes"]) > 30 << 20);

    let sum = |list: &Value| rows(list).iter().map(|row| number(&row["self_ns"])).sum::<u64>();
    let binary = named(&report["functions"], "app (bin)");
    assert_eq!(sum(&binary["paths"]), number(&binary["self_ns"]));
    assert!(binary["paths"].to_string().contains(r#""link_binary","run_linker"]"#));
    assert!(sum(&report["functions"]) <= number(&report["wall_ns"]));

    let plain = project.cargo(&["build"]).expect_status(0).stderr;
    assert!(!plain.contains("Compiling") && !plain.contains("time:"), "{plain}");
    assert!(project.report("build").json()["warnings"].to_string().contains("compiled nothing"));
}

#[test]
fn a_failure_is_the_same_as_without_us() {
    for main in [
        "fn main() { let _: u8 = \"one\"; }",
        "fn main() {",
        "#![feature(never_type)]\nfn main() {}",
        "#![cfg_attr(all(), feature(never_type))]\nfn main() {}",
        "#![allow(stable_features)] #![feature(let_else)]\nfn main() {}",
    ] {
        let project = Project::new(main);
        let (watched, plain) = (project.report("check"), project.cargo(&["check"]));
        assert_eq!(watched.status, plain.status);
        assert_eq!(
            watched.stderr.split_once("error").map(|cut| cut.1),
            plain.stderr.split_once("error").map(|cut| cut.1)
        );
    }
    let project = Project::new("fn main() {}");
    let plain = project.cargo(&["rustc", "--", "-Zshare-generics"]);
    assert_eq!(project.report("rustc -- -Zshare-generics").status, plain.status);
}

#[test]
fn a_feature_attribute_in_a_comment_does_not_stop_the_timers() {
    let project = Project::new("/*\n#![feature(never_type)]\n*/ fn main() {}");
    let report = project.report("check").expect_status(0).json();
    assert_eq!(named(&report["phases"], "type_check_crate")["count"], 1);
}

#[test]
fn the_user_s_wrapper_gets_every_call_and_only_compilations_are_changed() {
    let project = Project::new("fn main() {}");
    project.wrap("echo \"[$RUSTC_BOOTSTRAP] $*\" >> \"$(dirname \"$0\")/calls\"; exec \"$@\"");
    let probe = r#"fn main() {
        let var = |name| std::env::var(name).unwrap();
        let mut probe = std::process::Command::new(var("RUSTC_WRAPPER"));
        probe.args([&var("RUSTC"), "--crate-name=probe", "--emit=dep-info,metadata", "--out-dir", &var("OUT_DIR")]);
        assert!(probe.arg("src/main.rs").status().unwrap().success());
    }"#;
    project.write("build.rs", probe);
    let report = project.report("check").expect_status(0).json();
    named(&report["functions"], "app (build script)");
    assert!(!names(&report["functions"]).contains(&"probe"));
    let calls = project.read("calls");
    let call = |part| calls.lines().find(|line| line.contains(part)).unwrap();
    for untouched in [call("-vV"), call("--print"), call("=probe")] {
        assert!(untouched.starts_with("[] ") && !untouched.contains("-Z"), "{untouched}");
    }
    assert!(call("--crate-name app").contains("-Ztime-passes"));
}

#[test]
fn timers_from_a_cache_are_not_taken_for_this_build_s() {
    let project = Project::new("fn main() {}");
    let line = r#"time: {"pass":"type_check_crate","time":900.0,"rss_start":null,"rss_end":null}"#;
    project.wrap(&format!(
        "case \"$*\" in *-Ztime*) echo '{line}' >&2; exec \"$@\" 2>/dev/null; esac; exec \"$@\""
    ));
    let report = project.report("check").expect_status(0).json();
    assert_eq!((names(&report["functions"]), &report["phases"]), (vec!["app"], &json!([])));
    assert!(report["warnings"].to_string().contains("from a cache"));
}

#[test]
fn a_compiler_s_death_by_a_signal_reaches_cargo() {
    let project = Project::new("fn main() {}");
    project.wrap("case \"$*\" in *-Ztime*) kill -KILL $$; esac; exec \"$@\"");
    assert!(project.report("check").expect_status(101).stderr.contains("SIGKILL"));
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
