//! Phases, waits and functions, as context managers and decorators.

use std::sync::Arc;

use phasetop_probe as probe;
use probe::__private::raw::{Resumable, Stack};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};

use crate::cache::Cache;
use crate::name::Name;
use crate::thread::{self, Open, Opener, Stretch, Timing};
use crate::{frames, hooks, run};

#[derive(Clone, Copy)]
enum Kind {
    Phase,
    Wait,
    Function,
}

#[pyclass(frozen, module = "phasetop")]
pub struct Span {
    kind: Kind,
    name: Name,
}

/// A phase's name is mostly a constant, and finding its object is cheaper than making one.
static PHASES: Cache<Py<PyAny>> = Cache::new();

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn phase<'py>(name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if let Some(span) = PHASES.find(name, |span| span.bind(name.py()).clone()) {
        return Ok(span);
    }
    let span = span_or_decorated(Kind::Phase, name)?;
    if name.is_exact_instance_of::<PyString>() {
        PHASES.keep(name, span.clone().unbind());
    }
    Ok(span)
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn function<'py>(name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    span_or_decorated(Kind::Function, name)
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn wait<'py>(name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    span_or_decorated(Kind::Wait, name)
}

/// As a decorator with no name, it is given the function itself, and takes that function's name.
#[inline]
fn span_or_decorated<'py>(kind: Kind, given: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = given.py();
    let span = |name: &Bound<'py, PyAny>| Bound::new(py, Span { kind, name: Name::new(name)? });
    let may_be_function = given.is_callable() && !given.is_instance_of::<PyType>();
    match may_be_function.then(|| given.getattr_opt("__qualname__")).transpose()?.flatten() {
        Some(name) => span(&name)?.call1((given,)),
        None => Ok(span(given)?.into_any()),
    }
}

impl Span {
    pub fn resumable(&self, py: Python<'_>) -> Arc<Resumable> {
        let on = |stack| Resumable::new(stack, || self.name.text(py).to_owned().into());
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
        let is_watched = frames::watch_caller(py)?;
        let opener = Opener { object: this.clone().into_any().unbind(), is_watched };
        thread::with(|thread| {
            let timing = match thread.running.last() {
                Some(&owner) => Timing::Resumed(Stretch::begin(span.resumable(py), owner)),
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
        let opener = thread::with(|thread| {
            let at = thread.open.iter().rposition(|open| open.opener.object.is(this))?;
            Some(thread.open.remove(at).opener)
        });
        match opener.flatten() {
            Some(Opener { is_watched: true, .. }) => frames::unwatch_caller(this.py(), None),
            Some(_) => Ok(()),
            // Its frame may have gone on without the watch seeing that, on another thread.
            None if frames::has_watched() => frames::unwatch_caller(this.py(), Some(this)),
            None => Ok(()),
        }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let maker = match self.kind {
            Kind::Phase => "phase",
            Kind::Wait => "wait",
            Kind::Function => "function",
        };
        self.name.pickled(py, maker)
    }

    fn __call__<'py>(
        this: &Bound<'py, Self>,
        function: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        hooks::get(this.py()).decorate.bind(this.py()).call1((this, function))
    }
}
