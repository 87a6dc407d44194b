//! A build with `--passes` goes into a folder of its own, however cargo is started and set up.

use phasetop_tests::{Ran, named, phasetop_binary};

use crate::project::{Project, names};

/// Checks that the run had timers, that it built in `folder`, and that it said so.
#[track_caller]
fn assert_timed_in(project: &Project, ran: Ran, folder: &str) {
    let ran = ran.expect_status(0);
    let ours = format!("{folder}/phasetop-passes");
    assert!(ran.stderr.contains("--passes builds in") && ran.stderr.contains(&ours), "{ran:#?}");
    let report = ran.json();
    assert_eq!(named(&report["phases"], "type_check_crate")["count"], 1);
    assert_eq!(report["warnings"].to_string(), "[]");
    assert!(project.has(&format!("{ours}/debug")) && !project.has(&format!("{folder}/debug")));
    assert!(project.has(&format!("{folder}/CACHEDIR.TAG")));
}

#[test]
fn plain_cargo_neither_takes_its_results_nor_loses_its_own() {
    let project = Project::new(r#"fn main() { print!("{:?}", option_env!("RUSTC_BOOTSTRAP")) }"#);
    assert_timed_in(&project, project.passes("cargo build"), "target");
    let plain = project.cargo(&["run"]).expect_status(0);
    assert!(plain.stderr.contains("Compiling") && plain.stdout == "None", "{plain:#?}");

    project.write("again.sh", "cargo clean && cargo build");
    named(&project.passes("sh again.sh").expect_status(0).json()["phases"], "type_check_crate");
    assert!(!project.cargo(&["build"]).expect_status(0).stderr.contains("Compiling"));
}

#[test]
fn it_is_under_the_target_folder_that_the_user_has_chosen() {
    for command in [
        "cargo check --target-dir out",
        "cargo check --target-dir=out",
        "cargo --config build.target-dir='out' check",
        "env CARGO_TARGET_DIR=out cargo check",
        "env CARGO_BUILD_TARGET_DIR=out cargo check",
        "env CARGO_TARGET_DIR=unused cargo check --target-dir out",
    ] {
        let project = Project::new("fn main() {}");
        assert_timed_in(&project, project.passes(command), "out");
        assert!(!project.has("target") && !project.has("unused"), "{command}");
    }
}

#[test]
fn a_build_folder_gets_one_too() {
    let project = Project::new("fn main() {}");
    let config = "[build]\ntarget-dir = 'out'\nbuild-dir = '{workspace-root}/parts'";
    project.write(".cargo/config.toml", config);
    assert_timed_in(&project, project.passes("cargo check"), "parts");
    assert!(!project.has("out/debug"));
}

#[test]
fn it_is_the_workspace_s_from_anywhere() {
    for command in ["cargo check --manifest-path part/Cargo.toml", "sh enter.sh"] {
        let project = Project::new("fn main() {}");
        project.append_to_manifest("members = ['part']");
        project.add_package("part", "", "");
        project.write("enter.sh", "cd part && cargo check");
        assert_timed_in(&project, project.passes(command), "target");
    }
}

#[test]
fn it_works_behind_other_programs() {
    let by_path = format!("nice {} check", env!("CARGO"));
    for command in ["nice env A=1 cargo check", &by_path, "make", "make by-variable", "cargo alias"]
    {
        let project = Project::new("fn main() {}");
        project.write("Makefile", "all:\n\tcargo check\nby-variable:\n\t$(CARGO) check");
        project.write(".cargo/config.toml", "alias.alias = 'check'");
        let ran = Ran::of(project.passes_command(command).env("CARGO", env!("CARGO")));
        assert_timed_in(&project, ran, "target");
    }
}

#[test]
fn a_cargo_that_chooses_another_folder_itself_gets_no_timers() {
    let project = Project::new(r#"fn main() { print!("{:?}", option_env!("RUSTC_BOOTSTRAP")) }"#);
    project.write(".cargo/config.toml", "alias.aside = 'build --target-dir aside'");
    let report = project.passes("cargo aside").expect_status(0).json();
    assert!(report["warnings"].to_string().contains("plain cargo uses"), "{report}");
    assert_eq!(project.cargo(&["run", "--target-dir", "aside"]).stdout, "None");
}

#[test]
fn a_build_script_s_own_cargo_does_not_wait_for_our_folder() {
    let project = Project::new("fn main() {}");
    project.append_to_manifest("exclude = ['inner']");
    project.add_package("inner", "[workspace]", "");
    let check =
        r#"std::process::Command::new(env!("CARGO")).arg("check").current_dir("inner").status()"#;
    project.write("build.rs", &format!("fn main() {{ assert!({check}.unwrap().success()) }}"));
    assert!(
        names(&project.passes("cargo check").expect_status(0).json()["functions"]).contains(&"app")
    );
    assert!(project.has("inner/target/debug"));
}

#[test]
fn where_it_can_have_no_effect_that_is_said() {
    let project = Project::new("fn main() {}");
    project.write("hidden.sh", &format!("{} check", env!("CARGO")));
    for command in ["true", "sh hidden.sh"] {
        let report = project.passes(command).expect_status(0).json();
        assert!(report["warnings"].to_string().contains("--passes had no effect"), "{report}");
    }
    let report = project.passes("cargo install --debug --path . --root .").expect_status(0).json();
    assert!(report["warnings"].to_string().contains("leaves `cargo install` as it is"));
    assert!(!report["phases"].to_string().contains("type_check_crate"));

    let words = ["report", "--passes", "Cargo.toml"];
    let ran = Ran::of(&mut project.command(&phasetop_binary(), &words)).expect_status(2);
    assert!(ran.stderr.contains("--passes"), "{ran:#?}");
}

#[test]
fn every_command_that_starts_one_takes_it() {
    let project = Project::new("fn main() {}");
    let check = ["--passes", "--", "cargo", "check"];
    let sides = ["--old", "cargo check", "--new", "cargo check", "--prepare", "cargo clean"];
    for words in [
        vec!["cargo", "--record", "run.ptop", "check", "--passes", "--offline"],
        [&["run"], &check[..]].concat(),
        [&["export", "--format", "folded"], &check[..]].concat(),
        [&["diff", "--passes", "--runs", "2", "--warmup", "0", "--json", "--top", "0"], &sides[..]]
            .concat(),
        [&["record", "-o", "run.ptop"], &check[..]].concat(),
    ] {
        project.cargo(&["clean"]).expect_status(0);
        let mut ran = Ran::of(&mut project.command(&phasetop_binary(), &words)).expect_status(0);
        assert!(ran.stderr.contains("phasetop-passes") && !project.has("target/debug"), "{ran:#?}");
        if words.contains(&"run.ptop") {
            ran = project.0.phasetop(&["report", "run.ptop"]);
            std::fs::remove_file(project.0.path().join("run.ptop")).unwrap();
        }
        assert!((ran.stdout + &ran.stderr).contains("_crate"), "{words:?}");
    }
}
