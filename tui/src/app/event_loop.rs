//! The viewer's loop: events into the model, keys into the state, and both into a picture.

use std::time::{Duration, Instant};

use anyhow::Result;
use phasetop_analysis::report::Selection;

use super::screen::{Input, Screen};
use super::session::{Intake, Session};
use super::viewer::Viewer;
use crate::ui::{Effect, Leaving};

/// How often the picture follows the data.
const FRAME: Duration = Duration::from_millis(100);
/// For how long data is taken in before keys are looked at again.
const TURN: Duration = Duration::from_millis(15);

pub fn run(
    screen: &mut Screen,
    session: &mut impl Session,
    selection: &Selection,
) -> Result<Leaving> {
    let mut viewer = Viewer::new(selection);
    let (mut next_frame, mut is_stale) = (Instant::now(), true);
    loop {
        let intake = session.take_in(TURN);
        let model = session.model();
        if session.is_over() || (model.is_done && !model.has_data() && model.command.is_none()) {
            return Ok(Leaving::Quit);
        }
        is_stale |= intake != Intake::Nothing || viewer.ui().playback() != session.playback();
        if is_stale && Instant::now() >= next_frame {
            let start = Instant::now();
            screen.draw(|frame, look| viewer.draw(frame, model, session.playback(), look))?;
            // A picture that is slow to make is made less often.
            (next_frame, is_stale) = (start + FRAME.max(start.elapsed() * 8), false);
        }
        let patience = if intake == Intake::Busy { Duration::ZERO } else { FRAME / 2 };
        let effect = match screen.input(patience) {
            Input::None => continue,
            Input::Signal(signal) => return Ok(Leaving::Signalled(signal)),
            Input::Event(event) => viewer.handle(&event, model, session.must_ask_to_quit()),
        };
        match effect {
            Effect::None => {}
            Effect::Leave(leaving) => return Ok(leaving),
            Effect::Suspend => phasetop_stacks::between_stops(|| screen.suspend())?,
            Effect::Repaint => screen.repaint()?,
            Effect::Transport(transport) => session.control(transport),
            Effect::Sampler(request) => {
                if let Some(notice) = session.ask_sampler(request) {
                    viewer.ui_mut().notify(notice);
                }
            }
            Effect::Save => viewer.ui_mut().notify(session.save()),
        }
        session.set_focus(viewer.ui().focus().request());
        (next_frame, is_stale) = (Instant::now(), true);
    }
}
