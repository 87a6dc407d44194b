//! `phasetop cargo` on a small real workspace.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use phasetop_tests::{Ran, Sandbox, Terminal, named, number, phasetop_binary, rows};
use serde_json::{Value, json};

struct Project(Sandbox);

impl Project {
    fn new(main: &str) -> Self {
        let project = Self(Sandbox::default());
        project.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[workspace]");
        project.write("src/main.rs", main);
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Makes a shell script the project's own `rustc-wrapper`.
    fn wrap(&self, script: &str) {
        self.write("wrap.sh", &format!("#!/bin/sh\n{script}\n"));
        self.write(".cargo/config.toml", "build.rustc-wrapper = './wrap.sh'");
    }

    fn command(&self, program: &str, words: &[&str]) -> Command {
        let mut command = self.0.command(program);
        for key in ["RUSTC_WRAPPER", "RUSTC_BOOTSTRAP", "RUSTFLAGS", "CARGO_TARGET_DIR"] {
            command.env_remove(key);
        }
        command.args(words).env("CARGO_TERM_COLOR", "never").env("CARGO_NET_OFFLINE", "true");
        command
    }

    fn cargo(&self, words: &[&str]) -> Ran {
        Ran::of(&mut self.command("cargo", words))
    }

    fn report(&self, subcommand: &str) -> Ran {
        Ran::of(
            &mut self.command(&phasetop_binary(), &["report", "--json", "--", "cargo", subcommand]),
        )
    }
}

fn names(list: &Value) -> Vec<&str> {
    let mut names: Vec<&str> = rows(list).iter().filter_map(|row| row["name"].as_str()).collect();
    names.sort_unstable();
    names
}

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
    for main in ["fn main() { let _: u8 = \"one\"; }", "#![feature(never_type)]\nfn main() {}"] {
        let project = Project::new(main);
        let (watched, plain) = (project.report("check"), project.cargo(&["check"]));
        assert_eq!(watched.status, plain.status);
        assert_eq!(
            watched.stderr.split_once("error").map(|cut| cut.1),
            plain.stderr.split_once("error").map(|cut| cut.1)
        );
    }
    let project = Project::new("#![cfg_attr(all(), feature(never_type))]\nfn main() {}");
    assert_eq!(project.report("check").status, project.cargo(&["check"]).status);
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
    let calls = fs::read_to_string(project.0.path().join("calls")).unwrap();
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
