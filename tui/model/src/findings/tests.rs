use phasetop_ledger::message::Processors;
use phasetop_ledger::sizes::{SizeBin, Timed};
use phasetop_ledger::{Measure, Message, Nanos};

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
fn a_long_span_is_no_finding_if_its_size_predicts_it() {
    let is_found = |size_of_long_run: u64| {
        let runs = || (1..=40).map(|size| (size, size)).chain([(size_of_long_run, 1000)]);
        let script: String = runs()
            .map(|(size, millis)| format!("f:f{size} s:{size} p:Lex {millis} /p /f "))
            .collect();
        let lex = Timed::Phase(scripted::model(&[&script]).names.find_phase("Lex").unwrap());
        let bins =
            runs().map(|(size, millis)| SizeBin::of_run(lex, size, Nanos::from_millis(millis)));
        let mut messages = scripted::messages(&[&script], usize::MAX);
        messages.insert(messages.len() - 2, Message::Sizes(bins.collect()));
        let model = scripted::applied(Model::default(), messages);
        findings(&model).iter().any(|finding| finding.text.starts_with("One span"))
    };
    assert_eq!([900, 50].map(is_found), [false, true]);
}

#[test]
fn a_wait_for_a_cpu_comes_first_only_if_the_workers_themselves_filled_the_cores() {
    let on_two_cores = |waiting_millis: u64| {
        let script = format!("p:Lex 700 runnable_ns:{waiting_millis}000000 /p p:Emit 300 /p");
        let mut messages = scripted::messages(&[script.as_str(); 3], 100);
        for message in &mut messages {
            if let Message::Capabilities(capabilities) = message {
                capabilities.measures.extend([Measure::Cpu, Measure::Runnable]);
            }
        }
        let processors = Processors { cores: 2, quota: None, throttled: Nanos::ZERO };
        messages.insert(2, Message::Processors(processors));
        findings(&scripted::applied(Model::default(), messages))
    };
    let own = on_two_cores(380);
    assert!(own[0].text.ends_with("on average 3.0 were runnable, on 2 cores."), "{own:?}");
    let crowded = on_two_cores(700);
    let expected = "they got 0.9 of 2 cores on average, so other programs may be the cause.";
    assert!(crowded[0].text.starts_with("The phase `Lex`"), "{crowded:?}");
    assert!(crowded[1].text.ends_with(expected), "{crowded:?}");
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
