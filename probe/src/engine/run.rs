//! The run's life: from `init` to the guard's drop, `exit` or a fork.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use phasetop_protocol::message::{Focus, Hello, Message, Origin};
use phasetop_protocol::{Nanos, Pid, name, socket};

use super::collector::Collector;
use super::viewers::Viewers;
use super::{clock, hub, local, lock, sys};
use crate::Builder;

/// The longest that the host is kept from exiting.
const EXIT_WAIT: Duration = Duration::from_millis(480);

static STATE: AtomicU8 = AtomicU8::new(UNSTARTED);
const UNSTARTED: u8 = 0;
const STARTING: u8 = 1;
const RUNNING: u8 = 2;
const ENDED: u8 = 3;
/// This is a forked child. It has no collector, and must touch none of the probe's locks.
const FORKED: u8 = 4;

struct Ending {
    /// Until when the host waits for the collector, once the host has ended the run.
    deadline: Option<Instant>,
    is_collected: bool,
}

static ENDING: Mutex<Ending> = Mutex::new(Ending { deadline: None, is_collected: false });
/// Signalled when the run ends, when the collector stops, and to wake it.
static CHANGED: Condvar = Condvar::new();

/// The collector is in a nap so long that a thread could fill its ring several times.
static IS_DOZING: AtomicBool = AtomicBool::new(false);
const DOZE: Duration = Duration::from_millis(1);

#[inline(always)]
pub fn is_running() -> bool {
    // Acquire: the clock was picked before the run began.
    STATE.load(Acquire) == RUNNING
}

pub fn is_forked() -> bool {
    STATE.load(Relaxed) == FORKED
}

/// Says whether this call began the run.
pub fn start(settings: Builder) -> bool {
    let parent = env::var_os(socket::env::VIEWER).filter(|path| !path.is_empty());
    let switch = env::var("PHASETOP").unwrap_or_default().to_ascii_lowercase();
    let is_wanted = match &*switch {
        "off" | "0" | "false" => false,
        "on" | "1" | "true" => true,
        _ => parent.is_some() || !settings.only_when_asked,
    };
    if !is_wanted || STATE.compare_exchange(UNSTARTED, STARTING, Relaxed, Relaxed).is_err() {
        return false;
    }
    let is_started = local::inside(|| {
        sys::on_exit_and_fork(finish_at_exit, leave_in_child);
        let collector = prepare(settings, parent.map(Into::into));
        sys::spawn_without_signals(move || collect(collector)).is_ok()
    });
    let is_started = is_started == Some(true);
    // The collector may have failed already, and must not be contradicted.
    let state = if is_started { RUNNING } else { ENDED };
    STATE.compare_exchange(STARTING, state, Release, Relaxed).is_ok() && is_started
}

fn prepare(settings: Builder, parent: Option<std::path::PathBuf>) -> Collector {
    clock::start();
    let (pid, started) = (Pid(std::process::id()), Nanos::since_epoch());
    let executable = || Some(env::current_exe().ok()?.file_name()?.to_string_lossy().into_owned());
    let label = name::bounded(&settings.label.or_else(executable).unwrap_or_default()).into_owned();
    let mut viewers = Viewers::new(Hello { label, pid: Some(pid), started, origin: Origin::Probe });
    let listening = viewers.listen(&socket::file_name(pid, started.unwrap_or_default()));

    let mut hub = hub::lock();
    if let Err(why) = listening {
        hub.publish(Message::warning(format!("other viewers cannot attach: {why}")));
    }
    if let Some(parent) = parent {
        let focus = Focus {
            verbose: names(socket::env::VIEWER_VERBOSE),
            keep: names(socket::env::VIEWER_KEEP),
        };
        viewers.add_parent(parent, focus, hub.snapshot());
    }
    let variable =
        || env::var_os("PHASETOP_RECORD").filter(|path| !path.is_empty()).map(Into::into);
    if let Some(path) = settings.recording.or_else(variable) {
        viewers.add_recording(&path, pid, hub.snapshot());
    }
    let own_focus = Focus { verbose: names("PHASETOP_VERBOSE_FOCUS"), keep: Vec::new() };
    hub.set_focus(viewers.focus(&own_focus));
    hub.set_watched(viewers.any_is_live());
    hub.ration_spans(viewers.any_is_live(), 1);
    Collector::new(viewers, own_focus)
}

/// The functions that a variable names, one to a line.
fn names(variable: &str) -> Vec<String> {
    let names = env::var(variable).unwrap_or_default();
    names.lines().map(|function| name::bounded(function).into_owned()).collect()
}

fn collect(collector: Collector) {
    // Should the collector fail, the host carries on without a probe.
    let _ = catch_unwind(AssertUnwindSafe(|| local::inside(|| collector.run())));
    STATE.store(ENDED, Relaxed);
    lock(&ENDING).is_collected = true;
    CHANGED.notify_all();
}

/// The collector's sleep. Says whether the run has ended.
pub fn sleep_unless_ended(nap: Duration) -> bool {
    let has_ended = || STATE.load(Relaxed) == ENDED;
    let is_dozing = nap >= DOZE;
    IS_DOZING.store(is_dozing, Relaxed);
    let is_asleep = |_: &mut Ending| !has_ended() && IS_DOZING.load(Relaxed) == is_dozing;
    drop(CHANGED.wait_timeout_while(lock(&ENDING), nap, is_asleep));
    has_ended()
}

/// A burst of spans has begun. If the collector misses this, threads fold their own rings meanwhile.
pub fn wake_collector() {
    if IS_DOZING.swap(false, Relaxed) {
        CHANGED.notify_all();
    }
}

/// Ends the run, and waits a bounded time for viewers to have all of it. If another thread has
/// ended it, this one waits for the same moment, since it may be about to exit.
pub fn finish() {
    if !matches!(STATE.load(Relaxed), RUNNING | ENDED) {
        return;
    }
    // With the lock held the collector is either asleep, and is woken, or has yet to look.
    let mut ending = lock(&ENDING);
    if STATE.swap(ENDED, Relaxed) == RUNNING {
        ending.deadline = Some(Instant::now() + EXIT_WAIT);
        CHANGED.notify_all();
    }
    let Some(deadline) = ending.deadline else { return };
    let patience = deadline.saturating_duration_since(Instant::now());
    drop(CHANGED.wait_timeout_while(ending, patience, |ending| !ending.is_collected));
}

extern "C" fn finish_at_exit() {
    finish();
}

extern "C" fn leave_in_child() {
    STATE.store(FORKED, Relaxed);
    local::with(local::Local::close_fast_path);
    sys::close_inherited();
}
