//! Drawn screens and timing tables, from a scripted run with a clock of its own.

mod baseline;
mod findings;
mod keys;
mod layout;
mod navigation;
mod qualities;
mod replay;
mod stacks;
mod timeline;

use crossterm::event::{Event as Input, KeyCode, KeyEvent};
use phasetop_ledger::message::{
    CountedBlocks, HeapContext, Hello, Origin, ProcessSample, VerboseLine, WorkerName,
};
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Bytes, Message, Nanos, PathId, Pid, StreamId, WorkerId};
use phasetop_model::model::Model;
use phasetop_output::report::{Contents, Selection};
use phasetop_protocol::event::Event;
use phasetop_protocol::frame;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::viewer::Viewer;
use crate::ui::Playback;
use crate::view::keys::all_keys;
use crate::view::{ColourDepth, Theme};

/// Each worker is a name and a script, whose words are: `f:NAME` and `/f` to open and close a
/// function, `p:NAME` and `/p` for a phase, `c:NAME` to count 1, and milliseconds to wait.
fn run(workers: &[(&str, &str)], millis: u64, tick_millis: u64) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut sink = MessageSink::new(|message| messages.push(message));
    sink.send(Message::Hello(Hello {
        label: "mycc".into(),
        pid: Some(Pid(4182)),
        started: None,
        origin: Origin::Probe,
    }));
    sink.counter("Reloads");
    let mut scripts = Vec::new();
    for (id, (name, script)) in (1..).map(WorkerId).zip(workers) {
        sink.send(Message::Worker(WorkerName {
            id,
            name: name.to_string(),
            pid: None,
            started: Nanos::ZERO,
        }));
        let mut tally = Tally::new(id, Nanos::ZERO);
        tally.keep_spans(100);
        scripts.push((tally, script.split(' ').filter(|word| !word.is_empty()), Nanos::ZERO));
    }
    for time in (1..=millis / tick_millis).map(|tick| Nanos::from_millis(tick * tick_millis)) {
        let rss = Some(Bytes((20 << 20) + time.0.min(30_000_000_000) / 25));
        let (cpu, heap, limit) =
            (Some(time.scaled(2.98)), rss.map(|rss| rss.scaled(0.8)), Some(Bytes(2 << 30)));
        sink.send(Message::Sample(ProcessSample {
            time,
            rss,
            rss_peak: rss,
            cpu,
            heap,
            limit,
            page_faults: None,
            rss_of_files: None,
        }));
        for (tally, script, now) in &mut scripts {
            while let Some(word) = (*now <= time).then(|| script.next()).flatten() {
                match word.split_once(':').unwrap_or((word, "")) {
                    ("f", name) => {
                        tally.push_function(*now, name, Tag(1), PushKind::Begin, &mut sink)
                    }
                    ("p", name) => {
                        tally.push_phase(
                            *now,
                            sink.phase(name),
                            Tag(1),
                            PushKind::Begin,
                            &mut sink,
                        );
                        tally.allocated(Bytes(1 << 20), 100);
                    }
                    ("c", name) => tally.count(sink.counter(name), 1),
                    ("/f", _) => tally.pop_function(*now, Tag(1)),
                    ("/p", _) => tally.pop_phase(*now, Tag(1), &mut sink),
                    (wait, _) => *now += Nanos::from_millis(wait.parse().unwrap()),
                }
            }
            tally.flush(
                time,
                ThreadState { cpu: Some(time.scaled(0.97)), ended: false },
                &mut sink,
            );
        }
        sink.send(Message::Tick(time));
    }
    drop(sink);
    messages
}

fn model_of(messages: Vec<Message>) -> Model {
    let mut model = Model::default();
    model.apply(Event::Messages(StreamId(0), messages));
    model
}

/// 41 s into a compilation, in which `parse_expr` has been stuck since 12 s.
fn compiler_messages() -> Vec<Message> {
    let function = |name: &str, alloc: u64| {
        format!(
            "f:{name} p:Parse 700 /p p:Codegen p:Lower 900 /p p:RegAlloc c:Spills {alloc} /p /p /f "
        )
    };
    let functions = |stem: &str, count: u64| {
        (0..count).map(|n| function(&format!("{stem}_{n}"), 400 + 170 * n)).collect::<String>()
    };
    let stuck = functions("emit", 5)
        + "300 f:parse_expr p:Parse 700 /p p:Codegen p:Lower 1000 /p p:RegAlloc c:Spills";
    let (first, third, writer) = (
        functions("lex", 15),
        functions("fold_日本語\x1b[2J", 15),
        "4000 p:Emit 600 /p ".repeat(8),
    );
    let mut messages = run(
        &[("codegen-0", &first), ("codegen-1", &stuck), ("codegen-2", &third), ("writer", &writer)],
        41_000,
        500,
    );
    let (path, function) = (PathId(5), "parse_expr".into());
    let line = VerboseLine {
        worker: WorkerId(2),
        time: Nanos::from_secs(20),
        path,
        function,
        text: "ranges:\t[0..4]".into(),
        continues: false,
    };
    let counted = CountedBlocks {
        blocks: 1,
        density_sum: 0,
        lifetime_sum_ms: 300_000,
        live: Bytes(600 << 20),
    };
    let heap = HeapContext {
        path,
        live: Bytes(900 << 20),
        peak: Bytes(910 << 20),
        mean_lifetime: Some(Nanos::from_secs(9)),
        counted,
        ..HeapContext::default()
    };
    messages.extend([Message::Verbose(line), Message::Heap(vec![heap])]);
    messages
}

fn compiler() -> Model {
    model_of(compiler_messages())
}

fn picture(viewer: &mut Viewer, model: &Model, playback: Playback, size: (u16, u16)) -> String {
    let mut terminal = Terminal::new(TestBackend::new(size.0, size.1)).unwrap();
    let theme = Theme { colours: ColourDepth::None, is_ascii: false };
    terminal.draw(|frame| viewer.draw(frame, model, playback, theme)).unwrap();
    let rows = terminal.backend().buffer().content.chunks(usize::from(size.0.max(1)));
    let text = |row: &[ratatui::buffer::Cell]| {
        // The cell after a wide character is hidden by it.
        let is_shown = |at: usize| at == 0 || phasetop_text::text::width(row[at - 1].symbol()) < 2;
        (0..row.len()).filter(|&at| is_shown(at)).map(|at| row[at].symbol()).collect::<String>()
    };
    rows.map(|row| text(row).trim_end().to_owned() + "\n").collect()
}

struct TestScreen<'a> {
    model: &'a Model,
    state: Viewer,
    playback: Playback,
    size: (u16, u16),
}

impl<'a> TestScreen<'a> {
    fn new(model: &'a Model, size: (u16, u16)) -> Self {
        Self { model, state: Viewer::new(&Selection::default()), playback: Playback::LIVE, size }
    }

    fn screen(&mut self) -> String {
        picture(&mut self.state, self.model, self.playback, self.size)
    }

    fn press_code(&mut self, code: KeyCode) {
        self.screen();
        self.state.handle(&Input::Key(KeyEvent::from(code)), self.model, true);
    }

    fn press(&mut self, keys: &str) -> String {
        keys.chars().for_each(|key| {
            self.press_code(match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                _ => KeyCode::Char(key),
            })
        });
        self.screen()
    }
}

#[test]
fn screens() {
    let model = compiler();
    for (name, size, keys) in [
        ("overview", (80, 24), ""),
        ("overview_wide", (140, 36), ""),
        ("shares_sorted_and_filtered", (80, 24), "bs/lex\n"),
        ("cursor", (100, 24), "c"),
        ("focus", (80, 24), "\n"),
        ("phases", (80, 12), "2"),
        ("phases_by_name", (130, 12), "2mm"),
        ("slowest_in_a_phase", (80, 24), "2jj\n"),
        ("counters", (80, 12), "3mmm"),
        ("memory", (80, 24), "4"),
        ("help", (80, 24), "?"),
    ] {
        insta::assert_snapshot!(name, TestScreen::new(&model, size).press(keys));
    }
}

#[test]
fn a_dead_program_keeps_its_last_state() {
    let mut model = compiler();
    model.apply(Event::Closed(StreamId(0)));
    insta::assert_snapshot!("died", TestScreen::new(&model, (80, 16)).screen());
}

#[test]
fn the_cursor_tells_its_own_moment_s_rss_apart_from_its_column_s() {
    let model = compiler();
    let mut viewer = TestScreen::new(&model, (160, 36));
    viewer.state.ui_mut().set_cursor(Some(Nanos::from_millis(500)));
    let screen = viewer.press("4");
    assert!(screen.contains("39.1 MiB at 500 ms · up to 58.1 MiB"), "{screen}");
}

#[test]
fn the_cursor_steps_by_a_cell_of_the_zoomed_bars_and_tells_fractions_of_a_second() {
    let model = compiler();
    let mut viewer = TestScreen::new(&model, (100, 24));
    assert!(viewer.press("++++").contains("last 1 s"));
    viewer.state.ui_mut().set_cursor(Some(Nanos::from_millis(20_250)));
    assert!(viewer.screen().contains("at 20.250 s"));
    viewer.press_code(KeyCode::Right);
    let step = viewer.state.ui().cursor().unwrap() - Nanos::from_millis(20_250);
    assert!((Nanos::from_millis(10)..Nanos::from_millis(50)).contains(&step), "{step:?}");
}

#[test]
fn allocations_are_in_the_order_of_their_live_bytes() {
    let mut messages = compiler_messages();
    let context = |path, live: u64, peak: u64| HeapContext {
        path: PathId(path),
        live: Bytes(live << 10),
        peak: Bytes(peak << 10),
        ..HeapContext::default()
    };
    messages.push(Message::Heap(vec![context(2, 10, 900), context(3, 500, 500)]));
    let contexts = model_of(messages).allocations();
    assert!(contexts.len() > 2 && contexts.is_sorted_by(|a, b| a.live >= b.live));
}

#[test]
fn a_process_that_has_not_answered_is_not_said_to_lack_a_probe() {
    let screen = TestScreen::new(&Model::default(), (100, 24)).screen();
    assert!(screen.contains("may be stopped") && !screen.contains("init()"), "{screen}");
}

#[test]
fn every_page_draws_at_every_size() {
    let (model, widths, heights) =
        (compiler(), [0, 1, 2, 4, 5, 9, 11, 17, 26, 41, 80, 301], [0, 1, 2, 3, 4, 5, 6, 8, 13, 24]);
    for keys in ["", "c", "b", "\n", "2", "3", "4c", "T", "Tjj+", "l", "?", "!", "q", "/x"] {
        let mut viewer = TestScreen::new(&model, (80, 24));
        viewer.press(keys);
        viewer.playback = Playback::Replay {
            length: Nanos::from_secs(60),
            speed: 1.0,
            is_playing: false,
            is_at_end: false,
        };
        for size in widths.into_iter().flat_map(|width| heights.map(|height| (width, height))) {
            viewer.size = size;
            let screen = viewer.screen();
            assert!(
                screen.lines().all(|line| phasetop_text::text::width(line) <= size.0.into()
                    && !line.contains('\x1b'))
            );
        }
    }
}

#[test]
fn any_keys_leave_a_screen_with_or_without_data() {
    let (keys, mut random) = (all_keys().collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    for model in [Model::default(), model_of(run(&[], 0, 1)), compiler()] {
        let mut viewer = TestScreen::new(&model, (60, 20));
        for _ in 0..500 {
            viewer.press_code(keys[random.usize(..keys.len())]);
        }
        assert!(viewer.screen().starts_with(" phasetop"));
    }
}

#[test]
fn the_selection_stays_on_top_until_moved_and_then_follows_the_name() {
    let script = [("w", "f:first 300 /f f:second 200 /f f:third")];
    let (early, late) = (model_of(run(&script, 600, 100)), model_of(run(&script, 2000, 100)));
    let after_a_while = |keys| {
        let mut viewer = TestScreen::new(&early, (80, 24));
        viewer.press(keys);
        viewer.model = &late;
        viewer.press("NNNN")
    };
    assert!(after_a_while("").contains("▶ third"));
    assert!(after_a_while("j").contains("▶ second"));
}

#[test]
fn the_stuck_one_of_256_workers_is_a_key_away() {
    let names: Vec<String> = (0..256).map(|worker| format!("w{worker}")).collect();
    let script = |name: &str| if name == "w200" { "f:stuck p:Link" } else { "900 f:quick p:Lex" };
    let model = model_of(run(
        &names.iter().map(|name| (&**name, script(name))).collect::<Vec<_>>(),
        1000,
        500,
    ));
    let mut viewer = TestScreen::new(&model, (80, 24));
    assert!(viewer.press("ww").contains("25–36 of 256"));
    assert!(viewer.press("o").lines().nth(3).unwrap().starts_with("│ w200"));
}

#[test]
fn subzeros_tables() {
    let mut messages =
        run(&[("w", "f:main p:A 10 p:B 10 p:A 30 /p 20 /p 30 /p /f f:other 5 /f")], 110, 10);
    messages.push(Message::End(()));
    let selection = Selection { timing_focus: vec!["main".into()], ..Selection::default() };
    let contents = Contents { timing: true, timing_funcs: true, selection, ..Contents::default() };
    insta::assert_snapshot!(
        "timing",
        phasetop_output::report::render(&model_of(messages), &contents).unwrap().text
    );
}

/// `PHASETOP_FUZZ_ROUNDS` makes this a longer run.
#[test]
fn a_damaged_stream_never_panics_a_reader() {
    let mut whole = frame::header();
    let messages = compiler_messages();
    let ends = messages.iter().take(60).chain(messages.iter().rev().take(2));
    ends.for_each(|message| frame::encode(message, &mut whole));
    let model = model_of(messages.into_iter().take(200).collect());
    frame::encode_snapshot(&model.processes()[0].ledger, &mut whole);

    let rounds =
        std::env::var("PHASETOP_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let (mut random, mut reported) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..rounds {
        let (mut decoder, mut model) = (frame::Decoder::default(), Model::default());
        decoder.feed(&damaged(&whole, &mut random));
        while let Ok(Some(message)) = decoder.next_message() {
            model.apply_message(StreamId(0), message);
        }
        for json in [false, true] {
            phasetop_output::report::render(
                &model,
                &Contents { json, memory: json, ..Contents::default() },
            )
            .unwrap();
        }
        TestScreen::new(&model, (60, 20))
            .press(["", "\n", "c", "2", "3", "4", "b", "Tjj.\n", "l\n"][random.usize(..9)]);
        reported += usize::from(model.has_data());
    }
    assert!(reported > rounds / 2);
}

/// Keeps most frames' lengths right, so that the damage gets past the framing.
fn damaged(whole: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let (header, mut rest) = whole.split_at(frame::HEADER_BYTES);
    let mut bytes = header.to_vec();
    while let Some((length, after)) = rest.split_first_chunk() {
        let (body, after) = after.split_at(u32::from_le_bytes(*length) as usize);
        let (mut body, at) = (body.to_vec(), random.usize(..body.len()));
        match random.u8(..150) {
            0 => body[at] = random.u8(..),
            1 => body[at] = random.u8(..4),
            2 => drop(
                body.splice(at..=at, [253, 255, 255, 255, 255, 255, 255, 255, random.u8(..) | 127]),
            ),
            3 => body[0] = 200,
            _ => {}
        }
        bytes.extend((body.len() as u32).to_le_bytes().into_iter().chain(body));
        rest = after;
    }
    bytes
}

#[test]
fn processes_that_number_their_names_differently_merge_by_name() {
    let mut model = model_of(run(&[("w", "f:f p:Lex c:Tokens 10 /p p:Emit 20 /p /f")], 100, 50));
    let second = run(&[("w", "f:f p:Emit c:Bytes 1 /p p:Lex c:Tokens 2 /p /f")], 100, 50);
    model.apply(Event::Messages(StreamId(1), second));
    let times = model.function("f").unwrap().times;
    let paths =
        times.paths.iter().map(|(path, cost)| (model.names.leaf_name(*path), cost.self_time.0));
    assert_eq!(paths.collect::<Vec<_>>(), [("Lex", 12_000_000), ("Emit", 21_000_000)]);
    let counters =
        times.counters.iter().map(|&(counter, value)| (model.names.counter_name(counter), value));
    assert_eq!(counters.collect::<Vec<_>>(), [("Tokens", 2), ("Bytes", 1)]);
}
