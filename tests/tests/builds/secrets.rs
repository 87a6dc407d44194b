//! The arguments of watched commands reach the live screen, and nothing else unless the user asks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use phasetop_tests::{Sandbox, Terminal, named, phasetop_binary, rows};

use crate::{report, sandbox_with, sorted_names};

/// Every secret in it holds `SECRET`.
const MAKEFILE: &str = "all:
\tcc -DKEY=SECRET1 -D KEY=SECRET2.c -o app a.c
\tsh deploy.sh admin SECRET3
\tsh deploy.sh --password SECRET4.xyz in.txt
\tsh deploy.sh -o SECRET5 SECRET6.example.com https://me:SECRET7@example.com/a.zip
\tbash -c 'exec -a SECRET8 sleep 0.2'
\tenv -u SECRET9 KEY=SECRET10 sleep 0.2
\tcase x in SECRET11) true;; *) sleep 0.2;; esac
\tsh -s SECRET12 < deploy.sh
";

fn project() -> Sandbox {
    let (script, program) = ("sleep 0.2\n", "int main(void) { return 0; }\n");
    sandbox_with(&[("Makefile", MAKEFILE), ("deploy.sh", script), ("a.c", program), ("in.txt", "")])
}

fn record(sandbox: &Sandbox, flags: &[&str]) {
    let make = ["--every-process", "--", "make", "-s", "TOKEN=SECRET0", "all"];
    sandbox.phasetop(&[&["record"], flags, &make].concat()).expect_status(0);
}

/// Everything that can be made of a recording.
fn outputs(sandbox: &Sandbox, source: &[&str]) -> String {
    let commands: [&[&str]; 6] = [
        &["report", "--top=0"],
        &["report", "--top=0", "--json"],
        &["export", "--format=html"],
        &["export", "--format=chrome"],
        &["export", "--format=folded"],
        &["export", "--format=prometheus"],
    ];
    let ran = commands.map(|words| sandbox.phasetop(&[words, source].concat()).expect_status(0));
    ran.map(|ran| ran.stdout + &ran.stderr).concat()
}

#[track_caller]
fn assert_no_secret(text: &str) {
    let leak = text.match_indices("SECRET").next();
    assert_eq!(leak.map(|(at, _)| String::from_iter(text[at..].chars().take(60))), None);
}

fn mode(sandbox: &Sandbox, file: &str) -> u32 {
    fs::metadata(sandbox.path().join(file)).unwrap().permissions().mode() & 0o777
}

#[test]
fn by_default_only_programs_files_and_targets_are_kept() {
    let sandbox = project();
    record(&sandbox, &["-o", "run.ptop"]);
    assert_no_secret(&outputs(&sandbox, &["run.ptop"]));
    let built = report(&sandbox, &["run.ptop"], 0);
    let names = ["app", "deploy.sh", "deploy.sh in.txt", "sh", "sleep"];
    assert_eq!(sorted_names(&built["functions"]), names);
    let commands =
        ["make", "app", "deploy.sh in.txt"].map(|it| &named(&built["jobs"], it)["command"]);
    assert_eq!(commands, ["make … all", "cc … app a.c", "sh deploy.sh … in.txt"]);
}

#[test]
fn kept_arguments_go_into_private_files_and_can_be_stripped() {
    let sandbox = project();
    for file in ["kept.ptop", "old.html"] {
        let start: &[u8] = if file == "old.html" { b"old" } else { b"" };
        fs::write(sandbox.path().join(file), start).unwrap();
        fs::set_permissions(sandbox.path().join(file), PermissionsExt::from_mode(0o644)).unwrap();
    }
    record(&sandbox, &["-o", "kept.ptop", "--keep-arguments"]);
    let kept = report(&sandbox, &["kept.ptop"], 0);
    assert_eq!(named(&kept["jobs"], "make")["command"], "make -s TOKEN=SECRET0 all");
    assert_eq!(named(&kept["functions"], "deploy.sh admin SECRET3")["count"], 1);
    sandbox.phasetop(&["export", "--format=html", "-o", "old.html", "kept.ptop"]).expect_status(0);
    sandbox.phasetop(&["report", "-o", "new.txt", "--keep-arguments", "--", "true"]);
    let piped = format!("cat kept.ptop | {} report -o piped.txt -", phasetop_binary());
    assert!(sandbox.command("sh").args(["-c", &piped]).status().unwrap().success());
    let modes = ["kept.ptop", "old.html", "new.txt", "piped.txt"].map(|file| mode(&sandbox, file));
    assert_eq!(modes, [0o600; 4]);

    sandbox.phasetop(&["record", "--hide-arguments", "-o", "bare.ptop", "kept.ptop"]);
    assert_no_secret(&outputs(&sandbox, &["bare.ptop"]));
    assert_no_secret(&outputs(&sandbox, &["--hide-arguments", "kept.ptop"]));
    assert_no_secret(&outputs(&sandbox, &["--hide-arguments", "kept.ptop", "bare.ptop"]));
    let compare = ["diff", "--json", "--hide-arguments", "kept.ptop", "kept.ptop"];
    assert_no_secret(&sandbox.phasetop(&compare).expect_status(0).stdout);
    let bare = report(&sandbox, &["bare.ptop"], 0);
    assert_eq!(named(&bare["functions"], "deploy.sh")["count"], 3);
    assert!(rows(&bare["jobs"]).iter().all(|job| job["command"] == job["tool"]), "{bare}");
}

#[test]
fn a_comparison_and_its_messages_hold_no_argument() {
    let sandbox = project();
    let diff = |old: &str, new: &str, more: &[&str]| {
        let words = ["diff", "--runs=2", "--warmup=0", "--old", old, "--new", new];
        sandbox.phasetop(&[&words, more].concat())
    };
    let (old, new) =
        ("KEY=SECRET1 sh deploy.sh SECRET2 | cat", "sh deploy.sh --key SECRET3 in.txt");
    let compared = diff(old, new, &["--json", "--save", "runs"]).expect_status(0);
    assert_no_secret(&(compared.stdout.clone() + &outputs(&sandbox, &["runs/old/01.ptop"])));
    let sources = ["old_source", "new_source"].map(|key| compared.json()[key].clone());
    assert_eq!(sources, ["… sh deploy.sh … | cat", "sh deploy.sh … in.txt"]);
    assert_no_secret(&diff("false SECRET4", "true", &[]).expect_status(2).stderr);
    assert_no_secret(
        &diff("true", "true", &["--prepare", "false SECRET5"]).expect_status(2).stderr,
    );

    let kept = diff("true SECRET6", "true", &["--keep-arguments", "--save", "kept"]);
    assert!(kept.stdout.contains("true SECRET6"), "{kept:?}");
    assert_eq!(mode(&sandbox, "kept/old/01.ptop"), 0o600);
}

#[test]
fn the_live_screen_shows_arguments_and_saves_none() {
    let sandbox = sandbox_with(&[("Makefile", "all:\n\tsh wait.sh --token SECRET1\n")]);
    fs::write(sandbox.path().join("wait.sh"), "until test -e go; do sleep 0.1; done").unwrap();
    let mut viewer = sandbox.command(phasetop_binary());
    let mut terminal = Terminal::open(viewer.args(["run", "--", "make", "-s"]), 120, 30);
    terminal.wait_for(&["7 jobs", "Slowest jobs"]);
    terminal.press("7");
    terminal.wait_for(&["sh wait.sh --token SECRET1"]);
    fs::write(sandbox.path().join("go"), "").unwrap();
    terminal.wait_for(&["finished"]);
    terminal.press("S");
    terminal.wait_for(&["Saved"]);
    assert_no_secret(&outputs(&sandbox, &["phasetop-1.ptop"]));
}

#[test]
fn a_path_that_a_thread_waits_for_is_masked_where_it_is_an_argument() {
    let sandbox = sandbox_with(&[]);
    assert!(sandbox.command("mkfifo").arg("SECRET.fifo").status().unwrap().success());
    let path = sandbox.path().join("SECRET.fifo");
    let open_end = fs::File::options().read(true).write(true).open(&path).unwrap();
    let reader = phasetop_tests::Host::spawn(sandbox.command("cat").arg(&path));
    let target = |flag: &str| {
        phasetop_tests::wait_for(|| {
            let words = ["--stacks", flag, &reader.pid().to_string()];
            let thread = report(&sandbox, &words, 0)["threads"][0].clone();
            let is_reading = thread["system_call"] == "read" || thread["system_call"] == "splice";
            if is_reading { Ok(thread["waits_for"].to_string()) } else { Err(thread.to_string()) }
        })
    };
    assert!(target("--keep-arguments").contains("/SECRET.fifo"));
    assert!(target("--suppress-zero").contains("/…"));
    assert_no_secret(&target("--suppress-zero"));
    assert_eq!(target("--hide-arguments"), "null");
    drop(open_end);
}
