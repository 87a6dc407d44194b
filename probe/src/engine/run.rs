//! The run's life: from `init` to the guard's drop, `exit`, a fork or the host's last thread.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};

use phasetop_ledger::message::{Focus, Hello, Origin};
use phasetop_ledger::{Nanos, Pid, name};
use phasetop_protocol::recording::DEFAULT_CAP_MIB;
use phasetop_protocol::socket;

use super::collector::{Collector, Setup};
use super::local::{self, gate};
use super::recording::Destination;
use super::state::{self, Progress};
use super::{clock, headroom, hub, lane, sys, threads};
use crate::settings::Settings;

/// Says whether this call began the run.
pub fn start(settings: Settings) -> bool {
    let switch = env::var("PHASETOP").unwrap_or_default().to_ascii_lowercase();
    let is_wanted = match &*switch {
        "off" | "0" | "false" => false,
        "on" | "1" | "true" => true,
        _ => variable(socket::env::VIEWER).is_some() || !settings.only_when_asked,
    };
    if !is_wanted || !headroom::has_room_to_start() || !state::begin_starting() {
        return false;
    }
    let is_started = local::inside(|| {
        sys::on_exit_and_fork(finish_at_exit, leave_in_child);
        local::watch_for_exit();
        clock::start();
        if settings.allows_tracing || variable("PHASETOP_ALLOW_TRACING").is_some_and(|on| on == "1")
        {
            sys::allow_tracing();
        }
        let setup = read_setup(settings);
        threads::spawn_collector(move || collect(setup)).is_ok()
    });
    if is_started != Some(true) {
        state::end();
        state::report(Progress::Stopped);
        return false;
    }
    state::finish_starting();
    true
}

/// A variable that is set and not empty.
fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Reads the environment on the host's thread, which may change it or its folder after `init`.
fn read_setup(settings: Settings) -> Setup {
    let (pid, started) = (Pid(std::process::id()), Nanos::since_epoch());
    let executable = || Some(env::current_exe().ok()?.file_name()?.to_string_lossy().into_owned());
    let label = name::bounded(&settings.label.or_else(executable).unwrap_or_default()).into_owned();
    let socket_name = socket::file_name(pid, started.unwrap_or_default());
    let parent_focus = Focus {
        verbose: function_names(socket::env::VIEWER_VERBOSE),
        keep: function_names(socket::env::VIEWER_KEEP),
    };
    let cap_mib = env::var("PHASETOP_RECORD_MAX_MIB").ok().and_then(|cap| cap.parse().ok());
    let cap_mib = cap_mib.filter(|&cap| cap > 0).unwrap_or(DEFAULT_CAP_MIB);
    let recording = settings.recording.or_else(|| variable("PHASETOP_RECORD").map(Into::into));
    Setup {
        hello: Hello { label, pid: Some(pid), started, origin: Origin::Probe },
        sockets: socket::folders().into_iter().map(|folder| folder.join(&socket_name)).collect(),
        parent: variable(socket::env::VIEWER).map(|path| (path.into(), parent_focus)),
        recording: recording.map(|pattern| Destination::new(&pattern, pid, cap_mib)),
        own_focus: Focus { verbose: function_names("PHASETOP_VERBOSE_FOCUS"), keep: Vec::new() },
        shares_descriptors: variable("PHASETOP_DESCRIPTORS").is_some_and(|mode| mode == "shared"),
    }
}

/// The functions that a variable names, one to a line.
fn function_names(variable: &str) -> Vec<String> {
    let names = env::var(variable).unwrap_or_default();
    names.lines().map(|function| name::bounded(function).into_owned()).collect()
}

/// The collector's thread.
fn collect(setup: Setup) {
    local::become_probe_thread();
    // Should the collector fail, the host carries on without a probe.
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let collector = Collector::start(setup);
        state::report(Progress::Ready);
        collector.run()
    }));
    state::end();
    // A host that unloads the probe's code would otherwise lose this memory, each time.
    lane::release_all();
    lane::history::stop_keeping();
    hub::lock().release();
    state::report(outcome.unwrap_or(Progress::StoppedButForWriter));
}

/// Ends the run, and waits a bounded time for viewers to have all of it. After that, no thread or
/// thread-exit handler of the probe is left, so the host may unload the probe's code.
pub fn finish() {
    let Some(progress) = state::end_and_wait() else { return };
    // A handler that calls `exit` may have interrupted `malloc`, and what follows frees memory.
    if !sys::is_in_signal_handler() {
        local::inside(|| {
            threads::join_all(progress);
            sys::forget_thread_exits();
            if progress == Progress::Stopped {
                local::with(local::Local::close_lane);
            }
        });
    }
}

extern "C" fn finish_at_exit() {
    finish();
}

extern "C" fn leave_in_child() {
    state::note_fork();
    local::with(|local| local.set_limit(gate::CLOSED));
    sys::close_inherited();
}
