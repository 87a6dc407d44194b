//! Figures of the text report, on runs with a clock of their own.

use phasetop_ledger::message::ProcessSample;
use phasetop_ledger::page_faults::{FaultCount, PageFaults};
use phasetop_ledger::sampling::{CodeFrame, SampleContext, SpansAtSample};
use phasetop_ledger::{Bytes, Message, Nanos, PathId, Quality, StreamId, WorkerId};
use phasetop_model::columns::Totals;
use phasetop_model::findings::findings;
use phasetop_model::model::{FunctionQuery, Model, RowGrouping};
use phasetop_model::profile::{ProfileBuilder, Samples};
use phasetop_model::scripted;
use phasetop_protocol::event::Event;

use super::{Contents, Selection, memory, rankings, spans, stacks, timing};
use crate::document::{self, Format, RowLimit, Section};

fn text(section: Section) -> String {
    document::text::render(&[section])
}

fn mean_millis(totals: Totals<'_>) -> (u64, Quality) {
    totals.mean().map(|mean| (mean.amount / 1_000_000, mean.quality)).unwrap()
}

#[test]
fn the_mean_of_a_phase_inside_itself_is_that_of_its_spans_in_every_summary() {
    // The spans of A take 600, 400, 300 and 100 ms, and the third is inside B.
    let model = scripted::model(&["p:A 200 p:A p:B p:A 200 p:A 100 /p /p /p 100 /p /p"]);
    let means = |summary| {
        let mut timers = model.timers(summary);
        timers.retain(|timer| model.names.leaf_name(timer.path) == "A");
        timers.iter().map(|timer| mean_millis(timer.totals()).0).collect::<Vec<_>>()
    };
    assert_eq!(means(RowGrouping::Name), [350]);
    assert_eq!(means(RowGrouping::Partial), [600, 250, 300]);
    assert_eq!(means(RowGrouping::Complete), [600, 400, 300, 100]);
    assert_eq!(means(RowGrouping::Thread), [600, 400, 300, 100]);
}

#[test]
fn the_mean_of_a_recursive_function_is_a_bound_only_where_the_stream_does_not_time_recursion() {
    let mut messages = scripted::messages(&["f:a 200 f:b f:a 100 /f /f /f"], usize::MAX);
    let mean = |messages: &[Message]| {
        let model = scripted::applied(Model::default(), messages.to_vec());
        mean_millis(model.function("a").unwrap().totals())
    };
    assert_eq!(mean(&messages), (200, Quality::Exact));
    messages.retain(|message| !matches!(message, Message::Capabilities(_)));
    assert_eq!(mean(&messages).1, Quality::AtLeast);
}

#[test]
fn a_functions_percentage_is_of_all_busy_time() {
    let model = scripted::model(&["p:Parse 200 /p f:f p:RegAlloc 200 /p /f"]);
    let table = text(timing::functions(&model, FunctionQuery::default()));
    assert!(table.contains(" 50.0% "), "{table}");
}

#[test]
fn an_open_function_runs_only_while_its_process_does_and_is_among_the_slowest_spans() {
    let mut messages = scripted::messages(&["p:Lex 10 /p f:stuck 290"], usize::MAX);
    let end = messages.pop().unwrap();
    let mut live = Model::default();
    live.apply(Event::Messages(StreamId(0), messages));
    let (mut finished, mut killed) = (live.clone(), live.clone());
    finished.apply(Event::Messages(StreamId(0), vec![end]));
    killed.apply(Event::Closed(StreamId(0)));
    for (model, word) in [(live, "running"), (finished, "unfinished"), (killed, "unfinished")] {
        let functions = text(rankings::functions(
            &model,
            FunctionQuery::default(),
            RowLimit::first(None),
            Format::Text,
        ));
        assert!(functions.contains(word), "{functions}");
        let slowest = text(spans::section(&model, FunctionQuery::default(), Format::Text));
        assert!(slowest.lines().nth(2).unwrap().contains("≥290 ms"), "{slowest}");
    }
}

#[test]
fn a_page_says_when_it_leaves_out_spans() {
    let says_so = |count: usize| {
        let model = scripted::model(&["p:Lex 1 /p ".repeat(count).trim_end()]);
        text(spans::section(&model, FunctionQuery::default(), Format::Page)).contains("left out")
    };
    assert_eq!([says_so(500), says_so(501)], [false, true]);
}

#[test]
fn each_phase_names_the_function_of_a_library_that_has_much_of_its_time() {
    let mut builder = ProfileBuilder::default();
    for (phase, function) in [("Blocks", "split"), ("Inline", "search")] {
        let frames =
            [(function, "/site-packages/text/a.py"), ("convert", "b.py")].map(|(name, file)| {
                builder.frame(CodeFrame {
                    name: name.into(),
                    file: Some(file.into()),
                    ..CodeFrame::default()
                })
            });
        let spans = SpansAtSample { function: None, phases: vec![phase.into()] };
        builder.add(SampleContext::Spans(spans), &frames, 1, Samples { running: 50, blocked: 0 });
    }
    let model = scripted::applied(Model::default(), builder.take_messages());
    let table = text(stacks::code_by_phase(&model, Format::Text));
    assert!(table.contains("under it: split") && table.contains("under it: search"), "{table}");
}

#[test]
fn without_page_faults_a_rise_names_only_what_ran_alone_while_most_of_it_happened() {
    // RSS rises by 300 MiB in the first 100 ms, and then by 1 MiB at each tick.
    let finding = |scripts: &[&str]| {
        let mut messages = scripted::messages(scripts, usize::MAX);
        messages.insert(1, Message::Sample(ProcessSample::default()));
        for message in &mut messages {
            if let Message::Sample(ProcessSample { time, rss, .. }) = message {
                let ticks = time.0 / Nanos::from_millis(50).0;
                *rss = Some(Bytes((1 + 150 * ticks.min(2) + ticks) << 20));
            }
        }
        let findings = findings(&scripted::applied(Model::default(), messages));
        findings.into_iter().find(|finding| finding.text.starts_with("RSS rose")).unwrap().text
    };
    assert!(finding(&["p:Hog 100 /p p:Innocent 900 /p"]).ends_with("mostly while `Hog` ran."));
    assert!(
        !finding(&["p:Hog 20 /p p:Innocent 40 /p p:Hog 20 /p p:Innocent 920 /p"]).contains('`')
    );
    assert!(!finding(&["p:Hog 100 /p", "p:Innocent 1000 /p"]).contains('`'));
}

#[test]
fn page_faults_name_no_taker_where_frees_or_huge_pages_could_explain_the_rise() {
    // RSS rises by 400 MiB in one tick, which is 102,400 small pages or 200 huge ones.
    let report = |of_a: u64, of_b: u64| {
        let mut messages = scripted::messages(&["f:a 25 /f f:b 25 /f"], usize::MAX);
        let at = messages.iter().position(|it| matches!(it, Message::Sample(_))).unwrap();
        let sample = |millis, mib: u64, faults| {
            let (rss, page_faults) = (Some(Bytes(mib << 20)), Some(faults));
            Message::Sample(ProcessSample {
                time: Nanos::from_millis(millis),
                rss,
                page_faults,
                ..ProcessSample::default()
            })
        };
        let row = |name: &str, count| FaultCount {
            path: PathId::ROOT,
            function: Some(name.into()),
            count,
        };
        let faults = PageFaults { worker: WorkerId(1), rows: vec![row("a", of_a), row("b", of_b)] };
        messages.splice(
            at..=at,
            [sample(0, 1, 0), sample(50, 401, of_a + of_b), Message::PageFaults(faults)],
        );
        let model = scripted::applied(Model::default(), messages);
        let finding = findings(&model).into_iter().find(|it| it.text.starts_with("RSS rose"));
        (finding.unwrap().text, text(memory::rises(&model)))
    };
    assert!(report(92_160, 10_240).0.ends_with("≈90% of that was taken in `a`."));
    for ((finding, table), caveat) in
        [(report(500_000, 102_400), "freed"), (report(5000, 200), "huge")]
    {
        assert!(!finding.contains('`') && table.contains(caveat), "{finding}\n{table}");
    }
}

#[test]
fn in_a_phase_no_figure_is_the_whole_functions() {
    let model = scripted::model(&[
        "f:mixed p:Parse 700 blame_ns:333000000 /p p:Emit 100 /p p:Emit 200 /p /f \
         p:Emit f:inside 50 blame_ns:11000000 /f /p p:Link 5 /p",
    ]);
    let report = |phase: &str, json| {
        let selection = Selection { phase: Some(phase.into()), ..Selection::default() };
        super::render(&model, &Contents { json, selection, ..Contents::default() }).unwrap().text
    };
    let words = report("Emit", false).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("in phase of its time count ≈blame function"), "{words}");
    assert!(words.contains(" 300 ms 30% 2 – mixed Emit 100% "), "{words}");
    let json: serde_json::Value = serde_json::from_str(&report("Emit", true)).unwrap();
    let [mixed, inside] = [0, 1].map(|at| &json["functions"][at]);
    assert!(mixed["blame_ns"].is_null() && mixed["self_ns"] == 1_000_000_000, "{mixed}");
    assert_eq!(inside["blame_ns"], 11_000_000);
    assert!(report("Link", false).contains("No function has been open in Link."));
}

#[test]
fn a_report_folds_recursion_unless_a_summary_is_asked_for() {
    let model = scripted::model(&[&("p:Sema 1 p:Ctfe 1 ".repeat(15) + &"/p ".repeat(30))]);
    let phases = |summary| text(rankings::timers(&model, summary, Format::Text));
    let folded = phases(None);
    assert_eq!(folded.matches("Ctfe").count(), 1, "{folded}");
    assert!(folded.lines().nth(2).unwrap().starts_with("  30.0 ms  15.0 ms"), "{folded}");
    assert_eq!(phases(Some(RowGrouping::Complete)).matches(" Ctfe\n").count(), 15);
}

#[test]
fn phases_that_recur_through_each_other_in_every_order_are_listed_by_name() {
    let orders = (0..64).map(|n| [n / 16, n / 4 % 4, n % 4]);
    let span = |[a, b, c]: [u32; 3]| format!("p:P{a} p:P{b} p:P{c} p:P{c} 1 /p /p /p /p ");
    let model = scripted::model(&[&orders.map(span).collect::<String>()]);
    let phases = text(rankings::timers(&model, None, Format::Text));
    assert!(phases.starts_with("Phases by name"), "{phases}");
    assert_eq!(phases.matches("16.0 ms     25%").count(), 4, "{phases}");
}
