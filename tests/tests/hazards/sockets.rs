//! Whatever the socket folder is like, the host runs on, and a viewer attaches or says why not.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use phasetop_tests::{Ran, Sandbox, example, phasetop_binary};

use crate::*;

fn phasetop_in(sandbox: &Sandbox, folder: &Path, args: &[&str]) -> Ran {
    Ran::of(sandbox.command(phasetop_binary()).args(args).env("PHASETOP_DIR", folder))
}

#[test]
fn a_missing_or_long_folder_is_made_private_and_works() {
    let sandbox = Sandbox::default();
    let long = cfg!(target_os = "linux").then(|| "x".repeat(120));
    for folder in long.into_iter().chain(["not/made/yet".into()]) {
        let folder = sandbox.path().join(folder);
        let host = start(hazard(&sandbox, &["steady"]).env("PHASETOP_DIR", &folder));
        let report = phasetop_in(&sandbox, &folder, &["report", "--json"]).expect_status(0).json();
        assert_eq!(report["processes"][0]["pid"], host.pid());

        let socket = folder.read_dir().unwrap().next().unwrap().unwrap().path();
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&folder), mode(&socket)), (0o700, 0o600));
        assert!(host.finish().0.success() && !socket.exists());
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_named_by_both_sides() {
    let sandbox = Sandbox::default();
    let folder = sandbox.path().join("a-file");
    fs::write(&folder, "").unwrap();
    let host = start(hazard(&sandbox, &["steady"]).env("PHASETOP_DIR", &folder));
    let refused = phasetop_in(&sandbox, &folder, &["report"]).expect_status(2);
    assert!(refused.stderr.contains("it is not a folder"), "{refused:#?}");
    assert!(host.finish().0.success());

    // A viewer that starts the program needs no folder.
    let args = ["report", "--json", "--", &example("hazard"), "out-of-order"];
    let report = phasetop_in(&sandbox, &folder, &args).expect_status(0).json();
    assert_bystander_is_unharmed(&report);
    assert_warns(&report, "other viewers cannot attach");
}

#[test]
fn a_stale_socket_is_not_listed_even_if_its_id_is_in_use_again() {
    let sandbox = Sandbox::default();
    drop(start(&mut hazard(&sandbox, &["steady"])));
    let reused = sandbox.sockets().join(format!("{}-1.sock", std::process::id()));
    fs::hard_link(socket_of(&sandbox), reused).unwrap();
    let none = sandbox.phasetop(&["report"]).expect_status(2);
    assert!(none.stderr.contains("no probed process"), "{none:#?}");

    let host = start(&mut hazard(&sandbox, &["steady"]));
    let report = sandbox.phasetop(&["report", "--json"]).expect_status(0).json();
    assert_eq!(report["processes"][0]["pid"], host.pid());
}

#[test]
fn a_parent_viewer_that_has_gone_is_done_without() {
    let sandbox = Sandbox::default();
    let host = start(hazard(&sandbox, &["steady"]).env("PHASETOP_VIEWER", "./gone.sock"));
    sandbox.report_when(&host, |report| count_of(report, "Step") > 0);
    assert!(host.finish().0.success());
}
