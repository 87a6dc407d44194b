//! Notes the signals that ask us to stop, so that we can leave in good order.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

/// A signal's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub i32);

impl Signal {
    pub const HANG_UP: Self = Self(1);
    pub const INTERRUPT: Self = Self(SIGINT);
    pub const KILL: Self = Self(9);
    pub const TERMINATE: Self = Self(SIGTERM);

    /// The exit status by which a shell reports a death by this signal.
    pub fn status(self) -> u8 {
        128_u8.wrapping_add(self.0 as u8)
    }

    pub fn name(self) -> String {
        signal_hook::low_level::signal_name(self.0)
            .map_or_else(|| format!("signal {}", self.0), Into::into)
    }
}

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on these signals no longer end the process: the caller must poll [`take`].
pub fn catch() -> io::Result<()> {
    let hang_up = heeds_hang_up().then_some(Signal::HANG_UP);
    for Signal(number) in [Signal::INTERRUPT, Signal::TERMINATE].into_iter().chain(hang_up) {
        signal_hook::flag::register_usize(number, Arc::clone(&RECEIVED), number as usize)?;
    }
    Ok(())
}

/// The signal that has come since the last call, if one has.
pub fn take() -> Option<Signal> {
    Some(RECEIVED.swap(0, Relaxed))
        .filter(|&number| number != 0)
        .map(|number| Signal(number as i32))
}

/// Under `nohup` it is ignored, and must stay so for the command that we start.
#[cfg(unix)]
#[allow(unsafe_code)]
fn heeds_hang_up() -> bool {
    use nix::libc;
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction != libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn heeds_hang_up() -> bool {
    false
}
