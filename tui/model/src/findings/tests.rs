use phasetop_ledger::Message;

use super::{CODE_GENERATION, findings};
use crate::model::Model;
use crate::scripted;

fn sentences(scripts: &[&str]) -> Vec<String> {
    findings(&scripted::model(scripts)).into_iter().map(|finding| finding.text).collect()
}

#[test]
fn an_even_run_has_no_findings() {
    let script = "f:a p:Lex 100 /p p:Emit 100 /p /f f:b p:Lex 100 /p p:Emit 100 /p /f";
    assert_eq!(sentences(&[script, script]), [""; 0]);
    assert_eq!(sentences(&["f:only p:Only 500 /p /f"]), [""; 0]);
}

#[test]
fn a_dominant_function_is_named_with_its_phase_and_that_phase_is_not_told_again() {
    let script = "f:a p:Lex 200 /p /f f:big p:Lex 60 /p p:Emit 540 /p /f f:b p:Link 200 /p /f";
    let expected = "The function `big` is 60% of the time spent working (600 ms), and spends 90% \
                    of its time in `Emit`.";
    assert_eq!(sentences(&[script]), [expected]);
}

#[test]
fn workers_that_ran_out_of_work_are_counted() {
    let (short, long) = ("p:Lex 400 /p", "p:Lex 400 /p p:Link 600 /p");
    let expected = "3 of 4 workers were idle for the last 600 ms (60% of the run), while the last \
                    one was mostly in `Link`.";
    assert!(sentences(&[short, short, long, short]).contains(&expected.into()));
}

#[test]
fn workers_that_only_follow_each_other_are_not_called_idle() {
    assert_eq!(sentences(&["p:A 300 /p", "300 p:B 300 /p", "600 p:C 400 /p"]), [""; 0]);
}

#[test]
fn one_slow_span_among_quick_ones_is_placed_in_time() {
    let quick = "f:quick p:Pass p:Lex 10 /p /p /f ".repeat(20);
    let found = sentences(&[&format!("{quick} f:slow p:Pass p:Lex 300 /p /p /f {quick}")]);
    let expected = "One span of `Lex` took 300 ms, where the other 40 took 10.0 ms on average. It \
                    began at 200 ms, in `slow`.";
    assert!(found.contains(&expected.into()), "{found:?}");
}

#[test]
fn a_crates_wait_for_llvm_does_not_count_beside_llvms_own_passes() {
    let slot = "p:front_end 100 /p p:codegen 900 /p";
    let mut messages = scripted::messages(&[slot, "100 p:optimizer 200 p:GVN 700 /p /p"], 100);
    for message in &mut messages {
        if let Message::Phase(phase) = message {
            phase.name = phase.name.replace("codegen", CODE_GENERATION).replace("opt", "LLVM opt");
        }
    }
    let found = findings(&scripted::applied(Model::default(), messages));
    assert_eq!(found[0].text, "The phase `GVN` is 70% of the time spent working (700 ms).");
}
