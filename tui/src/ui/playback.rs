//! Whether the screen shows a live source or a recording, and where in time it stands.

use phasetop_ledger::Nanos;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Playback {
    /// `silence` is how long a source that should have spoken has not.
    Live {
        is_paused: bool,
        silence: Option<Nanos>,
    },
    Replay {
        length: Nanos,
        speed: f64,
        is_playing: bool,
        is_at_end: bool,
    },
}

impl Playback {
    pub const LIVE: Self = Self::Live { is_paused: false, silence: None };

    pub fn is_replay(self) -> bool {
        matches!(self, Self::Replay { .. })
    }
}

/// What the user can do to the flow of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    TogglePause,
    Faster,
    Slower,
    Seek(Nanos),
}
