//! Why cargo has rebuilt each crate.

use phasetop_tests::{Ran, named};
use serde_json::Value;

use crate::project::Project;

/// Keeps rustc from ending before a scan on a busy machine has read its fingerprint.
const SLOW_START: &str = "case \"$*\" in *--emit*) sleep 0.3; esac; exec \"$@\"";

fn workspace() -> Project {
    let project = Project::new("fn main() { util::one(); }");
    project.append_to_manifest("[dependencies]\nutil.path = 'util'\n[features]\nfast = []");
    project.add_package("util", "", "mod part; pub fn one() { option_env!(\"API_KEY\"); }");
    project.write("util/src/part.rs", "");
    project.wrap(SLOW_START);
    project
}

fn cause<'a>(report: &'a Value, job: &str) -> &'a str {
    named(&report["jobs"], job)["cause"].as_str().unwrap()
}

#[test]
fn a_crate_names_the_file_variable_or_settings_that_changed() {
    let project = workspace();
    let first = project.report("check").expect_status(0).json();
    assert_eq!(cause(&first, "app"), "app had not been built");
    assert!(!first["findings"].to_string().contains("rebuilt"));

    project.write("util/src/part.rs", "// edited");
    let edited = project.report("check").json();
    assert_eq!(cause(&edited, "util"), "util/src/part.rs changed");
    assert_eq!(cause(&edited, "app"), "util/src/part.rs changed (through util)");
    assert!(
        edited["findings"].to_string().contains("`util/src/part.rs` changed, which rebuilt 2 jobs")
    );

    let features = project.report("check --features fast").json();
    assert_eq!(cause(&features, "app"), "app has new features, flags or tools");

    let ran = Ran::of(project.report_command("check").env("API_KEY", "hunter2"));
    assert_eq!(cause(&ran.json(), "util"), "the variable API_KEY changed");
    assert!(!ran.stdout.contains("hunter2"));
}

#[test]
fn the_input_of_a_build_script_is_named_under_passes_too() {
    let project = workspace();
    project.write("build.rs", "fn main() { println!(\"cargo:rerun-if-changed=data\"); }");
    project.write("data/table.txt", "");
    project.passes("cargo check").expect_status(0);
    project.write("data/table.txt", "edited");
    assert_eq!(cause(&project.passes("cargo check").json(), "app"), "data/table.txt changed");
}
