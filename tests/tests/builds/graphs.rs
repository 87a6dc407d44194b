//! Dependencies: from `needs`, the flows of a trace, the files that commands name, and `build.ninja`.

use phasetop_tests::{Sandbox, example, number, rows};
use serde_json::{Value, json};

use crate::{names, report, sandbox_with};

#[test]
fn calls_of_needs_give_the_chain_of_a_run_on_one_thread() {
    let built = report(&Sandbox::default(), &["--forecast", "1,2", "--", &example("needs")], 0);
    assert_eq!(names(&built["critical_path"]), ["parse", "check", "emit"]);
    assert_eq!((&built["critical_path_source"], &built["warnings"]), (&json!("needs"), &json!([])));
    let [one, two] = [0, 1].map(|index| number(&built["forecasts"][index]["wall_ns"]));
    assert_eq!(one, number(&built["wall_ns"]));
    assert!(one - two >= 299_000_000);
}

/// Spans are a name, a thread, a start and an end. Flows are a thread and a moment at each end. All
/// times are in milliseconds.
fn trace(spans: &[(&str, u32, u64, u64)], flows: &[[(u32, u64); 2]]) -> Value {
    let mut events = Vec::new();
    for &(name, tid, start, end) in spans {
        let (ts, dur) = (start * 1000, (end - start) * 1000);
        events.push(json!({"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur}));
    }
    for (id, ends) in flows.iter().enumerate() {
        for (phase, (tid, time)) in ["s", "f"].into_iter().zip(ends) {
            let ts = time * 1000;
            events.push(json!({"ph": phase, "bp": "e", "id": id, "name": "needs", "cat": "c", "pid": 1, "tid": tid, "ts": ts}));
        }
    }
    let sandbox = sandbox_with(&[("trace.json", &Value::from(events).to_string())]);
    report(&sandbox, &["--forecast", "2", "trace.json"], 0)
}

/// Each step's name, duration and potential, in milliseconds.
fn path(report: &Value) -> Vec<(&str, u64, u64)> {
    let steps = rows(&report["critical_path"]).iter();
    let milliseconds = |value| number(value) / 1_000_000;
    steps
        .map(|it| {
            (
                it["name"].as_str().unwrap(),
                milliseconds(&it["duration_ns"]),
                milliseconds(&it["potential_ns"]),
            )
        })
        .collect()
}

#[test]
fn flows_give_the_chain_wherever_in_its_span_each_starts() {
    let spans = [
        ("main", 1, 0, 1200),
        ("slow", 1, 0, 500),
        ("a", 1, 500, 800),
        ("b", 1, 800, 1100),
        ("link", 1, 1100, 1200),
    ];
    let at_starts = [[(1, 500), (1, 800)], [(1, 800), (1, 1100)], [(1, 0), (1, 1100)]];
    let in_middles = [[(1, 650), (1, 950)], [(1, 950), (1, 1150)], [(1, 250), (1, 1150)]];
    let at_ends = [[(1, 800), (1, 800)], [(1, 1100), (1, 1100)], [(1, 500), (1, 1100)]];
    for flows in [at_starts, in_middles, at_ends] {
        let built = trace(&spans, &flows);
        assert_eq!(path(&built), [("a", 300, 100), ("b", 300, 100), ("link", 100, 100)]);
        assert_eq!(built["forecasts"][0]["wall_ns"], 700_000_000);
    }
}

#[test]
fn a_thread_that_starts_a_task_and_joins_it_is_no_cycle() {
    let built = trace(
        &[("main", 1, 0, 1000), ("task", 2, 100, 900)],
        &[[(1, 100), (2, 100)], [(2, 900), (1, 900)]],
    );
    assert_eq!(path(&built), [("main", 100, 100), ("task", 800, 800), ("main", 100, 100)]);
    assert_eq!(built["warnings"], json!([]));
}

#[test]
fn flows_in_a_cycle_give_a_path_and_a_warning() {
    let built =
        trace(&[("a", 1, 0, 100), ("b", 2, 100, 300)], &[[(1, 50), (2, 150)], [(2, 200), (1, 60)]]);
    assert_eq!(names(&built["critical_path"]), ["a", "b"]);
    assert!(built["warnings"].to_string().contains("cycle"));
}

#[test]
fn a_trace_whose_path_would_be_one_span_has_none() {
    let events = json!([
        {"ph": "X", "name": "set-up", "pid": 1, "tid": 1, "ts": 200, "dur": 300},
        {"ph": "X", "name": "forward", "pid": 1, "tid": 2, "ts": 100, "dur": 100},
        {"ph": "X", "name": "backward", "pid": 1, "tid": 2, "ts": 300, "dur": 100},
        {"ph": "s", "id": 1, "name": "f", "cat": "c", "pid": 1, "tid": 2, "ts": 150},
        {"ph": "f", "bp": "e", "id": 1, "name": "f", "cat": "c", "pid": 1, "tid": 2, "ts": 350},
    ]);
    let sandbox = sandbox_with(&[("trace.json", &events.to_string())]);
    assert_eq!(report(&sandbox, &["trace.json"], 0)["critical_path"], json!([]));
    assert!(!sandbox.phasetop(&["report", "trace.json"]).stdout.contains("ritical path"));
}

#[test]
fn the_files_of_make_and_of_a_script_give_the_chain_of_a_serial_build() {
    // The rename is too short to be seen, and `aside` is the slowest job.
    let steps = [
        "sleep 0.5; cat source > first.tmp",
        "mv first.tmp first",
        "sleep 0.6; cat source > aside",
        "sleep 0.5; cat < first > second",
        "sleep 0.3; cat aside second > last",
    ];
    let makefile = format!("all:\n\t{}\n", steps.join("\n\t"));
    let script = String::from_iter(steps.map(|step| format!("sh -c '{step}'\n")));
    for command in [&["make", "-s"][..], &["sh", "all.sh"]] {
        let sandbox = sandbox_with(&[("Makefile", &makefile), ("all.sh", &script), ("source", "")]);
        let built = report(&sandbox, &[&["--forecast", "2", "--"], command].concat(), 0);
        let mut path = names(&built["critical_path"]);
        path.retain(|&name| name != "first");
        assert_eq!(path, ["first.tmp", "second", "last"]);
        assert_eq!(built["critical_path_source"], "files");
        assert_eq!(built["critical_path"][0]["quality"], "estimated");
        assert!(
            number(&built["forecasts"][0]["wall_ns"]) + 500_000_000 < number(&built["wall_ns"])
        );
    }
}

#[test]
fn makes_that_a_parallel_make_ran_in_turn_follow_each_other() {
    // No slot is ever idle, so only the makes themselves show their order.
    let inner = "all: a.out b.out\n%.out: source\n\tsleep 0.4; cat source > $@\n";
    for (makefile, steps) in [
        ("all:\n\t$(MAKE) -C lib\n\tcd app && $(MAKE)\n", 2),
        (".PHONY: lib app\nall: lib app\nlib app:\n\t$(MAKE) -C $@\n", 1),
    ] {
        let sandbox = sandbox_with(&[
            ("Makefile", makefile),
            ("lib/Makefile", inner),
            ("lib/source", ""),
            ("app/Makefile", inner),
            ("app/source", ""),
        ]);
        let built = report(&sandbox, &["--forecast", "8", "--", "make", "-s", "-j2"], 0);
        let mut path = names(&built["critical_path"]);
        path.retain(|name| name.ends_with(".out"));
        assert_eq!(path.len(), steps, "{path:?}");
    }
}

#[test]
fn a_log_takes_its_graph_and_its_pools_from_the_manifest_and_diff_compares_the_paths() {
    let manifest = "pool one\n  depth = 1\nrule r\n  command = r\n  pool = $p\nbuild a: r\n  p = one\n\
                    build b: r\n  p = one\nbuild c: r\nbuild all: phony a b c\nbuild app: r all\n";
    let log = |a, b| {
        let lines =
            [(0, a, "a"), (a, b, "b"), (b, 900, "c"), (900, 1000, "app")].into_iter().zip(1..);
        let line = |((start, end, output), hash)| format!("{start}\t{end}\t0\t{output}\t{hash}\n");
        format!("# ninja log v5\n{}", String::from_iter(lines.map(line)))
    };
    let (old, new) = (log(400, 700), log(200, 700));
    let sandbox = sandbox_with(&[
        ("old/build.ninja", manifest),
        ("old/.ninja_log", &old),
        ("new/build.ninja", manifest),
        ("new/.ninja_log", &new),
    ]);
    let built = report(&sandbox, &["--forecast", "8", "old/.ninja_log"], 0);
    assert_eq!(path(&built), [("a", 400, 100), ("app", 100, 100)]);
    assert_eq!(built["forecasts"][0]["wall_ns"], 800_000_000);

    let diff = sandbox.phasetop(&["diff", "--json", "old", "new"]).expect_status(0).json();
    let step = |name| phasetop_tests::named(&diff["critical_path"], name);
    assert_eq!((&step("a")["state"], &step("b")["state"]), (&json!("vanished"), &json!("new")));
    assert_eq!(step("(whole path)")["change"], 100_000_000);
}

#[test]
fn jobs_that_share_one_core_are_forecast_without_their_wait_for_it() {
    let makefile = "all: a b c d\n\tfalse\na b c d:\n\t\
                    i=0; while [ $$i -lt 100000 ]; do i=$$((i + 1)); done; cat Makefile > $@\n";
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.split("Cpus_allowed_list:").nth(1).unwrap().trim_start();
    let core = cores.split(|c: char| !c.is_ascii_digit()).next().unwrap();
    let words = ["--forecast", "4", "--", "taskset", "-c", core, "make", "-s", "-j4"];
    let built = report(&sandbox_with(&[("Makefile", makefile)]), &words, 2);
    let job = phasetop_tests::named(&built["jobs"], "a");
    assert!(number(&job["cpu_wait_ns"]) > number(&job["cpu_ns"]), "{job}");
    assert!(number(&built["critical_path"][0]["duration_ns"]) < number(&built["wall_ns"]) / 2);
    let findings = built["findings"].to_string();
    assert!(findings.contains("The machine was the limit"), "{built}");
    // The build has failed, so how long all of it would take is not known.
    assert!(findings.contains("those that were seen would take"), "{built}");
}
