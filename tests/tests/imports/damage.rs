//! Traces as tracers really write them, and files that are no traces.

use std::fs;

use phasetop_tests::{Sandbox, named, number};
use serde_json::json;

use crate::reports::{fixture, names, of_fixture, of_text, report, run_on, span, times, warnings};

const FIRST: &str = r#"{"name": "load", "ph": "X", "ts": 0, "dur": 1000}"#;
const LAST: &str = r#"{"name": "store", "ph": "X", "ts": 5000, "dur": 2000}"#;

fn event_with(name: &str, args: &str) -> String {
    format!(r#"{{"name":"{name}","ph":"X","ts":2000,"dur":500,"args":{{{args}}}}}"#)
}

#[test]
fn what_is_not_json_in_a_field_that_is_not_needed_changes_nothing() {
    let with = |args| of_text(format!("[{FIRST},{},{LAST}]", event_with("step", args)));
    let clean = with("");
    for args in
        [r#""a":NaN,"b":[-Infinity,inf,-nan(ind)]"#, r#""a":"\ud83d""#, r#""loc":"D:\dev\m.d""#]
    {
        assert_eq!(with(args), clean, "{args}");
    }
    named(&of_text(format!("[{}]", event_with(r"cut \ud83d", "")))["phases"], "cut \u{fffd}");
}

#[test]
fn a_broken_event_is_skipped_and_counted_with_its_line() {
    for name in
        [r"lib\util", r#"{"kind": "x"}(3): go"#, "a = 1\n(1)", r#"say "hi""#, r"C:\", r#"a"}b"#]
    {
        let broken = event_with(name, r#""list":[{"name":"a"},{"name":"b"}]"#);
        for text in [
            format!("{{\"traceEvents\":[\n{FIRST},\n{broken},\n{LAST}\n]}}"),
            format!("\n\n[{FIRST},{broken},{LAST}]"),
            format!("\n\n{broken}\n{FIRST}\n{LAST}\n"),
            format!("[{FIRST},\n{LAST},\n{broken}]\n"),
        ] {
            let report = of_text(&text);
            assert_eq!(
                (names(&report["phases"]), &report["status"]),
                (vec!["store", "load"], &json!("finished")),
                "{text}"
            );
            assert!(
                warnings(&report).contains("1 broken event skipped: not valid JSON, at line 3,"),
                "{text}"
            );
        }
    }
    let broken = event_with(r"a\b\c", "");
    let report = of_text(format!("[{FIRST},\n{}{LAST}]", format!("{broken},\n").repeat(100)));
    assert!(warnings(&report).contains("100 broken events skipped"));
}

#[test]
fn events_need_no_brackets_and_no_commas() {
    let clean = of_text(format!("[{FIRST},{LAST}]"));
    for text in [
        format!("{FIRST}\n{LAST}\n"),
        format!("{FIRST},\n{LAST},\n"),
        format!("{{\"version\": 2}}\n{FIRST}\n{LAST}"),
    ] {
        assert_eq!(of_text(&text), clean, "{text}");
    }
    assert_eq!(of_text(format!("{FIRST}\n{}", &LAST[..20]))["status"], "cut-off");
}

#[test]
fn the_stale_end_of_an_overwritten_file_is_ignored_with_a_warning() {
    let gzipped = fs::read(fixture("tsc59.json.gz")).unwrap();
    let report = of_text([&gzipped[..], &gzipped[100..200]].concat());
    assert_eq!(report["phases"], of_fixture("tsc59.json.gz")["phases"]);
    assert!(warnings(&report).contains("stale bytes"));
    let report = of_text(format!("[{FIRST}]\n{}]", &LAST[9..]));
    assert!(warnings(&report).contains("the text from line 2, column 1 on is ignored"));
}

#[test]
fn async_spans_are_the_phases_of_a_trace_that_has_no_others() {
    let report = of_fixture("tracing-chrome-async.json");
    assert_eq!(times(&report["phases"], "parse"), [2, 74_233, 74_233]);
    assert_eq!(names(&report["functions"]), ["src/b.rs", "src/a.rs"]);
    assert_eq!((names(&report["workers"]).len(), &report["warnings"]), (2, &json!([])));
}

#[test]
fn a_trace_of_the_linker_that_lacks_its_end_is_cut_off() {
    let text = fs::read_to_string(fixture("lld.time-trace")).unwrap();
    assert_eq!(of_text(&text)["status"], "finished");
    assert_eq!(of_text(&text[..=text[..3000].rfind("},{").unwrap()])["status"], "cut-off");
}

#[test]
fn times_since_1970_keep_their_nanoseconds() {
    let event = |index: u64| {
        let (micros, nanos) = (1_712_000_000_000_000 + index * 441 / 1000, index * 441 % 1000);
        format!(r#"{{"name":"slice","ph":"X","ts":{micros}.{nanos:03},"dur":0.430}}"#)
    };
    let report = of_text((0..40).map(event).collect::<Vec<_>>().join("\n"));
    let slice = named(&report["phases"], "slice");
    assert_eq!(
        ["count", "total_ns", "self_ns"].map(|key| number(&slice[key])),
        [40, 17_200, 17_200]
    );
    assert_eq!(report["wall_ns"], 39 * 441 + 430);
}

#[test]
fn a_folder_that_mixes_builds_says_so() {
    let sandbox = Sandbox::default();
    let write = |name: &str, seconds: u64| {
        let events = [span("ExecuteCompiler", "", 0, 2_000_000, json!({}))];
        let trace = json!({"traceEvents": events, "beginningOfTime": (1_700_000_000 + seconds) * 1_000_000});
        fs::write(sandbox.path().join(name), trace.to_string()).unwrap();
        warnings(&report(&sandbox, "./").expect_status(0).json())
    };
    assert_eq!([write("a.json", 0), write("b.json", 60)], ["[]", "[]"]);
    assert!(write("c.json", 86_400).contains("seems to mix 2 builds: 2 files of 3 ended"));
}

#[test]
fn a_foreign_file_is_refused_with_what_it_seems_to_be_and_what_is_read() {
    for (bytes, seems) in [
        (&b"PK\x03\x04\0\0\0\0\0"[..], "a zip archive"),
        (b"\x81rforpm\xff\x05\0", "a raw MemProf profile"),
        (b"===\n  ... Pass execution timing report ...\n", "-ftime-trace instead"),
        (br#"{"nodes": [], "startTime": 1}"#, "JSON with the keys `nodes`, `startTime`"),
        (b"name,seconds\nparse,1\n", "plain text"),
    ] {
        let error = run_on(bytes).expect_status(2).stderr;
        assert!(error.contains(seems) && error.contains("Trace Event JSON; ninja's"), "{error}");
    }
}
