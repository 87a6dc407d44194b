//! `--passes`: rustc's own timers, and the user's wrappers beside ours.

use phasetop_tests::{Ran, named, number, rows};
use serde_json::{Value, json};

use crate::project::{LOGGING_WRAPPER, Project, names};

#[test]
fn passes_are_phases_and_each_crate_is_compiled_once() {
    let project = Project::new("fn main() { let unused = app::one(); }");
    project.write("src/lib.rs", "pub fn one() -> bool { cfg!(target_feature = \"x87\") }");
    let ran = project.passes("cargo build").expect_status(0);
    assert!(ran.stderr.contains("unused variable") && !ran.stderr.contains("time:"), "{ran:#?}");
    let report = ran.json();
    assert_eq!(
        (names(&report["functions"]), names(&report["workers"])),
        (vec!["app", "app (bin)"], vec!["job-1"])
    );
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
    assert_eq!(named(&report["phases"], "type_check_crate")["count"], 2);
    assert_eq!(named(&report["phases"], "type_check_crate")["quality"], "estimated");

    let sum = |list: &Value| rows(list).iter().map(|row| number(&row["self_ns"])).sum::<u64>();
    let binary = named(&report["functions"], "app (bin)");
    assert_eq!(sum(&binary["paths"]), number(&binary["self_ns"]));
    assert!(binary["paths"].to_string().contains(r#""link_binary","run_linker"]"#));
    assert_eq!(report["critical_path_source"], "cargo");
}

#[test]
fn what_a_stable_compiler_refuses_is_still_refused() {
    for main in ["fn main() { let _: u8 = \"one\"; }", "#![feature(never_type)]\nfn main() {}"] {
        let project = Project::new(main);
        assert_eq!(
            project.passes("cargo check").status,
            project.cargo(&["check"]).status,
            "{main}"
        );
    }
    let project = Project::new("fn main() {}");
    let plain = project.cargo(&["rustc", "--", "-Zshare-generics"]);
    assert_eq!(project.passes("cargo rustc -- -Zshare-generics").status, plain.status);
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
    let report = project.passes("cargo check").expect_status(0).json();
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
    let report = project.passes("cargo check").expect_status(0).json();
    assert_eq!((names(&report["functions"]), &report["phases"]), (vec!["app"], &json!([])));
    assert!(report["warnings"].to_string().contains("from a cache"));
}

#[test]
fn a_compiler_s_death_by_a_signal_reaches_cargo() {
    let project = Project::new("fn main() {}");
    project.wrap("case \"$*\" in *-Ztime*) kill -KILL $$; esac; exec \"$@\"");
    assert!(project.passes("cargo check").expect_status(101).stderr.contains("SIGKILL"));
}

#[test]
fn a_wrapper_in_a_config_option_is_called() {
    for arguments in [
        "check --config tools/conf/extra.toml",
        "--config=tools/conf/outer.toml check",
        "check --config build.\"rustc-wrapper\"='tools/wrap' --config build.jobs=1",
    ] {
        let project = Project::new("fn main() {}");
        project.write("tools/wrap", LOGGING_WRAPPER);
        project.write("tools/conf/extra.toml", "[build]\nrustc-wrapper = './wrap'");
        project.write("tools/conf/outer.toml", "include = ['extra.toml']");
        let report = project.passes(&format!("cargo {arguments}")).expect_status(0).json();
        assert_eq!(names(&report["functions"]), ["app"], "{arguments}");
        assert!(project.read("tools/calls").contains("--crate-name app"), "{arguments}");
    }
}

#[test]
fn build_scripts_find_the_user_s_wrapper_by_its_name_and_do_not_run_again() {
    // The script uses the wrapper for C as the `cc` crate does, and counts its own runs.
    let script = r#"fn main() {
        println!("cargo:rerun-if-env-changed=RUSTC_WRAPPER");
        println!("cargo:rerun-if-env-changed=RUSTDOC");
        let runs = std::fs::read_to_string("runs").unwrap_or_default();
        std::fs::write("runs", runs + "run ").unwrap();
        let wrapper = std::path::PathBuf::from(std::env::var("RUSTC_WRAPPER").unwrap_or_default());
        if wrapper.file_stem() == Some("sccache".as_ref()) {
            std::process::Command::new(wrapper).args(["cc", "--version"]).output().unwrap();
        }
    }"#;
    for has_wrapper in [false, true] {
        let project = Project::new("fn main() {}");
        project.write("build.rs", script);
        project.write("sccache", LOGGING_WRAPPER);
        let wrapper = has_wrapper.then(|| ("RUSTC_WRAPPER", project.0.path().join("sccache")));
        let watched = || Ran::of(project.passes_command("cargo check").envs(wrapper.clone()));
        named(&watched().expect_status(0).json()["functions"], "app");
        watched().expect_status(0);
        assert_eq!(project.read("runs"), "run ");
        assert!(!has_wrapper || project.read("calls").contains("cc --version"));
    }
}

#[test]
fn a_cache_hit_has_no_passes_however_long_it_takes() {
    let project = Project::new("fn main() {}");
    // Like sccache, it keys on the `CARGO_*` variables, and replays the compiler's output. It
    // compiles on a hit too, which stands in for a download that is slower than the compiler.
    project.wrap(
        r#"case "$*" in *-Ztime*) ;; *) exec "$@";; esac
        entry="cache-$(env | grep ^CARGO_ | grep -v MAKEFLAGS | sort | cksum)"
        "$@" 2> output; sleep 0.3; [ -f "$entry" ] || cp output "$entry"; cat "$entry" >&2"#,
    );
    let miss = project.passes("cargo check").expect_status(0).json();
    assert_eq!(named(&miss["phases"], "type_check_crate")["count"], 1);
    project.cargo(&["clean"]).expect_status(0);
    let hit = project.passes("cargo check").expect_status(0).json();
    assert_eq!((names(&hit["functions"]), &hit["phases"]), (vec!["app"], &json!([])));
    assert!(hit["warnings"].to_string().contains("from a cache"), "{hit}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_compiler_that_is_killed_keeps_the_pass_that_it_was_stuck_in() {
    let project = Project::new("fn main() { stuck::die!(); }");
    let die = "#[proc_macro] pub fn die(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        let kill = format!(\"sleep 1; kill -KILL {}\", std::process::id());
        std::process::Command::new(\"sh\").args([\"-c\", &kill]).status().unwrap();
        Default::default()
    }";
    project.add_package("stuck", "[lib]\nproc-macro = true", die);
    project.append_to_manifest("[dependencies]\nstuck.path = 'stuck'");
    let report = project.passes("cargo check").expect_status(101).json();
    assert!(number(&named(&report["phases"], "macro_expand_crate")["total_ns"]) > 900_000_000);
}
