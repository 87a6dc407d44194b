//! Starts and ends the run. A child process starts its own when it first uses the probe, so a child
//! that only calls `exec`, or a pool's worker that gets no task, costs nothing and shows nowhere.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use phasetop_probe as probe;
use probe::__private::raw;
use pyo3::prelude::*;

use crate::hooks::Hook;
use crate::lock::Lock;
use crate::name::Name;
use crate::thread;

/// The settings of the run that this process starts when it first uses the probe. The lock is held
/// while a run starts or ends, so that a thread that comes meanwhile waits, and loses no span.
static PENDING: Lock<Option<probe::Builder>> = Lock::new(None);
/// Release and acquire: a thread that sees it cleared also sees the run that was started.
static IS_PENDING: AtomicBool = AtomicBool::new(false);
/// This process, or the one that it was forked from, has started a run and not finished it.
static HAS_RUN: AtomicBool = AtomicBool::new(false);

fn builder(label: &str, record: Option<PathBuf>) -> probe::Builder {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    watch_gil();
    let builder = probe::builder().label(label);
    match record {
        Some(path) => builder.record(path),
        None => builder,
    }
}

/// Tells the probe where the interpreter's state is. The GIL is the only lock that sleeps on a futex
/// there. With other C libraries, its futex is elsewhere.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn watch_gil() {
    #[cfg(target_pointer_width = "32")]
    use libc::Elf32_Sym as Symbol;
    #[cfg(target_pointer_width = "64")]
    use libc::Elf64_Sym as Symbol;
    /// Asks `dladdr1` for the symbol's entry in the symbol table.
    const RTLD_DL_SYMENT: libc::c_int = 1;

    let (mut info, mut symbol) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
    // SAFETY: the name is a C string, and both results are valid to write. `symbol` stays null, or
    // points into the symbol table of the interpreter, which is never unloaded.
    unsafe {
        let state = libc::dlsym(libc::RTLD_DEFAULT, c"_PyRuntime".as_ptr());
        libc::dladdr1(state, info.as_mut_ptr(), &mut symbol, RTLD_DL_SYMENT);
        if let Some(symbol) = symbol.cast::<Symbol>().as_ref() {
            raw::watch_gil(state.addr()..state.addr() + symbol.st_size as usize);
        }
    }
}

#[pyfunction]
pub fn is_wanted(only_when_asked: bool) -> bool {
    raw::is_run_wanted(only_when_asked)
}

#[pyfunction]
pub fn start(label: &str, record: Option<PathBuf>, only_when_asked: bool) -> bool {
    let _starting = PENDING.lock();
    adopt(builder(label, record).only_when_asked(only_when_asked).init())
}

#[pyfunction]
pub fn start_when_used(label: &str, record: Option<PathBuf>) {
    let mut pending = PENDING.lock();
    if !HAS_RUN.load(Relaxed) {
        *pending = Some(builder(label, record));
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
    let _ending = PENDING.lock();
    IS_PENDING.store(false, Relaxed);
    HAS_RUN.store(false, Relaxed);
    raw::finish();
}

/// Starts the run if one is pending.
#[pyfunction]
#[inline]
pub fn is_enabled() -> bool {
    if IS_PENDING.load(Acquire) { start_pending() } else { probe::is_enabled() }
}

#[cold]
fn start_pending() -> bool {
    let mut pending = PENDING.lock();
    if IS_PENDING.load(Relaxed) {
        adopt(raw::init_as_child(pending.take().unwrap_or_default()));
        IS_PENDING.store(false, Release);
    }
    probe::is_enabled()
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
    if is_on && !thread::set_named(true) {
        name_after_thread(py)?;
    }
    Ok(is_on)
}

#[cold]
fn name_after_thread(py: Python<'_>) -> PyResult<()> {
    let named = Hook::ThreadName.call(py, &[]).and_then(|name| name_worker(name.bind(py)));
    // If a signal handler has raised meanwhile, the thread's next span tries again.
    thread::set_named(named.is_ok());
    named
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn name_worker(name: &Bound<'_, PyAny>) -> PyResult<()> {
    if is_enabled() {
        probe::name_worker(Name::new(name)?.text(name.py()));
        thread::set_named(true);
    }
    Ok(())
}
