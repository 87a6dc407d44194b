//! The spans that one thread has open, and which generator or task each belongs to.
//!
//! Nothing here calls Python while the state is borrowed: a finalizer could come back and open a span.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use phasetop_probe::__private::raw::{Activation, Resumable};
use phasetop_probe::{FunctionGuard, PhaseGuard};
use pyo3::prelude::*;

/// Tells the activities that are alive apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActivityId(pub usize);

/// A span that ends when this is dropped.
#[allow(dead_code, reason = "the guards are kept only to be dropped")]
pub enum Timing {
    Phase(PhaseGuard),
    Function(FunctionGuard),
    /// One stretch of a span that an activity may suspend.
    Resumed(Stretch),
}

pub struct Stretch {
    pub span: Arc<Resumable>,
    pub owner: ActivityId,
    activation: Activation,
}

impl Stretch {
    pub fn begin(span: Arc<Resumable>, owner: ActivityId) -> Self {
        Self { activation: span.enter(), span, owner }
    }
}

impl Drop for Stretch {
    fn drop(&mut self) {
        self.span.exit(&self.activation);
    }
}

/// The `Span` object that a span was opened through. It keeps no state, so one can be open many times.
pub struct Opener {
    pub object: Py<PyAny>,
    /// The frame that entered it is watched for suspension, until the span ends.
    pub is_watched: bool,
}

pub struct Open {
    pub timing: Timing,
    pub opener: Opener,
}

#[derive(Default)]
pub struct Thread {
    /// Outermost first.
    pub open: Vec<Open>,
    /// The activities that have been resumed and not yet suspended, outermost first.
    pub running: Vec<ActivityId>,
}

/// A span that is still open when its thread ends is reported as unfinished, so it is not ended here.
impl Drop for Thread {
    fn drop(&mut self) {
        self.open.drain(..).for_each(std::mem::forget);
    }
}

thread_local! {
    static THREAD: RefCell<Thread> =
        const { RefCell::new(Thread { open: Vec::new(), running: Vec::new() }) };
    static IS_NAMED: Cell<bool> = const { Cell::new(false) };
}

/// `None` in the thread's last destructors.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    THREAD.try_with(|thread| work(&mut thread.borrow_mut())).ok()
}

/// Says whether the thread had a name already.
#[inline]
pub fn mark_named() -> bool {
    IS_NAMED.replace(true)
}

/// In a forked child, what was open belongs to the parent.
pub fn forget_all() {
    IS_NAMED.set(false);
    with(|thread| *thread = Thread::default());
}
