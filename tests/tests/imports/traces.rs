//! Trace Event files and clang's build folders, through the real binary.

use std::fs;

use phasetop_tests::{Sandbox, example, named, number, rows};
use serde_json::{Value, json};

use crate::reports::{fixture, of_events, of_fixture, of_text, report, run_on, times, warnings};

#[test]
fn a_function_has_the_time_of_the_front_end_the_optimiser_and_code_generation() {
    let report = of_fixture("optimizer.clang14.json");
    let slowest = &report["functions"][0];
    assert_eq!(slowest["name"], "hot::giant");
    assert!((419_656_000..430_000_000).contains(&number(&slowest["total_ns"])));
    let passes: Vec<&Value> =
        rows(&slowest["paths"]).iter().filter_map(|part| rows(&part["path"]).last()).collect();
    for pass in ["CodeGen Function", "GVNPass", "X86 DAG->DAG Instruction Selection"] {
        assert!(passes.contains(&&json!(pass)), "{pass}");
    }
    assert_eq!(times(&report["phases"], "OptFunction"), [4, 179_202, 27_465]);
    assert_eq!((rows(&report["workers"]).len(), &report["warnings"]), (1, &json!([])));
    assert!(!report["functions"].to_string().contains("optimizer.cpp"));
}

#[test]
fn headers_that_overlap_declarations_leave_the_totals_exact() {
    let report = of_fixture("containers.clang23.json.gz");
    assert_eq!(
        times(&report["phases"], "ParseDeclarationOrFunctionDefinition")[..2],
        [39, 108_660]
    );
    assert_eq!(named(&report["phases"], "Source")["count"], 115);
    let own: u64 = rows(&report["phases"]).iter().map(|phase| number(&phase["self_ns"])).sum();
    assert_eq!((own, &report["warnings"]), (887_930_000, &json!([])));
    named(&report["functions"], "[class] std::vector");
    named(
        &report["functions"],
        "[header] /opt/conda/x86_64-conda-linux-gnu/sysroot/usr/include/sys/cdefs.h",
    );
}

#[test]
fn other_producers_give_their_units_of_work_and_counters() {
    let tsc = of_fixture("tsc59.json.gz");
    assert_eq!(named(&tsc["phases"], "checkSourceFile")["self_ns"], 771_427_212);
    named(&tsc["functions"], "/proj/demo.ts");
    let node = of_fixture("node20.json.gz");
    assert_eq!(times(&node["phases"], "MinorGC"), [21, 403_637, 58_337]);
    assert!(number(&named(&node["counters"], "count::zipped")["value"]) > 0);
    assert!(warnings(&node).contains("async events skipped"));

    let call = |start, length| json!({"ph": "X", "cat": "fee", "name": "fib (a.py:1)", "ts": start, "dur": length});
    let python = of_text(json!([call(2, 3), call(0, 10)]).to_string());
    assert_eq!(times(&python["functions"], "fib (a.py:1)"), [2, 10, 10]);
}

#[test]
fn a_counter_is_its_last_value_in_each_process() {
    let level = |pid, time, used: f64| json!({"ph": "C", "pid": pid, "name": "heap", "ts": time, "args": {"used": used}});
    let report =
        of_text(json!([level(1, 9, 4.0), level(1, 2, 7.0), level(2, 1, 1.25)]).to_string());
    assert_eq!(named(&report["counters"], "heap.used")["value"], 5);
    assert!(
        warnings(&report).contains("1 counter fell")
            && warnings(&report).contains("1 counter rounded")
    );
}

#[test]
fn events_pair_up_in_any_order_and_faults_are_counted() {
    let report = of_events(
        "E stray 0, B B 1, E B 9, B next 10, B A 0.5, E A 10, E zero 11, B zero 11, E next 12, B C 12, E D 13, B open 14, X bad 1, X last 15 5",
    );
    let all = ["A", "B", "next", "zero", "C", "open"].map(|name| times(&report["phases"], name));
    assert_eq!(all, [[1, 9, 1], [1, 8, 8], [1, 2, 2], [1, 0, 0], [1, 1, 1], [1, 6, 1]]);
    for warning in
        ["1 end event skipped", "1 end event named another", "1 unfinished span", "1 event skipped"]
    {
        assert!(warnings(&report).contains(warning), "{warning}");
    }
}

#[test]
fn overlaps_keep_their_totals_and_rounding_is_no_overlap() {
    let crossed = of_events("X A 0 10, X B 5 10");
    assert_eq!(
        [times(&crossed["phases"], "A"), times(&crossed["phases"], "B")],
        [[1, 10, 5], [1, 10, 10]]
    );
    assert!(warnings(&crossed).contains("1 span outlasted"));
    let rounded = of_events("X A 0 10.001, X B 10 10, X C 15 5.001");
    let paths: Vec<&Value> = rows(&rounded["paths"]).iter().map(|row| &row["path"]).collect();
    assert_eq!(
        (json!(paths), &rounded["warnings"]),
        (json!([["A"], ["B"], ["B", "C"]]), &json!([]))
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_report() {
    let text = fs::read_to_string(fixture("optimizer.clang14.json")).unwrap();
    let pretty = serde_json::to_string_pretty(&text.parse::<Value>().unwrap()).unwrap();
    let each_line = |before: &str, after: &str| -> String {
        pretty.lines().map(|line| format!("{before}{line}{after}\n")).collect()
    };
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = of_text(&text);
    for saved in [
        format!("\u{feff}{}", each_line("", "\r")).into_bytes(),
        each_line("2024-05-01T12:00:01.1234567Z ", "").into(),
        each_line("\x1b[1;39m", "\x1b[0m").into(),
        text[..text.rfind(']').unwrap()].into(),
        wide,
    ] {
        assert_eq!(of_text(saved), clean);
    }
}

#[test]
fn a_file_cut_at_any_byte_keeps_its_whole_events() {
    let first = r#"{"traceEvents":[{"ph":"X","name":"A","ts":0,"dur":4}"#;
    let rest = r#",{"ph":"X","x":[-1.5e+3,null],"name":"é\u00e9","ts":5.5,"dur":1}],"beginningOfTime":12}"#;
    for cut in 0..rest.len() {
        let report = of_text([first.as_bytes(), &rest.as_bytes()[..cut]].concat());
        assert_eq!(times(&report["phases"], "A"), [1, 4, 4]);
        let has_lost_an_event = (2..=rest.find('}').unwrap()).contains(&cut);
        assert!(
            !has_lost_an_event
                || warnings(&report).contains("cut off in the value at line 1, column 54")
        );
    }
    let clang = fs::read_to_string(fixture("optimizer.clang14.json")).unwrap();
    let between = of_text(&clang[..=clang[..9000].rfind("},{").unwrap()]);
    assert!(warnings(&between).contains("the outermost spans may be missing"));
    let gzipped = fs::read(fixture("containers.clang23.json.gz")).unwrap();
    assert_eq!(of_text(&gzipped[..gzipped.len() / 2])["status"], "cut-off");
}

#[test]
fn events_may_lie_across_the_reader_s_windows() {
    let event = |at| format!(r#"{{"ph":"X","name":"A","ts":{}.5,"x":-1.5e3,"dur":1}},"#, at * 2);
    let events: String = (0..20_000).map(|at| event(at) + "\n").collect();
    assert_eq!(times(&of_text(format!("[{events}"))["phases"], "A"), [20_000; 3]);
    let report = of_text(format!("[{events} {{\"ph\":,\n{events}"));
    assert_eq!(named(&report["phases"], "A")["count"], 40_000);
    assert!(
        warnings(&report)
            .contains("1 broken event skipped: not valid JSON, at line 20001, column 2")
    );
}

#[test]
fn anything_else_is_refused_with_its_cause() {
    for (bytes, cause) in [
        ("", "it is empty"),
        ("\x7fELF\0\0", "binary data"),
        (r#"{"name": "app"}"#, "has no trace events"),
        (r#"[{"ph":"i","ts":1}]"#, "none of its events is a span"),
        (r#"[{"ph":"X","ts":1e300,"dur":1}]"#, "1 event skipped"),
        (r#"[{"ph":"B","ts":1}][{"ph":"E"}]"#, "expected the end of the trace"),
        ("\nhello", "line 2 is `hello`"),
    ] {
        let error = run_on(bytes).expect_status(2).stderr;
        assert!(error.contains("t.json") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_folder_is_laid_out_by_start_times() {
    let sandbox = Sandbox::default();
    let build = sandbox.path().join("build");
    fs::create_dir_all(build.join("src")).unwrap();
    fs::write(build.join("compile_commands.json"), r#"[{"file": "a.cpp"}]"#).unwrap();
    assert!(report(&sandbox, "./build").expect_status(2).stderr.contains("-ftime-trace"));
    fs::copy(fixture("optimizer.clang14.json"), build.join("src/z.cpp.json")).unwrap();
    fs::copy(fixture("add.clang23.g0.json"), build.join("a.cpp.json")).unwrap();
    fs::write(build.join("damaged.json"), r#"{"traceEvents":[{"ph":"X";}"#).unwrap();

    let report = report(&sandbox, "./build").expect_status(0).json();
    assert_eq!(times(&report["phases"], "ExecuteCompiler")[..2], [2, 517_750 + 13_344]);
    assert_eq!(report["functions"][0]["name"], "hot::giant");
    let ids = ["src/z.cpp", "a.cpp"].map(|name| number(&named(&report["workers"], name)["id"]));
    assert_eq!(ids, [1, 2]);
    // Their `beginningOfTime`s are 2.728 s apart.
    assert_eq!(number(&report["wall_ns"]) / 10_000_000, 274);
    assert!(warnings(&report).contains("1 JSON file skipped"));
    assert!(warnings(&report).contains("damaged.json is skipped: 1 broken event"));
}

#[test]
fn our_own_export_reads_back() {
    let sandbox = Sandbox::default();
    let workload = example("workload");
    sandbox.phasetop(&["record", "-o", "run", "--", &workload, "pipeline"]).expect_status(0);
    sandbox.phasetop(&["export", "--format", "chrome", "-o", "t.json", "./run"]).expect_status(0);
    let [before, after] =
        ["./run", "./t.json"].map(|path| report(&sandbox, path).expect_status(0).json());
    for list in ["phases", "functions"] {
        assert_eq!(rows(&before[list]).len(), rows(&after[list]).len());
        for row in rows(&before[list]) {
            let again = named(&after[list], row["name"].as_str().unwrap());
            assert_eq!(
                ["count", "total_ns", "self_ns"].map(|key| &row[key]),
                ["count", "total_ns", "self_ns"].map(|key| &again[key])
            );
        }
    }
    assert_eq!((rows(&after["workers"]).len(), &after["counters"]), (3, &json!([])));
    assert!(number(&after["rss_peak_bytes"]).abs_diff(number(&before["rss_peak_bytes"])) < 1 << 20);

    let lacking = json!({"traceEvents": [{"ph": "X", "ts": 0, "dur": 1}], "otherData": {"producer": "phasetop", "warnings": ["9 spans are missing"]}});
    assert!(warnings(&of_text(lacking.to_string())).contains("9 spans are missing"));
}

#[test]
fn a_long_tree_leaves_out_its_lightest_rows_and_says_so() {
    let sandbox = Sandbox::default();
    let span = |name: &str, ts: u32, dur: u32| json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur});
    let mut events = vec![span("Heavy", 0, 1_000_000)];
    events.extend((0..50).map(|at| span(&format!("Light{at}"), 1 + 2 * at, 1)));
    std::fs::write(sandbox.path().join("trace"), json!(events).to_string()).unwrap();
    let text = sandbox.phasetop(&["report", "./trace"]).stdout;
    let tree = text.split_once("Phases\n").unwrap().1.split("\n\n").next().unwrap();
    assert!(tree.contains("Heavy") && !tree.contains("Light") && tree.contains("and 50 more"));
    let whole = sandbox.phasetop(&["report", "--summary", "complete", "./trace"]).stdout;
    assert!(whole.contains("Light49"), "{whole}");
}
