//! Errors name the cause and the right command, and advice fits the user's language and source.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

use phasetop_tests::{Host, Linking, Sandbox, Terminal, example, phasetop_binary};

fn write_script(sandbox: &Sandbox, name: &str, text: &str, mode: u32) {
    // A shell writes it, since a file cannot be run while another test's fork holds it open.
    let mut command = sandbox.command("sh");
    assert!(
        command.args(["-c", "printf %s \"$0\" > \"$1\"", text, name]).status().unwrap().success()
    );
    fs::set_permissions(sandbox.path().join(name), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_newcomer_s_mistake_gets_the_right_command() {
    let sandbox = Sandbox::default();
    write_script(&sandbox, "mycc", "#!/bin/sh\n", 0o755);
    write_script(&sandbox, "plain", "#!/bin/sh\n", 0o644);
    write_script(&sandbox, "etl.py", "print(1)\n", 0o644);
    write_script(&sandbox, "a.ptop", "", 0o644);
    fs::DirBuilder::new().mode(0o700).create(sandbox.sockets()).unwrap();
    for (line, tip) in [
        // A program without `--`.
        ("make", "`phasetop run -- make …`"),
        ("make -j8 TOKEN=hunter2", "`phasetop run -- make …`"),
        ("mycc big.c", "`phasetop run -- ./mycc …`"),
        ("report --top 3 ./mycc --fast", "`phasetop report -- ./mycc …`"),
        ("report etl.py", "`phasetop report -- python3 etl.py …`"),
        ("record -o b.ptop make -j8", "`phasetop record -o FILE -- make …`"),
        ("diff ./mycc ./mycc", "--runs 10 --old"),
        ("diff --runs 3 ./mycc ./mycc", "--runs 10 --old"),
        // A command that is misspelt, misplaced, or another tool's.
        ("reprot --json a.ptop", "'phasetop report'"),
        ("dif a.ptop a.ptop", "'phasetop diff'"),
        ("--stacks run -- true", "`phasetop run [OPTIONS]"),
        ("--stacks run true", "`phasetop run [OPTIONS]"),
        ("attach 1", "`phasetop 4182`"),
        ("replay a.ptop", "`phasetop run.ptop`"),
        ("ps", "'phasetop list'"),
        // A flag that is missing, or another command's.
        ("--json a.ptop", "--json is a flag of `phasetop report`, `phasetop diff`"),
        ("--record b.ptop -- true", "--record is a flag of `phasetop run`, `phasetop cargo`"),
        ("cargo --json build", "--json is a flag of `phasetop report`"),
        ("cargo --stack build", "'--stacks'"),
        ("run -o b.ptop -- true", "--record FILE"),
        ("record b.ptop -- true", "-o run.ptop"),
        ("report --html a.ptop", "`phasetop export --format html`"),
        ("export a.ptop", "--format html"),
        ("export -o a.txt a.ptop", "--format html"),
        ("export -o a.json a.ptop", "--format chrome"),
        ("export --format json a.ptop", "`phasetop report --json`"),
        ("report a.ptop -- true", "give one of these"),
        // A command that cannot be started.
        ("run mycc", "`./mycc`"),
        ("run ./plain", "chmod +x ./plain"),
        ("run etl.py", "python3 etl.py"),
        ("run a.ptop", "`phasetop a.ptop`"),
        ("run 4182", "`phasetop 4182`"),
        ("run make\u{a0}-j8", "separate words"),
        ("run LEVEL=1 make", "put `env` before it"),
        ("report", "`phasetop run -- COMMAND`"),
    ] {
        let stderr = sandbox.phasetop(&Vec::from_iter(line.split(' '))).expect_status(2).stderr;
        assert!(stderr.contains(tip), "{line}: {stderr}");
        assert!(!stderr.contains("hunter2") && !stderr.contains("probe::"), "{line}: {stderr}");
    }
}

#[test]
fn an_export_takes_its_format_from_the_name_of_its_file() {
    let sandbox = Sandbox::default();
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/frozen/v1-waits.ptop");
    let written = |file: &str, flags: &[&str]| {
        sandbox.phasetop(&[&["export", "-o", file, recording], flags].concat()).expect_status(0);
        fs::read_to_string(sandbox.path().join(file)).unwrap()
    };
    for (file, format) in [("a.HTML", "html"), ("a.folded", "folded"), ("a.prom", "prometheus")] {
        assert!(written(file, &[]) == written("other.html", &["--format", format]), "{file}");
    }
}

#[test]
fn a_program_with_no_probe_is_advised_in_its_own_language() {
    let sandbox = Sandbox::default();
    // This stands in for Python, which the tests do not need.
    std::os::unix::fs::symlink("/bin/true", sandbox.path().join("python3")).unwrap();
    write_script(&sandbox, "tool", "#!./python3\n", 0o755);
    let calls = ["phasetop_probe::init()", "phasetop_init()", "phasetop.init()"];
    let [rust, c, python] = calls;
    for (command, advised) in [
        (&["env", "PHASETOP=off", &example("workload"), "recursion"][..], rust),
        (&["true"], c),
        (&["./python3"], python),
        (&["nice", "./tool"], python),
        (&["sh", "-c", "./tool big.c"], python),
        // These shells and wrappers fork, and the program lasts long enough to be seen as a job.
        (&["sh", "-c", "sleep 0.3"], c),
        (&["timeout", "60", "sleep", "0.3"], c),
    ] {
        let ran = sandbox.phasetop(&[&["report", "--json", "--"], command].concat());
        let warnings = ran.json()["warnings"].to_string();
        assert!(warnings.contains("no probe connected"), "{command:?}: {warnings}");
        for call in calls {
            assert_eq!(warnings.contains(call), advised == call, "{command:?}: {warnings}");
        }
    }
}

#[test]
fn a_script_of_plain_jobs_is_not_told_to_add_a_probe() {
    let sandbox = Sandbox::default();
    write_script(&sandbox, "jobs", "#!/bin/sh\nsleep 0.3\nsleep 0.2\ntrue\n", 0o755);
    for command in [&["./jobs"][..], &["sh", "jobs"], &["sh", "-c", "sleep 0.5; true"]] {
        let ran = sandbox.phasetop(&[&["report", "--"], command].concat()).expect_status(0);
        assert!(ran.stdout.contains("sleep") && !ran.stdout.contains("probe"), "{ran:#?}");
    }
    // These jobs may all end between two scans.
    let quick = sandbox.phasetop(&["report", "--", "sh", "-c", "/bin/true; /bin/true; :"]).stdout;
    assert!(quick.contains("exit status 0") && !quick.contains("probe"), "{quick}");
}

#[test]
fn a_build_is_not_told_to_add_a_probe_however_it_is_started() {
    let sandbox = Sandbox::default();
    fs::write(sandbox.path().join("Makefile"), "all:\n").unwrap();
    // Here `find` stands for a build tool that phasetop does not know.
    for line in ["make -s", "find Makefile -exec sleep 1 ';'"].map(String::from) {
        for line in [format!("exec {line}"), format!("timeout 60 {line}"), line] {
            let ran = sandbox.phasetop(&["report", "--", "sh", "-c", &line]).expect_status(0);
            assert!(!ran.stdout.contains("probe"), "{line}: {ran:#?}");
        }
    }
}

#[test]
fn a_list_has_arguments_only_on_a_terminal() {
    let sandbox = Sandbox::default();
    write_script(&sandbox, "input.c", "", 0o644);
    let mut command = sandbox.command(example("workload"));
    let mut host = Host::spawn(command.args(["stuck", "--key=hunter2", "input.c"]));
    host.wait_for_line("ready");
    let listed = sandbox.phasetop(&["list"]).expect_status(0).stdout;
    assert!(listed.contains("workload … input.c") && !listed.contains("hunter2"), "{listed}");
    Terminal::open(sandbox.command(phasetop_binary()).arg("list"), 200, 10).wait_for(&["hunter2"]);
}

#[test]
fn a_refused_forecast_names_a_call_only_to_the_author_of_a_probed_program() {
    let sandbox = Sandbox::default();
    let trace = r#"[{"ph":"X","name":"Parse","ts":0,"dur":5,"pid":1,"tid":1}]"#;
    fs::write(sandbox.path().join("trace.json"), trace).unwrap();
    let of_trace = sandbox.phasetop(&["report", "--forecast", "4", "trace.json"]).stderr;
    assert!(of_trace.contains("cannot forecast") && !of_trace.contains("needs`"), "{of_trace}");
    let of_rust = sandbox.report(&["--forecast", "4"], &["workload", "recursion"]).stderr;
    assert!(of_rust.contains("`probe::needs`"), "{of_rust}");
}

#[test]
fn the_screen_names_no_call_to_the_user_of_a_trace_or_of_any_program() {
    let sandbox = Sandbox::default();
    let open =
        |words: &[&str]| Terminal::open(sandbox.command(phasetop_binary()).args(words), 160, 40);
    let screen = open(&["run", "--", "sleep", "60"]).wait_for(&["--stacks needs no probe"]);
    assert!(!screen.contains("init"), "{screen}");

    let trace = r#"[{"ph":"X","name":"lex","cat":"Parse","ts":0,"dur":5,"pid":1,"tid":1}]"#;
    fs::write(sandbox.path().join("trace.json"), trace).unwrap();
    let mut terminal = open(&["--function-from", "name", "--phase-from", "cat", "trace.json"]);
    // The replay starts afresh once the trace has loaded.
    terminal.wait_for(&["▶ lex", "paused"]);
    for (keys, shown) in
        [("\r", "Focus: lex"), ("v", "verbose"), ("4", "RSS by phase"), ("3", "counted")]
    {
        terminal.press(keys);
        let screen = terminal.wait_for(&[shown]);
        assert!(!screen.contains("probe"), "{screen}");
    }
}

#[test]
fn advice_on_a_probed_program_is_in_its_language() {
    let sandbox = Sandbox::default();
    sandbox.compile("sites.c", Linking::Static, "probed");
    let of_c = sandbox.phasetop(&["report", "--memory", "--forecast", "4", "--", "./probed"]);
    let text = of_c.stdout + &of_c.stderr;
    assert!(text.contains("`phasetop_needs`") && !text.contains("probe::"), "{text}");
}
