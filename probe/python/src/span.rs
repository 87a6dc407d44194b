//! Phases, waits and functions, as context managers and decorators.

use std::sync::Arc;

use phasetop_probe as probe;
use probe::__private::raw::{Resumable, Stack};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::cache::ObjectCache;
use crate::frames::Caller;
use crate::hooks::Hook;
use crate::name::Name;
use crate::thread::{self, FrameId, Open, Opener, Owner, Stretch, Timing};
use crate::{interpreter, interrupted, run, watched};

#[derive(Clone, Copy)]
enum Kind {
    Phase,
    Wait,
    Function,
}

impl Kind {
    /// The name of the package's function that makes such spans.
    fn maker(self) -> &'static str {
        match self {
            Self::Phase => "phase",
            Self::Wait => "wait",
            Self::Function => "function",
        }
    }
}

#[pyclass(frozen, module = "phasetop")]
pub struct Span {
    kind: Kind,
    name: Name,
}

/// A phase's name is mostly a constant, and finding its object is cheaper than making one.
static PHASES: ObjectCache = ObjectCache::new();

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn phase(name: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    // Threads that run in parallel would contend for the cache, and for the span's reference count.
    let is_cached = !cfg!(Py_GIL_DISABLED) && name.is_exact_instance_of::<PyString>();
    if let Some(span) = is_cached.then(|| PHASES.find(name)).flatten() {
        return Ok(span);
    }
    let span = span_or_decorated(Kind::Phase, name)?;
    if is_cached {
        PHASES.keep(name, span.bind(name.py()));
    }
    Ok(span)
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn function(name: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    span_or_decorated(Kind::Function, name)
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn wait(name: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    span_or_decorated(Kind::Wait, name)
}

/// What is no plain string is either another kind of name, or what a bare decorator is above.
#[inline]
fn span_or_decorated(kind: Kind, given: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    let py = given.py();
    Ok(match Name::as_given(given) {
        Some(name) => interpreter::new_instance(py, Span { kind, name })?.into_any(),
        None => {
            let maker = PyString::new(py, kind.maker());
            Hook::SpanOrDecorated.call(py, &[maker.as_any(), given])?.into_result()
        }
    })
}

impl Span {
    pub fn resumable(&self, py: Python<'_>) -> Arc<Resumable> {
        let on = |stack| Resumable::named(stack, self.name.text(py));
        Arc::new(match self.kind {
            Kind::Phase => on(Stack::Phases),
            Kind::Wait => on(Stack::Phases).into_wait(),
            Kind::Function => on(Stack::Functions),
        })
    }

    #[inline]
    fn begin(&self, py: Python<'_>) -> Timing {
        let name = self.name.text(py);
        match self.kind {
            Kind::Phase => Timing::Phase(probe::phase_named(name)),
            Kind::Wait => Timing::Phase(probe::wait_named(name)),
            Kind::Function => Timing::Function(probe::function(name)),
        }
    }
}

#[pymethods]
impl Span {
    fn __enter__(this: &Bound<'_, Self>) -> PyResult<()> {
        let (py, span) = (this.py(), this.get());
        if !run::is_ready(py)? {
            return Ok(());
        }
        let caller = Caller::get(py);
        let instruction = caller.as_ref().map_or(Ok(None), interrupted::instruction_of)?;
        let watched_frame = match &caller {
            Some(caller) if caller.may_suspend()? => watched::watch(caller)?,
            _ => None,
        };
        let caller = caller.map(|caller| FrameId::of(caller.frame()));
        let opener = Some(Opener { object: this.clone().into_any().unbind(), caller, instruction });
        thread::with(|thread| {
            let timing = match watched_frame.or(thread.running.last().copied()) {
                Some(owner) => Timing::Resumed(Stretch::begin(span.resumable(py), owner)),
                None => span.begin(py),
            };
            thread.open.push(Open { timing, opener });
        });
        Ok(())
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(
        this: &Bound<'_, Self>,
        _kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let is_own = |open: &Open| open.opener.as_ref().is_some_and(|by| by.object.is(this));
        let ended = thread::with(|thread| {
            let at = thread.open.iter().rposition(is_own)?;
            Some(thread.open.remove(at).owner())
        });
        match ended.flatten() {
            Some(Some(Owner::Frame(frame))) => watched::span_ended(frame),
            Some(_) => {}
            None => watched::discard(this)?,
        }
        Ok(())
    }

    fn __call__(this: &Bound<'_, Self>, function: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        Ok(Hook::Decorate.call(this.py(), &[this.as_any(), function])?.into_result())
    }

    #[getter]
    fn _maker(&self) -> &'static str {
        self.kind.maker()
    }

    #[getter]
    fn _name(&self, py: Python<'_>) -> &str {
        self.name.text(py)
    }
}
