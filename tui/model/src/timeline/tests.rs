use phasetop_ledger::Nanos;
use phasetop_text::text;

use super::{Chart, Filler, SpanFilter, Step, TimeGrid, nested, slowest_spans, span_near, step};
use crate::model::{Model, PhaseFilter};
use crate::scripted;

fn millis(time: Nanos) -> u64 {
    time.0 / 1_000_000
}

/// Each span's row, function and path, in the order of time.
fn layout(script: &str) -> Vec<String> {
    let model = scripted::model(&[script]);
    let mut spans: Vec<_> = nested(model.workers()[0], Nanos::ZERO..Nanos::MAX, |_| true).collect();
    spans.sort_by_key(|span| (span.start, span.row));
    let names = |span: &super::NestedSpan<'_>| {
        text::path(span.function.into_iter().chain(model.names.path_names(span.path)))
    };
    spans.iter().map(|span| format!("{} {}", span.row, names(span))).collect()
}

#[test]
fn phases_and_functions_nest_in_one_chart_and_open_spans_are_in_it() {
    assert_eq!(
        layout("p:Build 1 f:a 1 p:Lex 70 /p 1 /f f:b p:Emit 5 /p /f f:c 1 p:Emit 9"),
        [
            "0 Build",
            "1 a › Build",
            "2 a › Build › Lex",
            "1 b › Build › Emit",
            "1 c › Build",
            "2 c › Build › Emit"
        ]
    );
}

#[test]
fn spans_that_overlap_without_nesting_take_turns_in_two_rows() {
    let rows = layout(&format!("p:A 1 {} /p", "f:f 1 /p p:A 1 /f 1 ".repeat(30)));
    assert!(rows.len() == 61 && rows.iter().all(|row| row.starts_with(['0', '1'])), "{rows:?}");
}

#[test]
fn steps_go_along_a_row_and_in_and_out() {
    let model = scripted::model(&["f:a 1 p:Lex 5 /p p:Emit 9 /p /f 60 f:b 1 p:Link 3 /p /f"]);
    let worker = model.workers()[0];
    let mut span = span_near(worker, Nanos::ZERO..Nanos::from_millis(10), 0).unwrap();
    let steps =
        [Step::Inward, Step::Earlier, Step::Later, Step::Later, Step::Outward, Step::Earlier];
    let visited = steps.map(|next| {
        span = step(worker, &span, next).unwrap();
        span.label(&model.names)
    });
    assert_eq!(visited, ["Emit", "Lex", "Emit", "Link", "b", "a"]);
    assert_eq!([Step::Earlier, Step::Outward].map(|next| step(worker, &span, next)), [None; 2]);
}

#[test]
fn thinned_work_is_never_idle() {
    let script = format!("{} 100 p:Emit 100 /p", "p:Lex 0.1 /p ".repeat(1000));
    let model = scripted::applied(Model::default(), scripted::messages(&[&script], 4));
    let chart = Chart::new(model.workers()[0], TimeGrid::covering(&model.extent(), 6), None);
    let lex = Filler::Thinned(model.self_by_phase().iter().map(|row| row.0).min().unwrap());
    let idle = (0, Filler::Idle);
    assert_eq!(chart.fillers[..4], [(0, lex), (0, lex), idle, idle]);
    assert_eq!(chart.fillers[5], (1, Filler::Nothing));
}

#[test]
fn the_slowest_spans_can_be_those_of_a_function_or_a_phase() {
    let model = scripted::model(&["f:a p:Lex 10 /p p:Emit 30 /p /f", "f:b 0.1 p:Lex 20 /p /f"]);
    let slowest = |filter| -> Vec<String> {
        let row = |span: super::NestedSpan<'_>| {
            format!("{} {}", span.label(&model.names), millis(span.duration))
        };
        slowest_spans(&model, filter, 3).into_iter().map(|slow| row(slow.span)).collect()
    };
    assert_eq!(slowest(SpanFilter::default()), ["a 40", "Emit 30", "Lex 20"]);
    assert_eq!(slowest(SpanFilter { function: Some("b"), ..SpanFilter::default() }), ["Lex 20"]);
    let phase = model.names.find_phase("Lex").map(PhaseFilter::Phase);
    assert_eq!(slowest(SpanFilter { phase, ..SpanFilter::default() }), ["Lex 20", "Lex 10"]);
}

#[test]
fn a_snapshot_brings_the_longest_spans_and_a_second_one_does_not_repeat_them() {
    let early = scripted::model(&["f:a p:Lex 10 /p /f 5 f:slow 1 p:Lex 70 /p /f"]);
    let mut snapshot = Vec::new();
    early.processes()[0].ledger.snapshot(&mut |message| snapshot.push(message));
    let late = scripted::applied(Model::default(), [snapshot.clone(), snapshot].concat());
    let slowest = slowest_spans(&late, SpanFilter::default(), 9);
    let found: Vec<_> =
        slowest.iter().map(|slow| (slow.span.function, millis(slow.span.start))).collect();
    assert_eq!(found, [(Some("slow"), 16), (Some("a"), 0)]);
}
