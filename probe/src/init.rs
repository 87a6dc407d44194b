//! Starting and ending a run.

use std::path::PathBuf;

use crate::engine;
use crate::settings::Settings;

/// Starts the probe. Call it once, early in `main`, and keep the guard.
///
/// It cannot fail. With `PHASETOP=off`, or when called a second time, it does nothing.
#[inline]
pub fn init() -> ProbeGuard {
    builder().init()
}

/// Starts a run of its own in a child that was forked during its parent's run. Call it first thing
/// after the fork, and drop the guard before `_exit` or `exec`.
///
/// The child has its parent's label and viewer, and its counters' handles. It counts only the spans
/// that it opens itself. Where the parent records to `FILE`, the child records to `FILE.PID`.
///
/// In any other process, this does nothing. It allocates and starts a thread, so the program's
/// allocator must work after a fork, as the system's does.
#[inline]
pub fn init_in_child() -> ProbeGuard {
    builder().init_in_child()
}

/// Like [`init`], with settings that a program's own flags can drive.
///
/// ```
/// # use phasetop_probe as probe;
/// let _probe = probe::builder().label("mycc").only_when_asked(true).init();
/// ```
#[inline]
pub fn builder() -> Builder {
    Builder::default()
}

/// Settings for a run. See [`builder`].
#[derive(Clone, Debug, Default)]
#[must_use = "the probe starts at `.init()`"]
pub struct Builder(Settings);

impl Builder {
    /// The process's name in the viewer. The default is the executable's.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    /// Writes a recording to this file, as `PHASETOP_RECORD` does, and in its place. `%p` stands
    /// for the process id. A file that exists and is not a recording is left alone.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.recording = Some(path.into());
        self
    }

    /// Stays off unless started by `phasetop run` or with `PHASETOP=on`, so that the probe can
    /// ship to end users dormant.
    pub fn only_when_asked(mut self, only_when_asked: bool) -> Self {
        self.0.only_when_asked = only_when_asked;
        self
    }

    /// Lets a viewer that did not start this process read its native stacks, on a Linux system whose
    /// Yama setting would refuse that. `PHASETOP_ALLOW_TRACING=1` does the same.
    ///
    /// It is off by default, because any process of the same user may then trace this one.
    pub fn allow_tracing(mut self, allow_tracing: bool) -> Self {
        self.0.allows_tracing = allow_tracing;
        self
    }

    /// Starts the probe, as [`init`] does.
    #[inline]
    pub fn init(self) -> ProbeGuard {
        ProbeGuard { owns_run: engine::start(self.0) }
    }

    /// Probes a forked child, as [`init_in_child`] does. What is not set here is as in the parent.
    #[inline]
    pub fn init_in_child(self) -> ProbeGuard {
        ProbeGuard { owns_run: engine::start_in_child(self.0) }
    }
}

/// Flushes and ends the run when dropped, as `process::exit` does too.
#[derive(Debug)]
#[must_use = "the run ends when this is dropped: write `let _probe = …`"]
pub struct ProbeGuard {
    owns_run: bool,
}

impl Drop for ProbeGuard {
    #[inline]
    fn drop(&mut self) {
        if self.owns_run {
            engine::finish();
        }
    }
}

/// Whether spans are being timed: the feature `enabled` is on, and a run has begun and not ended.
#[inline]
pub fn is_enabled() -> bool {
    engine::accepts_events()
}

/// Names this thread in the viewer. The default is the thread's name, or else a number.
///
/// Without this call, a thread that is renamed later is followed within 10 s on Linux, at its exit
/// on macOS or with shared descriptors, and never on Windows.
#[inline]
pub fn name_worker(name: &str) {
    engine::name_worker(name);
}

/// Probes a child of a probed process, whether it was forked or is a new program. `builder` has the
/// parent's settings, which a forked child has already.
#[doc(hidden)]
#[cfg(feature = "enabled")]
pub fn init_as_child(builder: Builder) -> ProbeGuard {
    let owns_run =
        engine::start_in_child(Settings::default()) || engine::start_in_spawned_child(builder.0);
    ProbeGuard { owns_run }
}
