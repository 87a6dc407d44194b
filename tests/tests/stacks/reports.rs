//! What `report`, `record` and `export` make of samples.

use std::os::unix::process::ExitStatusExt;

use phasetop_tests::{Host, Sandbox, example, named, number, rows};
use serde_json::{Value, json};

use crate::filter::{kill_if_it_allows_tracing, refuse};
use crate::viewer::{report, sampling, working_method};

const OWN_CODE: [(&str, &str, &str); 2] =
    [("input.c", "Lex", "sampled::scan_tokens"), ("output.o", "Emit", "sampled::write_code")];

/// The sum of one key over the rows of a path that pass a test.
fn sum(symbols: &Value, path: &Value, key: &str, is_wanted: impl Fn(&Value) -> bool) -> u64 {
    let in_path = rows(symbols).iter().filter(|row| row["path"] == *path && is_wanted(row));
    in_path.map(|row| number(&row[key])).sum()
}

fn assert_each_phase_has_its_own_code(report: &Value) {
    for (function, phase, symbol) in OWN_CODE {
        for symbols in [&report["symbols"], &named(&report["functions"], function)["symbols"]] {
            // On a busy machine, ptrace often finds a thread preempted in the probe's clock call.
            let is_work = |row: &Value| row["name"] != "clock_gettime";
            let all = sum(symbols, &json!([phase]), "self_samples", is_work);
            let own = sum(symbols, &json!([phase]), "samples", |row| row["name"] == symbol);
            assert!(all >= 10 && own * 10 >= all * 9, "{phase}: {own} of {all}: {symbols}");
        }
        let is_other =
            |row: &Value| OWN_CODE.iter().any(|code| row["name"] == code.2 && code.2 != symbol);
        assert_eq!(sum(&report["symbols"], &json!([phase]), "samples", is_other), 0);
        let row = named(&report["symbols"], symbol);
        assert!(row["file"].as_str().unwrap().ends_with("sampled.rs") && number(&row["line"]) > 0);
    }
}

#[test]
fn phases_that_alternate_each_have_their_own_code_with_or_without_perf_events() {
    let by_ptrace = ["--stacks", "--stack-rate", "500", "--stack-method", "ptrace"];
    for (flags, refused) in [(sampling(), &[][..]), (by_ptrace, &[libc::SYS_perf_event_open])] {
        for scene in ["alternate", "short-threads"] {
            let report = report(&flags, &[scene, "700"], |viewer| refuse(viewer, refused));
            assert_each_phase_has_its_own_code(&report);
            let sampling = &report["sampling"];
            assert!(
                number(&sampling["unknown_samples"]) * 4 < number(&sampling["samples"]),
                "{sampling}"
            );
            assert_eq!(report["warnings"], json!([]));
        }
    }
}

#[test]
fn the_first_and_the_last_samples_of_short_processes_have_their_phases() {
    let flags = ["--stacks", "--stack-method", working_method()];
    let report = report(&flags, &["short-processes", "35"], |_| ());
    let is_own = |row: &Value| OWN_CODE.iter().any(|code| row["name"] == code.2);
    let [unknown, lex, emit] = [Value::Null, json!(["Lex"]), json!(["Emit"])]
        .map(|path| sum(&report["symbols"], &path, "samples", is_own));
    assert!(lex + emit >= 30 && unknown * 6 <= lex + emit, "{unknown}, {lex} and {emit}");
}

#[test]
fn a_probe_that_cannot_tell_its_phases_gives_samples_in_an_unknown_one() {
    let report = report(&sampling(), &["silent-probe", "700"], |_| ());
    for (_, _, symbol) in OWN_CODE {
        assert!(sum(&report["symbols"], &Value::Null, "samples", |row| row["name"] == symbol) > 0);
    }
    let has_phase = |row: &&Value| row["path"].as_array().is_some_and(|path| !path.is_empty());
    assert_eq!(rows(&report["symbols"]).iter().find(has_phase), None);
}

#[test]
fn a_running_process_has_the_stack_and_the_system_call_of_each_worker() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["sampled", "until-input"]);
    let pid = host.pid().to_string();
    let report = sandbox.phasetop(&["report", "--json", "--stacks", &pid]).expect_status(0).json();
    let position = |worker: &Value, name: &str| {
        rows(&worker["stack"]).iter().position(|frame| frame["name"] == name).unwrap()
    };
    let main = named(&report["workers"], "main");
    assert_eq!([&main["state"], &main["system_call"]], ["blocked", "read"]);
    assert!(main["waits_for"].as_str().unwrap().starts_with("pipe:["));
    assert!(position(main, "sampled::wait_for_input") < position(main, "sampled::main"));
    assert_eq!(named(&report["workers"], "compiler")["state"], "running");
    // The probe's own thread is not the program's.
    assert_eq!(rows(&report["threads"]).len(), 2);
    assert!(sum(&report["symbols"], &json!(["Input"]), "blocked_self_samples", |_| true) > 0);

    let text = sandbox.phasetop(&["report", "--stacks", &pid]).expect_status(0).stdout;
    assert!(
        text.contains("in Input: blocked in read on pipe:[")
            && text.contains("sampled::wait_for_input"),
        "{text}"
    );
    assert!(host.finish().0.success());
}

#[test]
fn a_program_with_no_probe_has_its_threads_and_its_hottest_symbols() {
    let sandbox = Sandbox::default();
    let mut host =
        Host::spawn(sandbox.command(example("sampled")).arg("until-input").env("PHASETOP", "off"));
    host.wait_for_line("ready");
    let report = sandbox
        .phasetop(&[&["report", "--json", &host.pid().to_string()], &sampling()[..]].concat())
        .expect_status(0)
        .json();
    assert!(
        OWN_CODE.iter().any(|code| report["symbols"][0]["name"] == code.2),
        "{}",
        report["symbols"]
    );
    assert_eq!(named(&report["workers"], "sampled")["system_call"], "read");
    assert!(number(&named(&report["sampling"]["threads"], "compiler")["samples"]) > 0);
    // The thread that only waits is not what the program spends its time on.
    assert_eq!(report["sampling"]["blocked_samples"], 0);
}

#[test]
fn a_running_process_is_sampled_beside_another_source() {
    let sandbox = Sandbox::default();
    let trace = r#"[{"ph":"X","name":"Parse","ts":0,"dur":5,"pid":1,"tid":1}]"#;
    std::fs::write(sandbox.path().join("a.json"), trace).unwrap();
    let mut host = Host::spawn(sandbox.command(example("sampled")).arg("until-input"));
    host.wait_for_line("ready");
    let sources = ["report", "--json", "a.json", &host.pid().to_string()];
    let report = sandbox.phasetop(&[&sources[..], &sampling()].concat()).expect_status(0).json();
    assert_eq!(named(&report["phases"], "Parse")["total_ns"], 5000);
    let is_own = |row: &&Value| OWN_CODE.iter().any(|code| row["name"] == code.2);
    let hottest = rows(&report["symbols"]).iter().find(is_own).unwrap();
    assert!(OWN_CODE.iter().any(|code| hottest["path"] == json!([code.1])), "{hottest}");
}

#[test]
fn the_children_of_a_script_are_sampled_and_its_exit_status_is_kept() {
    let script = format!("PHASETOP=off '{}' alternate 300; exit 7", example("sampled"));
    for method in [working_method(), "ptrace"] {
        let arguments = ["run", "--stacks", "--stack-method", method, "--", "sh", "-c", &script];
        let text = Sandbox::default().phasetop(&arguments).expect_status(7).stderr;
        assert!(text.contains("Hottest code by thread") && text.contains("sampled::"), "{text}");
    }
}

#[test]
fn a_recording_holds_the_names_and_folds_into_the_measured_time_of_each_phase() {
    let sandbox = Sandbox::default();
    let program = sandbox.path().join("sampled");
    std::fs::hard_link(example("sampled"), &program)
        .or_else(|_| std::fs::copy(example("sampled"), &program).map(drop))
        .unwrap();
    let record =
        [&["record", "-o", "run.ptop"][..], &sampling(), &["--", "./sampled", "alternate", "500"]];
    sandbox.phasetop(&record.concat()).expect_status(0);
    std::fs::remove_file(program).unwrap();
    let report = sandbox.phasetop(&["report", "--json", "run.ptop"]).expect_status(0).json();
    assert_each_phase_has_its_own_code(&report);

    let folded =
        sandbox.phasetop(&["export", "--format", "folded", "run.ptop"]).expect_status(0).stdout;
    for (function, phase, symbol) in OWN_CODE {
        let lines = folded.lines().filter(|line| line.starts_with(&format!("{function};{phase}")));
        let lines: Vec<(&str, &str)> = lines.map(|line| line.rsplit_once(' ').unwrap()).collect();
        assert!(
            lines.iter().any(|(stack, _)| stack.ends_with(&format!("sampled::alternate;{symbol}"))),
            "{folded}"
        );
        let time: u64 = lines.iter().map(|(_, time)| time.parse::<u64>().unwrap()).sum();
        assert_eq!(time, number(&named(&report["phases"], phase)["self_ns"]));
    }
    let focused = sandbox
        .phasetop(&["report", "--timing-focus", "input.c", "run.ptop"])
        .expect_status(0)
        .stdout;
    assert!(focused.contains("scan_tokens") && !focused.contains("write_code"), "{focused}");
}

#[test]
fn a_probe_lets_others_trace_it_only_when_asked_to() {
    let sandbox = Sandbox::default();
    for (setting, signal) in [(None, None), (Some("0"), None), (Some("1"), Some(libc::SIGSYS))] {
        let mut command = sandbox.command(example("sampled"));
        command.arg("alternate").envs(setting.map(|setting| ("PHASETOP_ALLOW_TRACING", setting)));
        kill_if_it_allows_tracing(&mut command);
        assert_eq!(command.status().unwrap().signal(), signal, "{setting:?}");
    }
}

#[test]
fn the_folded_stacks_of_a_build_count_its_time_once() {
    let sandbox = Sandbox::default();
    std::fs::write(sandbox.path().join("big.cpp"), "#include <regex>\n").unwrap();
    let arguments = ["export", "--format", "folded", "--stacks", "--", "c++", "-c", "big.cpp"];
    let folded = sandbox.phasetop(&arguments).expect_status(0).stdout;
    assert!(
        folded.lines().any(|line| line.starts_with("cc1plus;") || line.starts_with("c++;")),
        "{folded}"
    );
    assert!(!folded.contains("big.cpp;"), "{folded}");
}
