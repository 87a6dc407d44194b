//! The timeline view and ranges, by keys and by the mouse.

use std::time::Duration;

use crossterm::event::{
    Event as Input, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use phasetop_ledger::message::RunFact;
use phasetop_ledger::resource::{Access, WaitPeriod};
use phasetop_ledger::{Message, Nanos, ResourceId, StreamId, WorkerId};
use phasetop_model::model::Model;
use phasetop_model::range::TimeRange;
use phasetop_protocol::event::Event;

use super::{TestScreen, compiler, compiler_messages, model_of, run};
use crate::app::narrowed::Narrowed;
use crate::record::Tape;
use crate::ui::Effect;

const TIMELINE: &str = "T";
const LEFT: MouseButton = MouseButton::Left;

impl TestScreen<'_> {
    fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> Effect {
        self.screen();
        let event = MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE };
        self.state.handle(&Input::Mouse(event), self.model, true)
    }

    fn drag(&mut self, from: (u16, u16), to: (u16, u16)) -> Effect {
        self.mouse(MouseEventKind::Down(LEFT), from);
        if from != to {
            self.mouse(MouseEventKind::Drag(LEFT), to);
        }
        self.mouse(MouseEventKind::Up(LEFT), to)
    }

    /// The first cell of `text`, in a row with no wide characters before it.
    fn place_of(&mut self, text: &str) -> (u16, u16) {
        let screen = self.screen();
        let found = screen
            .lines()
            .zip(0..)
            .find_map(|(line, row)| Some((line[..line.find(text)?].chars().count() as u16, row)));
        found.unwrap_or_else(|| panic!("{text} is not in\n{screen}"))
    }
}

#[test]
fn timeline_screens() {
    let model = compiler();
    for (name, size, keys) in
        [("timeline", (80, 24), "T"), ("timeline_selected", (120, 40), "Tjj.\n")]
    {
        insta::assert_snapshot!(name, TestScreen::new(&model, size).press(keys));
    }
}

#[test]
fn enter_jumps_from_the_slowest_span_of_a_function_to_its_place() {
    let quick = "f:quick p:Lex 1 /p /f ".repeat(3000);
    let script = format!("f:long 900 /f {quick} f:slow 1 p:Lex 40 /p 9 /f {quick}");
    let model = model_of(run(&[("w", &script)], 7000, 500));
    let mut viewer = TestScreen::new(&model, (100, 30));
    assert!(viewer.press(TIMELINE).contains("short spans were thinned"));
    assert!(viewer.press("1/slow\n\nl").contains("Slowest single spans of slow"));
    let screen = viewer.press("j\n");
    for part in ["▶ slow › Lex", "length 40.0 ms", "start 3.9010 s", "60.0 ms wide"] {
        assert!(screen.contains(part), "{part} is not in\n{screen}");
    }
    assert!(viewer.press(&"+".repeat(30)).contains(" ns a column"));
}

#[test]
fn the_mouse_selects_zooms_and_pans() {
    let model = model_of(run(&[("w", "p:Lex 1000 /p p:Emit 1000 /p p:Link 2000 /p")], 4000, 500));
    let mut viewer = TestScreen::new(&model, (100, 24));
    viewer.press(TIMELINE);
    let emit = viewer.place_of("Emit");
    viewer.drag(emit, emit);
    assert!(viewer.screen().contains("▶ Emit"));
    viewer.drag(emit, emit);
    assert!(viewer.screen().contains("1.50 s wide"));
    let before = viewer.place_of("Emit");
    viewer.drag((50, before.1), (60, before.1));
    assert_eq!(viewer.place_of("Emit").0, before.0 + 10);
    viewer.mouse(MouseEventKind::ScrollDown, before);
    assert!(viewer.screen().contains("2.10 s wide"));
}

#[test]
fn a_range_is_marked_by_a_drag_on_the_axis_or_as_the_selected_span() {
    let model = model_of(run(&[("w", "p:Lex 1000 /p p:Emit 1000 /p p:Link 2000 /p")], 4000, 500));
    let mut viewer = TestScreen::new(&model, (100, 24));
    viewer.press(TIMELINE);
    let (from, to) = (viewer.place_of("╷3."), viewer.place_of("╷1."));
    let Effect::Narrow(Some(range)) = viewer.drag(from, to) else { panic!("no range") };
    let tenths = |time: Nanos| (time.as_secs_f64() * 10.0).round();
    assert_eq!((tenths(range.from()), range.until().map(tenths)), (10.0, Some(30.0)));

    viewer.press("j,");
    let effect = viewer.state.handle(&Input::Key(KeyEvent::from(KeyCode::Char('R'))), &model, true);
    assert_eq!(
        effect,
        Effect::Narrow(TimeRange::new(Nanos::from_secs(1), Some(Nanos::from_secs(2))).ok())
    );
}

#[test]
fn a_range_of_a_live_run_has_its_past_and_keeps_up_with_it() {
    let mut messages = compiler_messages();
    let half = messages
        .iter()
        .position(|message| *message == Message::Tick(Nanos::from_secs(20)))
        .unwrap();
    let later = Event::Messages(StreamId(0), messages.split_off(half + 1));
    let (mut whole, earlier) = (model_of(Vec::new()), Event::Messages(StreamId(0), messages));
    let mut tape = Tape::new(&whole);
    tape.record(&earlier, &whole);
    whole.apply(earlier);

    let range =
        TimeRange::new(Nanos::from_millis(15_250), Some(Nanos::from_millis(25_250))).unwrap();
    let mut narrowed = Narrowed::new(range, &whole, Box::new(tape.reader()));
    let mut screen_after_catching_up = |whole: &_| {
        narrowed.take_in(whole, Duration::MAX).unwrap();
        TestScreen::new(narrowed.model(), (100, 24)).screen()
    };
    assert!(screen_after_catching_up(&whole).contains("range of 4.75 s"));
    tape.record(&later, &whole);
    whole.apply(later);
    insta::assert_snapshot!("range", screen_after_catching_up(&whole));
}

fn model_from_1_to_2_seconds() -> Model {
    let mut model = Model::default();
    model.narrow_to(TimeRange::new(Nanos::from_secs(1), Some(Nanos::from_secs(2))).ok());
    model
}

#[test]
fn workers_that_go_on_after_a_range_of_a_live_command_have_not_ended() {
    let mut model = model_from_1_to_2_seconds();
    model.apply_message(StreamId(0), Message::Run(RunFact::Command("mycc".into())));
    model.apply(Event::Messages(StreamId(0), run(&[("w", "p:Lex 9000")], 4000, 500)));
    let screen = TestScreen::new(&model, (100, 24)).screen();
    assert!(screen.contains("busy 100%") && !screen.contains("ended"), "{screen}");
}

#[test]
fn a_range_between_two_sources_says_that_nothing_ran() {
    let mut model = model_from_1_to_2_seconds();
    for (stream, name, started) in [(StreamId(0), "early", 100), (StreamId(1), "late", 103)] {
        let mut messages = run(&[("w", "p:Lex 400 /p")], 500, 100);
        let Message::Hello(hello) = &mut messages[0] else { panic!("no greeting") };
        hello.started = Some(Nanos::from_secs(started));
        messages.insert(0, Message::Source(name.into()));
        messages.push(Message::End(()));
        model.apply(Event::Messages(stream, messages));
    }
    model.finish();
    assert_eq!(model.title(), "2 sources");
    let screen = TestScreen::new(&model, (100, 24)).screen();
    assert!(screen.contains("Nothing ran in this range."), "{screen}");
}

#[test]
fn a_selected_span_names_the_lock_that_it_waited_for() {
    let mut messages = run(&[("w", "f:slow 100 /f")], 500, 500);
    let [from, until, waited] = [10, 50, 40].map(Nanos::from_millis);
    let subject = Some((ResourceId(1), Access::Exclusive));
    let period = WaitPeriod { from, until, waited, subject, has_other_subjects: false };
    let before_tick = messages.len() - 1;
    let name = Message::Resource((ResourceId(1), "Cache".into()));
    messages.splice(
        before_tick..before_tick,
        [name, Message::WaitPeriods((WorkerId(1), vec![period]))],
    );
    let screen = TestScreen::new(&model_of(messages), (80, 24)).press("Tl\n");
    assert!(screen.contains("waited ≈40.0 ms for Cache"), "{screen}");
}
