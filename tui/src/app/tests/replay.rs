//! Keys in a replay, where the model moves backwards as well as forwards.

use std::time::Duration;

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use phasetop_ledger::message::RunFact;

use super::*;
use crate::app::{ReplaySession, Session};
use crate::replay::Replay;
use crate::ui::{Effect, Transport};
use crate::view::keys::all_keys;

/// The viewer's loop on a recording, without a terminal or a clock.
struct Replaying {
    session: ReplaySession,
    viewer: Viewer,
    screen: String,
}

impl Replaying {
    fn of(streams: &[Vec<Message>]) -> Self {
        let mut bytes = frame::header();
        frame::encode(&Message::Run(RunFact::Command("make".into())), &mut bytes);
        for (stream, messages) in (0..).map(StreamId).zip(streams) {
            for message in [Message::Stream(stream)].iter().chain(messages) {
                frame::encode(message, &mut bytes);
            }
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        let mut session = ReplaySession::new(Replay::open(file.path(), Model::default()).unwrap());
        session.take_in(Duration::from_secs(60));
        let viewer = Viewer::new(&Selection::default());
        let mut replaying = Self { session, viewer, screen: String::new() };
        replaying.draw();
        replaying
    }

    fn draw(&mut self) {
        self.screen =
            picture(&mut self.viewer, self.session.model(), self.session.playback(), (90, 22));
    }

    fn handle(&mut self, input: Input) {
        let effect = self.viewer.handle(&input, self.session.model(), false);
        if let Effect::Transport(transport) = effect {
            self.session.control(transport);
        }
        self.draw();
    }

    fn press(&mut self, keys: &[KeyCode]) -> &str {
        for &key in keys {
            self.handle(Input::Key(key.into()));
        }
        &self.screen
    }
}

/// Two processes whose phases, counters and functions first appear at many different moments.
fn late_names() -> Replaying {
    let script = |stem: &str| {
        let step = |n| format!("f:{stem}{n} p:P{n} 60 p:{stem}{n} c:C{n} {} /p /p /f ", 20 * n);
        format!("300 {}", (0..6).map(step).collect::<String>())
    };
    let sampled = stacks::with_samples(run(&[("a", &script("a"))], 1000, 100), "a");
    Replaying::of(&[sampled, run(&[("b", &script("b"))], 1500, 100)])
}

#[test]
fn a_phase_that_was_opened_waits_while_the_replay_starts_again() {
    let mut replay = late_names();
    let keys = [KeyCode::Char('2'), KeyCode::Enter, KeyCode::Char(' ')];
    assert!(replay.press(&keys).contains("a phase that has not begun"), "{}", replay.screen);
    assert!(replay.press(&[KeyCode::Char(']')]).contains("Slowest in P5"), "{}", replay.screen);
}

#[test]
fn any_keys_and_clicks_leave_a_screen_while_time_goes_both_ways() {
    let keys: Vec<KeyCode> = all_keys().collect();
    let (mut replay, mut random) = (late_names(), fastrand::Rng::with_seed(11));
    let mut views = Vec::new();
    for _ in 0..3000 {
        match random.u8(..10) {
            0 | 1 => {
                replay.session.control(Transport::Seek(Nanos::from_millis(random.u64(..1600))));
                // A key may come before the next picture, and then acts on the one before.
                if random.bool() {
                    replay.draw();
                }
            }
            2 => replay.handle(Input::Mouse(MouseEvent {
                kind: MouseEventKind::Down(MouseButton::Left),
                column: random.u16(..90),
                row: random.u16(..22),
                modifiers: KeyModifiers::NONE,
            })),
            3 => _ = replay.press(&[KeyCode::Enter]),
            _ => _ = replay.press(&[keys[random.usize(..keys.len())]]),
        }
        assert!(replay.screen.contains("phasetop") || replay.viewer.ui().overlay().is_some());
        if !views.contains(&replay.viewer.ui().view()) {
            views.push(replay.viewer.ui().view());
        }
    }
    assert_eq!(views.len(), 11);
}

#[test]
fn a_replay_says_that_output_is_not_recorded() {
    assert!(late_names().press(&[KeyCode::Char('5')]).contains("does not hold the command's"));
}

#[test]
fn a_recording_that_nobody_has_locked_is_complete_however_new_it_is() {
    assert!(late_names().session.model().is_done);
}

#[test]
fn a_replay_has_the_single_spans_that_had_ended_at_the_moment_shown() {
    let mut session = late_names().session;
    let mut spans_at = |millis| {
        session.control(Transport::Seek(Nanos::from_millis(millis)));
        session.take_in(Duration::from_secs(60));
        let workers = session.model().workers();
        workers.iter().flat_map(|worker| worker.spans(Nanos::ZERO..Nanos::MAX)).count()
    };
    // Each process runs six functions with two phases each. One function has ended at 400 ms.
    assert_eq!([9000, 400, 0, 400, 9000].map(&mut spans_at), [36, 3, 0, 3, 36]);
}
