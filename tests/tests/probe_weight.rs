//! What the probe brings into its host's build.

use std::collections::BTreeSet;
use std::process::Command;

use phasetop_tests::Ran;

/// The crates of others that are linked with the probe on Linux.
fn linked(features: &str) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["tree", "--offline", "-p", "phasetop-probe", "--features", features]);
    cargo.args(["-e", "normal,no-proc-macro", "--prefix", "none"]);
    cargo.args(["--target", "x86_64-unknown-linux-gnu"]);
    let tree = Ran::of(cargo.current_dir(env!("CARGO_MANIFEST_DIR"))).expect_status(0).stdout;
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    let names: BTreeSet<&str> = names.filter(|name| !name.starts_with("phasetop")).collect();
    Vec::from_iter(names).join(" ")
}

#[test]
fn the_probe_links_nothing_until_it_is_enabled_and_little_then() {
    assert_eq!([linked(""), linked("macros")], ["pin-project-lite"; 2]);
    assert!(!linked("tracing").contains("interprocess"));
    // docs/install.md states their number.
    let enabled = "adler2 arrayvec bincode foldhash interprocess libc miniz_oxide \
                   once_cell pin-project-lite serde serde_core unty";
    assert_eq!(linked("enabled"), enabled);
}
