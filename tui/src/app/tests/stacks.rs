//! The views of native stacks, on a scripted profile.

use phasetop_ledger::sampling::{
    BlockedIn, CodeFrame, FrameId, SampleContext, SamplingState, SpansAtSample, ThreadActivity,
    ThreadId, ThreadStack,
};
use phasetop_model::profile::{Mark, ProfileBuilder, Samples};

use super::*;

/// `stack` is outermost first, and a name that starts with `*` is inlined.
fn frames(builder: &mut ProfileBuilder, stack: &str) -> Vec<FrameId> {
    let frame = |word: &str| CodeFrame {
        name: word.trim_start_matches('*').into(),
        module: "mycc".into(),
        file: Some("/src/mycc/codegen/regalloc.rs".into()),
        line: Some(10 * word.len() as u32),
        is_inlined: word.starts_with('*'),
    };
    let number = |word| match word {
        "cut" => builder.mark(Mark::NoUnwindData),
        _ => builder.frame(frame(word)),
    };
    stack.rsplit(' ').map(number).collect()
}

/// Puts samples of a new stack after each tick, each in the function and phase of that tick's number.
pub fn with_samples(messages: Vec<Message>, stem: &str) -> Vec<Message> {
    let (mut builder, mut all, mut ticks) = (ProfileBuilder::default(), Vec::new(), 0);
    for message in messages {
        let is_tick = matches!(message, Message::Tick(_));
        all.push(message);
        if is_tick {
            let spans = SpansAtSample {
                function: Some(format!("{stem}{ticks}")),
                phases: vec![format!("P{ticks}")],
            };
            let stack = frames(&mut builder, &format!("main step{ticks} *leaf"));
            builder.add(SampleContext::Spans(spans), &stack, 2, Samples { running: 5, blocked: 1 });
            all.push(Message::Sampling(SamplingState {
                is_on: true,
                period: Nanos::from_millis(10),
            }));
            all.extend(builder.take_messages());
            ticks += 1;
        }
    }
    all
}

pub(super) fn sampled_compiler() -> Model {
    let mut builder = ProfileBuilder::default();
    let within = |function: &str, phases: &[&str]| {
        let phases = phases.iter().map(|&phase| phase.into()).collect();
        SampleContext::Spans(SpansAtSample { function: Some(function.into()), phases })
    };
    let allocating = within("parse_expr", &["Codegen", "RegAlloc"]);
    for (context, stack, running, blocked) in [
        (allocating.clone(), "_start main compile allocate interfere *overlaps", 1500, 0),
        (allocating.clone(), "_start main compile allocate interfere", 300, 0),
        (allocating.clone(), "_start main compile allocate spill hash", 500, 0),
        (allocating, "cut hash", 20, 0),
        (within("parse_expr", &["Codegen", "Lower"]), "_start main compile lower hash", 100, 0),
        (within("lex_3", &["Parse"]), "_start main compile read_日本語\x1b[2J", 10, 200),
        (SampleContext::Unknown, "_start main", 4, 0),
    ] {
        let stack = frames(&mut builder, stack);
        builder.add(context, &stack, 1, Samples { running, blocked });
    }
    let mut thread = |id, activity, stack, context| {
        let frames = frames(&mut builder, stack);
        let (worker, stack) = (Some((StreamId(0), WorkerId(id))), builder.stack(&frames, 1));
        ThreadStack {
            pid: Pid(4182),
            thread: ThreadId(4190 + id),
            name: "mycc".into(),
            worker,
            activity,
            stack,
            context: Some(builder.context(context, 1)),
        }
    };
    let blocked = BlockedIn { call: Some("write".into()), target: Some("/out/a\x1b.o".into()) };
    let threads = vec![
        thread(
            4,
            ThreadActivity::Blocked(blocked),
            "_start main emit write",
            SampleContext::Unknown,
        ),
        // Its worker has gone on to other spans since.
        thread(
            2,
            ThreadActivity::Running,
            "_start main compile allocate interfere *overlaps",
            within("earlier", &["Lex"]),
        ),
    ];
    let mut messages = compiler_messages();
    messages.push(Message::Sampling(SamplingState { is_on: true, period: Nanos::from_millis(10) }));
    messages.extend(builder.take_messages());
    messages.push(Message::ThreadStacks(threads));
    model_of(messages)
}

#[test]
fn screens_of_native_stacks() {
    let model = sampled_compiler();
    for (name, size, keys) in [
        ("code_in_focus", (100, 36), "\n"),
        ("code_of_a_phase", (100, 12), "2jd"),
        ("code_of_the_run", (100, 12), "9"),
        ("call_tree", (80, 14), "dm"),
        ("call_tree_turned_over", (80, 16), "dijjjjjj\n"),
        ("flame_graph", (80, 14), "dmmjj"),
        ("search", (80, 12), "d/ALLOC\n"),
        ("missing_source", (80, 12), "d\n"),
        ("threads", (100, 18), "tj"),
    ] {
        insta::assert_snapshot!(name, TestScreen::new(&model, size).press(keys));
    }
}

#[test]
fn each_view_of_native_stacks_draws_at_every_size() {
    let model = sampled_compiler();
    for keys in ["\n", "d", "dm", "dmm", "di", "d\n", "t"] {
        let mut viewer = TestScreen::new(&model, (80, 24));
        viewer.press(keys);
        for size in [0, 1, 3, 5, 9, 17, 41, 301]
            .into_iter()
            .flat_map(|width| [0, 1, 3, 4, 6, 9, 30].map(|height| (width, height)))
        {
            viewer.size = size;
            assert!(!viewer.screen().contains('\x1b'));
        }
    }
}

#[test]
fn verbose_lines_take_the_place_of_the_code_only_on_a_low_screen() {
    let model = sampled_compiler();
    let has_code =
        |height, keys| TestScreen::new(&model, (80, height)).press(keys).contains("Hottest code");
    assert_eq!([has_code(24, "\n"), has_code(14, "\nv"), has_code(24, "\nv")], [true, false, true]);
}
