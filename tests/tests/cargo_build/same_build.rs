//! A watched build does the same work, and gives the same programs, as a plain one.

use phasetop_tests::{Ran, named};
use serde_json::json;

use crate::project::{Project, names};

/// Notes each call in the file `calls` beside the script, and then makes it.
const LOGGING_WRAPPER: &str = "#!/bin/sh\necho \"$*\" >> \"$(dirname \"$0\")/calls\"; exec \"$@\"";

/// Builds with phasetop, and checks that plain cargo then runs the program that it builds itself.
#[track_caller]
fn assert_same_program(project: &Project) {
    project.report("build").expect_status(0);
    let after_watching = project.cargo(&["run"]).expect_status(0);
    assert!(!after_watching.stderr.contains("Compiling"), "{after_watching:#?}");
    let plain = project.cargo(&["run", "--target-dir", "plain"]).expect_status(0);
    assert_eq!(after_watching.stdout, plain.stdout);
}

#[test]
fn a_crate_that_could_notice_rustc_bootstrap_gets_plain_cargo_s_code() {
    for value in [
        r#"cfg!(target_feature = "x87")"#,
        "cfg!(target_has_atomic)",
        r#"option_env!("RUSTC_BOOTSTRAP")"#,
    ] {
        let project = Project::new("mod inner; fn main() { inner::print() }");
        project.write("src/inner.rs", &format!("pub fn print() {{ print!(\"{{:?}}\", {value}) }}"));
        assert_same_program(&project);
    }
}

#[test]
fn so_does_a_crate_that_uses_such_a_macro_from_a_fresh_dependency() {
    let project = Project::new("fn main() { print!(\"{}\", dep::has!()) }");
    let library = r#"#[macro_export] macro_rules! has { () => { cfg!(target_feature = "x87") } }"#;
    project.add_package("dep", "", library);
    project.append_to_manifest("[dependencies]\ndep.path = 'dep'");
    project.cargo(&["build", "-p", "dep"]).expect_status(0);
    assert_same_program(&project);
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
        let report = project.report(arguments).expect_status(0).json();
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
        let watched = || Ran::of(project.report_command("check").envs(wrapper.clone()));
        named(&watched().expect_status(0).json()["functions"], "app");
        Ran::of(project.command("cargo", &["check"]).envs(wrapper.clone())).expect_status(0);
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
    let miss = project.report("check").expect_status(0).json();
    assert_eq!(named(&miss["phases"], "type_check_crate")["count"], 1);
    project.cargo(&["clean"]).expect_status(0);
    let hit = project.report("check").expect_status(0).json();
    assert_eq!((names(&hit["functions"]), &hit["phases"]), (vec!["app"], &json!([])));
    assert!(hit["warnings"].to_string().contains("from a cache"), "{hit}");
}
