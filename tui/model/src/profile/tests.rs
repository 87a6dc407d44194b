use phasetop_ledger::Message;
use phasetop_ledger::sampling::{
    Call, CallId, CodeFrame, FrameId, ProfileChanges, SampleContext, SpansAtSample,
};

use super::builder::ProfileBuilder;
use super::folding::Libraries;
use super::limits::ProfileLimits;
use super::store::{Profile, Samples};
use super::tree::TreeDirection;

fn in_function(function: &str) -> SampleContext {
    SampleContext::Spans(SpansAtSample {
        function: Some(function.into()),
        phases: vec!["Parse".into()],
    })
}

/// `stack` is outermost first. `name:7` has a line, `*name` is inlined, and `%name` is inlined
/// from a standard library. `@name` is in a dependency, and `@*name` is inlined from it.
fn add(builder: &mut ProfileBuilder, function: &str, stack: &str, running: u64) {
    let frame = |word: &str| {
        let (name, line) = word.split_once(':').unwrap_or((word, "1"));
        let (name, file) = match name.strip_prefix('@') {
            Some(name) => (name, "/home/.cargo/registry/src/index/pool-1.0/src/job.rs"),
            None => {
                (name, if name.starts_with('%') { "/rustc/1/library/ptr.rs" } else { "own.rs" })
            }
        };
        CodeFrame {
            name: name.trim_start_matches(['*', '%']).into(),
            module: "program".into(),
            file: Some(file.into()),
            line: line.parse().ok(),
            is_inlined: name.starts_with(['*', '%']),
        }
    };
    let own_frames = 1 + stack.rsplit(' ').take_while(|word| frame(word).is_inlined).count();
    let frames: Vec<FrameId> = stack.rsplit(' ').map(|word| builder.frame(frame(word))).collect();
    builder.add(in_function(function), &frames, own_frames, Samples { running, blocked: 0 });
}

fn read(messages: Vec<Message>) -> Profile {
    let mut profile = Profile::default();
    for message in messages {
        let Message::Profile(changes) = message else { panic!("{message:?}") };
        profile.add(changes).unwrap();
    }
    profile
}

fn example() -> Profile {
    let mut builder = ProfileBuilder::default();
    add(&mut builder, "a", "_start main walk walk walk:7", 5);
    add(&mut builder, "a", "_start main walk:9", 2);
    add(&mut builder, "a", "_start main walk hash:3 *mix:20 %read", 4);
    add(&mut builder, "b", "_start main hash:4", 1);
    read(builder.take_messages())
}

#[test]
fn a_symbol_is_mostly_in_the_path_that_has_most_of_its_samples_and_those_of_its_callees() {
    let mut builder = ProfileBuilder::default();
    let [caller, callee] = ["caller", "callee"]
        .map(|name| builder.frame(CodeFrame { name: name.into(), ..CodeFrame::default() }));
    let in_lex = SampleContext::Spans(SpansAtSample { function: None, phases: vec!["Lex".into()] });
    builder.add(in_lex, &[caller], 1, Samples { running: 5, blocked: 0 });
    for function in ["a", "b"] {
        builder.add(
            in_function(function),
            &[callee, caller],
            1,
            Samples { running: 3, blocked: 0 },
        );
    }
    let profile = read(builder.take_messages());
    let row = profile
        .select(|_| true)
        .symbols(Libraries::Shown)
        .into_iter()
        .find(|row| row.frame == caller)
        .unwrap();
    let paths = [row.main_context, row.main_running_context]
        .map(|id| super::frames::context_text(profile.context(id.unwrap())));
    assert_eq!(paths, ["Parse", "Lex"]);
}

#[test]
fn recursion_counts_once_and_inlined_code_belongs_to_the_function_that_holds_it() {
    let profile = read(example().messages());
    let rows = profile.select(|_| true).symbols(Libraries::Shown);
    let summary = rows.iter().map(|row| {
        let frame = profile.frame(row.frame);
        (&frame.name[..], frame.line.unwrap(), row.own.all(), row.total.all())
    });
    let expected = [
        ("walk", 7, 7, 11),
        ("hash", 3, 5, 5),
        ("_start", 1, 0, 12),
        ("main", 1, 0, 12),
        ("mix", 20, 0, 4),
        ("read", 1, 0, 4),
    ];
    assert_eq!(summary.collect::<Vec<_>>(), expected);
    assert_eq!([(rows[1].parts[0].frame, rows[1].parts[0].own.all())], [(rows[4].frame, 4)]);
    assert_eq!([rows[1].is_inlined, rows[4].is_inlined], [false, true]);
    assert_eq!(profile.select(|context| *context == in_function("b")).total().all(), 1);
}

#[test]
fn the_tree_can_be_turned_over_and_indents_only_at_forks() {
    let profile = example();
    let draw = |direction| -> Vec<String> {
        let rows =
            profile.select(|_| true).tree(direction, Libraries::Shown, |row| row.total.all() > 2);
        let line = |row: &super::tree::TreeRow| {
            format!(
                "{}{} {}",
                " ".repeat(row.level),
                profile.frame(row.frame).name,
                row.total.all()
            )
        };
        rows.iter().map(line).collect()
    };
    let down = ["main 12", " walk 11", "  walk 5", "  walk 5", "  hash 4", "  mix 4", " hash 1"];
    assert_eq!(draw(TreeDirection::Callees), down);
    let up = [
        "walk 7", " walk 5", " walk 5", " main 5", " main 2", "mix 4", "hash 4", "walk 4",
        "main 4", "hash 1",
    ];
    assert_eq!(draw(TreeDirection::Callers), up);
}

#[test]
fn inlined_code_counts_for_the_innermost_line_that_the_user_wrote() {
    let profile = example();
    let rows = profile.select(|_| true).symbols(Libraries::Shown);
    let lines = |row: &super::symbols::SymbolRow| -> Vec<_> {
        let number = |frame| profile.frame(frame).line.unwrap();
        row.lines.iter().map(|it| (number(it.frame), it.own.all(), it.total.all())).collect()
    };
    assert_eq!(lines(&rows[0]), [(7, 5, 5), (9, 2, 2), (1, 0, 4)]);
    assert_eq!(lines(&rows[1]), [(20, 4, 4), (4, 1, 1)]);
}

#[test]
fn libraries_are_folded_into_the_code_that_calls_them_unless_they_are_the_program() {
    let mut builder = ProfileBuilder::default();
    add(&mut builder, "a", "_start @worker @join @join *closure:8 @*map", 3);
    add(&mut builder, "a", "_start @worker @join *closure:9 @pack @search @compare", 5);
    add(&mut builder, "a", "_start @worker @steal @sleep", 1);
    let mut messages = builder.take_messages();
    let tree = |profile: &Profile| -> Vec<String> {
        let rows =
            profile.select(|_| true).tree(TreeDirection::Callees, Libraries::Folded, |_| true);
        rows.iter().map(|row| profile.frame(row.frame).name.clone()).collect()
    };
    let profile = read(messages.clone());
    assert_eq!(tree(&profile), ["closure", "pack", "compare", "map", "worker", "sleep"]);
    let first = &profile.select(|_| true).symbols(Libraries::Folded)[0];
    let [line, part] = [first.hottest_frame(), first.parts[0].frame].map(|id| profile.frame(id));
    assert_eq!((&line.name[..], line.line, first.own.all()), ("closure", Some(9), 8));
    assert_eq!(super::frames::short_location(part), "pool/src/job.rs:1");

    add(&mut builder, "a", "_start @main", 1);
    messages.extend(builder.take_messages());
    assert_eq!(tree(&read(messages))[..3], ["worker", "join", "closure"]);
}

#[test]
fn a_place_says_which_crate_or_package_it_is_in() {
    for (file, short) in [
        ("/a/registry/src/b/rayon-core-1.13.0/src/sleep/counters.rs", "rayon-core/…/counters.rs"),
        ("/rustc/1/library/core/src/slice/iter/mod.rs", "core/…/iter/mod.rs"),
        ("/home/src/mycc/parser/src/lib.rs", "parser/src/lib.rs"),
        ("/venv/lib/python3.12/site-packages/black/nodes.py", "black/nodes.py"),
        ("/usr/src/qbe-1.2/live.c", "qbe-1.2/live.c"),
    ] {
        let frame = CodeFrame { file: Some(file.into()), ..CodeFrame::default() };
        assert_eq!(super::frames::short_location(&frame), short);
    }
}

#[test]
fn without_its_folder_a_library_is_known_by_its_names() {
    let is_runtime = |name: &str| {
        let (name, file) = (name.into(), Some("cmp.rs".into()));
        super::origin::is_runtime(&CodeFrame { name, file, ..CodeFrame::default() })
    };
    let names =
        ["<A as core::Eq>::eq", "void std::sort<int*>", "<mycc::Id as core::Eq>::eq", "sort"];
    assert_eq!(names.map(is_runtime), [true, true, false, false]);
}

#[test]
fn a_python_with_debug_information_is_not_the_program_but_its_own_extension_is() {
    for (module, file, is_runtime) in [
        ("libpython3.11.so.1.0", "/build/Python-3.11.7/Objects/call.c", true),
        ("python3.13", "/build/Python/ceval.c", true),
        ("_pickle.cpython-311-x86_64-linux-gnu.so", "/build/Modules/_pickle.c", true),
        ("_pickle.cpython-311-x86_64-linux-gnu.so", "/build/Include/object.h", true),
        ("fast.abi3.so", "/opt/include/python3.11/object.h", true),
        ("fast.abi3.so", "/home/fast/scan.c", false),
        ("mycc", "/home/mycc/Modules/load.c", false),
    ] {
        let frame =
            CodeFrame { module: module.into(), file: Some(file.into()), ..CodeFrame::default() };
        assert_eq!(super::origin::is_runtime(&frame), is_runtime, "{file}");
    }
}

#[test]
fn past_the_caps_no_sample_is_lost_and_a_slow_function_that_comes_last_is_named() {
    let limits = ProfileLimits {
        frames: 64,
        calls: 256,
        contexts: 32,
        counts: 512,
        ..ProfileLimits::DETAIL
    };
    let mut builder = ProfileBuilder::within(limits);
    for step in 0..5000 {
        let stack = format!("main f{} g{} leaf{}", step % 7, step % 11, step % 5);
        add(&mut builder, &format!("brief{step}"), &stack, 1);
    }
    for _ in 0..100 {
        add(&mut builder, "slow", "main new_caller hot *inlined", 1);
    }
    for step in 0..5000 {
        add(&mut builder, "slow", &format!("main unique{step}"), 1);
    }
    assert!(builder.has_lost_detail());
    let profile = read(builder.take_messages());
    let all = profile.select(|_| true);
    assert_eq!(all.total().all(), 10_100);
    assert!(
        all.counts.len() <= 2 * limits.counts
            && all.symbols(Libraries::Shown).len() <= limits.frames + 2
    );
    let own = |set: &super::sample_set::SampleSet<'_>, name: &str| {
        set.symbols(Libraries::Shown)
            .iter()
            .find(|row| profile.frame(row.frame).name == name)
            .map(|row| row.own.all())
    };
    assert_eq!(own(&all, "leaf0"), Some(1000));
    assert_eq!(own(&profile.select(|context| *context == in_function("slow")), "hot"), Some(93));
}

#[test]
fn a_stack_that_refers_to_itself_or_to_nothing_is_refused() {
    for (caller, frame) in [(Some(CallId(0)), FrameId(0)), (None, FrameId(1))] {
        let (frames, calls) = (vec![CodeFrame::default()], vec![Call { caller, frame }]);
        let changes = ProfileChanges { frames, calls, ..ProfileChanges::default() };
        assert!(Profile::default().add(changes).is_err());
    }
}
