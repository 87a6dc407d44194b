//! Starts and ends the run. A child process starts its own when it first uses the probe, so a child
//! that only calls `exec`, or a pool's worker that gets no task, costs nothing and shows nowhere.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use phasetop_probe as probe;
use probe::__private::raw;
use pyo3::prelude::*;

use crate::name::Name;
use crate::{hooks, thread};

// Only a thread that holds the interpreter's lock touches these, so no other does during a fork.
/// The settings of the run that this process starts when it first uses the probe.
static PENDING: Mutex<Option<probe::Builder>> = Mutex::new(None);
static IS_PENDING: AtomicBool = AtomicBool::new(false);
/// This process, or the one that it was forked from, has started a run and not finished it.
static HAS_RUN: AtomicBool = AtomicBool::new(false);

fn builder(label: &str, record: Option<PathBuf>) -> probe::Builder {
    let builder = probe::builder().label(label);
    match record {
        Some(path) => builder.record(path),
        None => builder,
    }
}

#[pyfunction]
pub fn is_wanted(only_when_asked: bool) -> bool {
    raw::is_run_wanted(only_when_asked)
}

#[pyfunction]
pub fn start(label: &str, record: Option<PathBuf>, only_when_asked: bool) -> bool {
    adopt(builder(label, record).only_when_asked(only_when_asked).init())
}

#[pyfunction]
pub fn start_when_used(label: &str, record: Option<PathBuf>) {
    if !HAS_RUN.load(Relaxed) {
        *PENDING.lock().unwrap_or_else(PoisonError::into_inner) = Some(builder(label, record));
        IS_PENDING.store(true, Relaxed);
    }
}

#[pyfunction]
pub fn after_fork() {
    thread::forget_all();
    IS_PENDING.fetch_or(HAS_RUN.load(Relaxed), Relaxed);
}

/// Leaves the run to `finish` or to the process's exit, and says whether one is on.
#[allow(unsafe_code)]
fn adopt(run: probe::ProbeGuard) -> bool {
    extern "C" fn finish_run() {
        raw::finish();
    }
    std::mem::forget(run);
    if probe::is_enabled() && !HAS_RUN.swap(true, Relaxed) {
        // After Ctrl-C, Python shuts down and then kills itself, so the C library's `atexit` is skipped.
        // SAFETY: the function calls nothing of Python's, and an extension is never unloaded.
        unsafe { pyo3::ffi::Py_AtExit(Some(finish_run)) };
    }
    probe::is_enabled()
}

#[pyfunction]
pub fn finish() {
    IS_PENDING.store(false, Relaxed);
    HAS_RUN.store(false, Relaxed);
    raw::finish();
}

/// Starts the run if one is pending.
#[pyfunction]
#[inline]
pub fn is_enabled() -> bool {
    if IS_PENDING.load(Relaxed) { start_pending() } else { probe::is_enabled() }
}

#[cold]
fn start_pending() -> bool {
    IS_PENDING.store(false, Relaxed);
    let builder = PENDING.lock().unwrap_or_else(PoisonError::into_inner).take();
    adopt(raw::init_as_child(builder.unwrap_or_default()))
}

/// Call it before asking for a handle, which a forked child can make only once it has its own run.
pub fn prepare_for_handle() {
    if HAS_RUN.load(Relaxed) {
        is_enabled();
    }
}

/// As [`is_enabled`], for a thread that is about to record something, and so needs a name.
#[inline]
pub fn is_ready(py: Python<'_>) -> PyResult<bool> {
    let is_on = is_enabled();
    if is_on && !thread::mark_named() {
        name_worker(&hooks::get(py).thread_name.bind(py).call0()?)?;
    }
    Ok(is_on)
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn name_worker(name: &Bound<'_, PyAny>) -> PyResult<()> {
    if is_enabled() {
        thread::mark_named();
        probe::name_worker(Name::new(name)?.text(name.py()));
    }
    Ok(())
}
