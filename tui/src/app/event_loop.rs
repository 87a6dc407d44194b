//! The viewer's loop: events into the model, keys into the state, and both into a picture.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use phasetop_model::range::TimeRange;
use phasetop_output::report::Selection;

use super::baseline::BaselineFollower;
use super::narrowed::Narrowed;
use super::screen::{Screen, UserInput};
use super::session::{Intake, Session};
use super::viewer::Viewer;
use crate::ui::{Effect, Leaving, Overlay};

/// How often the picture follows the data.
const FRAME: Duration = Duration::from_millis(100);
/// For how long data is taken in before keys are looked at again.
const TURN: Duration = Duration::from_millis(15);

pub fn run(
    screen: &mut Screen,
    session: &mut impl Session,
    selection: &Selection,
) -> Result<Leaving> {
    run_with(&mut Viewer::new(selection), screen, session, selection)
}

/// The viewer may come from an earlier session on the same run, and keeps what the user chose there.
pub fn run_with(
    viewer: &mut Viewer,
    screen: &mut Screen,
    session: &mut impl Session,
    selection: &Selection,
) -> Result<Leaving> {
    viewer.ui_mut().set_baseline(selection.baseline.clone());
    let (mut next_frame, mut is_stale) = (Instant::now(), true);
    let mut narrowed = narrow(session, selection.range)?;
    let mut is_range_given = narrowed.is_some();
    let (mut is_selection_checked, mut has_handled_input) = (false, false);
    let mut baseline = selection.baseline.clone().map(BaselineFollower::new);
    loop {
        let mut intake = session.take_in(TURN);
        session.update(&mut viewer.ui_mut().screen_only);
        if viewer.ui().overlay().is_none() && session.take_question_on_stops() {
            viewer.ui_mut().set_overlay(Some(Overlay::ConfirmStops));
            // Draw the question at once, so that no key can answer it before it has been shown.
            (next_frame, is_stale) = (Instant::now(), true);
        }
        let model = session.model();
        if session.is_over() || (model.is_done && !model.has_data() && model.command().is_none()) {
            return Ok(Leaving::Quit);
        }
        // Only a whole run shows that it lacks what a flag asks for.
        let whole = session.last_model();
        if whole.is_done
            && whole.failure.is_none()
            && !std::mem::replace(&mut is_selection_checked, true)
            && let Some(unmet) = selection.unmet(whole).into_iter().next()
        {
            ensure!(!session.playback().is_replay(), unmet.message);
            viewer.ui_mut().notify(unmet.message);
            is_stale = true;
        }
        match narrowed.as_mut().map(|narrowed| narrowed.take_in(session.last_model(), TURN)) {
            None => {}
            Some(Ok(more)) => intake = intake.max(more),
            // Leaving over a bad flag must not cost the user a command that was started.
            Some(Err(error)) if is_range_given && session.playback().is_replay() => {
                return Err(error);
            }
            Some(Err(error)) => {
                viewer.ui_mut().notify(format!("The whole run is shown: {error:#}"));
                (narrowed, is_stale) = (None, true);
            }
        }
        let model = narrowed.as_ref().map_or(model, Narrowed::model);
        is_stale |= baseline.as_mut().is_some_and(|it| it.follow(model.range(), viewer.ui_mut()));
        viewer.ui_mut().progress = narrowed.as_ref().map_or(session.progress(), |it| it.progress);
        is_stale |= intake != Intake::Nothing || viewer.ui().playback() != session.playback();
        // On a large run the findings take longer than a picture, so they wait for a gap between keys.
        if viewer.ui().progress.is_none() && !std::mem::take(&mut has_handled_input) {
            is_stale |= viewer.ui_mut().findings.observe(model, session.playback());
        }
        if is_stale && Instant::now() >= next_frame {
            let start = Instant::now();
            screen.draw(|frame, theme| viewer.draw(frame, model, session.playback(), theme))?;
            // A picture that is slow to make is made less often.
            (next_frame, is_stale) = (start + FRAME.max(start.elapsed() * 8), false);
        }
        let patience = if intake == Intake::Busy { Duration::ZERO } else { FRAME / 2 };
        let effect = match screen.input(patience) {
            UserInput::None => continue,
            UserInput::Signal(signal) => return Ok(Leaving::Signalled(signal)),
            UserInput::Event(event) => viewer.handle(&event, model, session.must_ask_to_quit()),
        };
        match effect {
            Effect::None => {}
            Effect::Leave(leaving) => return Ok(leaving),
            Effect::Suspend => phasetop_system::between_stops(|| screen.suspend())?,
            Effect::Repaint => screen.repaint()?,
            Effect::Transport(transport) => {
                // A range of a recording stays as it is, so moving in time means leaving it.
                narrowed = narrowed.filter(|_| !session.playback().is_replay());
                session.control(transport);
            }
            Effect::Narrow(range) => (narrowed, is_range_given) = (narrow(session, range)?, false),
            Effect::Sampler(request) => {
                if let Some(notice) = session.ask_sampler(request) {
                    viewer.ui_mut().notify(notice);
                }
            }
            Effect::Save => viewer.ui_mut().notify(session.save()),
        }
        session.set_focus(viewer.ui().focus().request());
        (next_frame, is_stale, has_handled_input) = (Instant::now(), true, true);
    }
}

fn narrow(session: &mut impl Session, range: Option<TimeRange>) -> Result<Option<Narrowed>> {
    let Some(range) = range else { return Ok(None) };
    let history = session.history().context("cannot read the recording again")?;
    Ok(Some(Narrowed::new(range, session.last_model(), history)))
}
