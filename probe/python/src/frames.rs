//! Finds out, cheaply, whether a span is opened by code that can be suspended while it is open.
//!
//! Such a frame is handed to `_frames.py`, which watches it.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::ffi;
use pyo3::prelude::*;

use crate::cache::Cache;
use crate::hooks;

/// What `may_suspend` has said of recent code objects.
static ANSWERS: Cache<bool> = Cache::new();
static HAS_WATCHED: AtomicBool = AtomicBool::new(false);

/// Whether any frame has ever been watched.
pub fn has_watched() -> bool {
    HAS_WATCHED.load(Relaxed)
}

/// The frame of the Python code that has called this module.
#[inline]
fn caller(py: Python<'_>) -> Option<Borrowed<'_, '_, PyAny>> {
    // SAFETY: the call gives null, or a borrowed frame that lives until this module returns to it.
    unsafe { Borrowed::from_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }
}

/// Says whether the calling frame is now watched.
#[inline]
pub fn watch_caller(py: Python<'_>) -> PyResult<bool> {
    let Some(frame) = caller(py) else { return Ok(false) };
    // SAFETY: it is a frame, and the call gives a new reference that is never null.
    let code =
        unsafe { Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast()) };
    if !may_suspend(code)? {
        return Ok(false);
    }
    let is_watched = hooks::get(py).watch.bind(py).call1((frame,))?.is_truthy()?;
    HAS_WATCHED.fetch_or(is_watched, Relaxed);
    Ok(is_watched)
}

/// `lost` is the span that has ended, if it was not among the thread's open ones.
pub fn unwatch_caller(py: Python<'_>, lost: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
    match caller(py) {
        Some(frame) => hooks::get(py).unwatch.bind(py).call1((frame, lost)).map(drop),
        None => Ok(()),
    }
}

#[inline]
fn may_suspend(code: Bound<'_, PyAny>) -> PyResult<bool> {
    if let Some(answer) = ANSWERS.find(&code, |&answer| answer) {
        return Ok(answer);
    }
    let answer = hooks::get(code.py()).may_suspend.bind(code.py()).call1((&code,))?.is_truthy()?;
    ANSWERS.keep(&code, answer);
    Ok(answer)
}
