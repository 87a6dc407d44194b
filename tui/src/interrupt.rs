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
    pub const KILL: Self = Self(9);
    pub const TERMINATE: Self = Self(SIGTERM);

    /// The exit status by which a shell reports a death by this signal.
    pub fn status(self) -> u8 {
        128_u8.wrapping_add(self.0 as u8)
    }

    pub fn name(self) -> String {
        phasetop_analysis::units::signal_name(self.0)
    }
}

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on these signals no longer end the process: the caller must poll [`take`].
pub fn catch() -> io::Result<()> {
    catch_all([SIGINT, SIGTERM])?;
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGALRM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU};
        // Each of these would end us by default, and leave the terminal in our modes.
        let others = [SIGHUP, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];
        catch_all(others.into_iter().filter(|&number| !is_ignored(number)))?;
    }
    Ok(())
}

fn catch_all(numbers: impl IntoIterator<Item = i32>) -> io::Result<()> {
    for number in numbers {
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

/// Whether [`take`] would give a signal.
pub fn is_pending() -> bool {
    RECEIVED.load(Relaxed) != 0
}

/// A signal that is ignored, as SIGHUP is under `nohup`, must stay so for the command that we start.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(number: i32) -> bool {
    use nix::libc;
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
