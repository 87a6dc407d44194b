//! The interactive viewer's loop: events into the model, keys into the state, both into a picture.

mod keymap;
mod live;
mod picker;
mod player;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod update;

use std::time::{Duration, Instant};

use anyhow::Result;
use phasetop_analysis::model::Model;
use phasetop_analysis::report::Selection;
use phasetop_protocol::Nanos;
use phasetop_protocol::message::Focus;

use crate::interrupt::Signal;
use crate::view::{self, Drawn};
pub use keymap::{BINDINGS, Needs};
pub use live::Live;
pub use picker::pick;
pub use player::Player;
use screen::Input;
pub use screen::Screen;
pub use state::{List, Overlay, Page, Playback, RowKey, Ui, Window};
use update::Effect;

/// How often the picture follows the data.
const FRAME: Duration = Duration::from_millis(100);
/// For how long data is taken in before keys are looked at again.
const TURN: Duration = Duration::from_millis(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    /// A command that still runs is to be stopped.
    Quit,
    /// The command is to run on, without the screen.
    KeepCommand,
    Signalled(Signal),
}

/// What the user can do to the flow of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    TogglePause,
    Faster,
    Slower,
    Seek(Nanos),
}

/// What one turn of taking in data came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    Nothing,
    Some,
    /// More is waiting.
    Busy,
}

/// A live source, or a recording.
pub trait Session {
    fn model(&self) -> &Model;
    fn take_in(&mut self, budget: Duration) -> Intake;
    fn playback(&self) -> Playback;
    fn control(&mut self, transport: Transport);
    fn set_focus(&mut self, focus: Focus);
    /// Saves the run so far, and says how that went.
    fn save(&mut self) -> String;
    /// Whether the screen is to be handed on to another session.
    fn is_over(&self) -> bool {
        false
    }
    /// Whether leaving needs a decision about a command that still runs.
    fn must_ask_to_quit(&self) -> bool {
        false
    }
}

pub fn run(
    screen: &mut Screen,
    session: &mut impl Session,
    selection: &Selection,
) -> Result<Leaving> {
    let (mut ui, mut drawn) = (Ui::new(selection), Drawn::default());
    let (mut next_frame, mut is_stale) = (Instant::now(), true);
    loop {
        let intake = session.take_in(TURN);
        let model = session.model();
        if session.is_over() || (model.is_done && !model.has_data() && model.command.is_none()) {
            return Ok(Leaving::Quit);
        }
        is_stale |= intake != Intake::Nothing || ui.playback != session.playback();
        if is_stale && Instant::now() >= next_frame {
            let start = Instant::now();
            ui.observe(model, session.playback());
            screen.draw(|frame, look| drawn = view::draw(frame, model, &ui, look))?;
            // A picture that is slow to make is made less often.
            (next_frame, is_stale) = (start + FRAME.max(start.elapsed() * 8), false);
        }
        let patience = if intake == Intake::Busy { Duration::ZERO } else { FRAME / 2 };
        let effect = match screen.input(patience) {
            Input::None => continue,
            Input::Signal(signal) => return Ok(Leaving::Signalled(signal)),
            Input::Event(event) => {
                update::handle(&mut ui, &event, &drawn, model, session.must_ask_to_quit())
            }
        };
        match effect {
            Effect::None => {}
            Effect::Leave(leaving) => return Ok(leaving),
            Effect::Suspend => screen.suspend()?,
            Effect::Repaint => screen.repaint()?,
            Effect::Transport(transport) => session.control(transport),
            Effect::Save => ui.notice = Some(session.save()),
        }
        session.set_focus(ui.request());
        (next_frame, is_stale) = (Instant::now(), true);
    }
}
