//! Another user can neither read a probe nor pass for one. Only root can run these, and
//! `.ci/run` does.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use phasetop_tests::{Ran, Sandbox};

use crate::*;

const STRANGER: u32 = 54_321;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// One that anyone may write to.
fn shared_sandbox() -> Sandbox {
    let sandbox = Sandbox::default();
    set_mode(sandbox.path(), 0o777);
    assert_eq!(fs::metadata(sandbox.path()).unwrap().uid(), 0, "this test needs root");
    sandbox
}

fn stranger(sandbox: &Sandbox, scenario: &[&str]) -> Command {
    let mut command = hazard(sandbox, scenario);
    command.env("HAZARD_USER", STRANGER.to_string());
    command
}

#[test]
#[ignore = "only root can act as a second user"]
fn another_user_reads_nothing_even_through_open_permissions() {
    let sandbox = shared_sandbox();
    let _host = start(&mut hazard(&sandbox, &["steady"]));
    let socket = socket_of(&sandbox);
    let scenario = ["read-socket", socket.to_str().unwrap()];
    assert_eq!(Ran::of(&mut stranger(&sandbox, &scenario)).stdout, "PermissionDenied\n");

    [&sandbox.sockets(), &socket].into_iter().for_each(|path| set_mode(path, 0o777));
    assert_eq!(Ran::of(&mut stranger(&sandbox, &scenario)).stdout, "0 bytes\n");
    assert_eq!(Ran::of(&mut hazard(&sandbox, &scenario)).stdout, "12 bytes\n");
}

#[test]
#[ignore = "only root can act as a second user"]
fn another_users_socket_is_taken_for_neither_a_probe_nor_a_viewer() {
    let sandbox = shared_sandbox();
    fs::create_dir(sandbox.sockets()).unwrap();
    set_mode(&sandbox.sockets(), 0o777);
    let socket = sandbox.sockets().join(format!("{}-1.sock", std::process::id()));
    let mut impostor = start(&mut stranger(&sandbox, &["serve-socket", socket.to_str().unwrap()]));

    assert!(!sandbox.phasetop(&["list"]).stdout.contains("impostor"));
    assert_eq!(impostor.wait_for_line("was sent"), "was sent 0 bytes");
    Ran::of(hazard(&sandbox, &["out-of-order"]).env("PHASETOP_VIEWER", &socket)).expect_status(0);
    assert_eq!(impostor.wait_for_line("was sent"), "was sent 0 bytes");
}

#[test]
#[ignore = "only root can act as a second user"]
fn another_users_folder_gets_no_socket() {
    let sandbox = shared_sandbox();
    fs::create_dir(sandbox.sockets()).unwrap();
    std::os::unix::fs::chown(sandbox.sockets(), Some(STRANGER), None).unwrap();
    let host = start(hazard(&sandbox, &["steady"]).env("PHASETOP_RECORD", "run"));
    assert_eq!(sandbox.sockets().read_dir().unwrap().count(), 0);
    let refused = sandbox.phasetop(&["report"]).expect_status(2);
    assert!(refused.stderr.contains("it belongs to another user"), "{refused:#?}");
    assert!(host.finish().0.success());
    assert_warns(&report_of_file(&sandbox, "./run"), "it belongs to another user");
}

#[test]
#[ignore = "only root can act as a second user"]
fn a_read_only_folder_harms_nothing() {
    let sandbox = shared_sandbox();
    fs::create_dir(sandbox.sockets()).unwrap();
    std::os::unix::fs::chown(sandbox.sockets(), Some(STRANGER), None).unwrap();
    set_mode(&sandbox.sockets(), 0o500);
    Ran::of(stranger(&sandbox, &["out-of-order"]).env("PHASETOP_RECORD", "run")).expect_status(0);
    let report = report_of_file(&sandbox, "./run");
    assert_bystander_is_unharmed(&report);
    assert_warns(&report, "it is read-only");
}

#[test]
#[ignore = "needs the right to make a pid namespace"]
fn a_probe_in_a_pid_namespace_of_its_own_is_seen() {
    let command = ["report", "--json", "--", "unshare", "-pf", &example("hazard"), "out-of-order"];
    assert_bystander_is_unharmed(&Sandbox::default().phasetop(&command).expect_status(0).json());
}
