//! Locks and semaphores of the program's own, with who waits for them and who holds them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use phasetop_probe as probe;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::name::Name;
use crate::run;

#[pyclass(frozen, module = "phasetop")]
pub struct Resource {
    handle: probe::Resource,
    name: Name,
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn resource(py: Python<'_>, name: &Bound<'_, PyAny>) -> PyResult<Resource> {
    let name = Name::new(name)?;
    run::prepare_for_handle();
    Ok(Resource { handle: probe::resource(name.text(py)), name })
}

#[pymethods]
impl Resource {
    #[pyo3(signature = (lock, /))]
    fn holding(&self, lock: Py<PyAny>) -> Holding {
        Holding { resource: self.handle, lock, holds: Mutex::default() }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.name.pickled(py, "resource")
    }
}

#[pyclass(frozen, module = "phasetop")]
pub struct Holding {
    resource: probe::Resource,
    lock: Py<PyAny>,
    /// One object may be kept and shared, and a semaphore has several holders at once.
    holds: Mutex<Vec<(std::thread::ThreadId, probe::Held)>>,
}

impl Holding {
    fn holds(&self) -> MutexGuard<'_, Vec<(std::thread::ThreadId, probe::Held)>> {
        self.holds.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Holding {
    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        let (lock, acquire) = (self.lock.bind(py), intern!(py, "acquire"));
        if !run::is_ready(py)? {
            return lock.call_method0(acquire).map(drop);
        }
        // Only a thread that does not get the lock at once has waited for it.
        let held = if lock.call_method1(acquire, (false,))?.is_truthy()? {
            self.resource.acquired()
        } else {
            let waiting = self.resource.waiting();
            lock.call_method0(acquire)?;
            waiting.acquired()
        };
        self.holds().push((std::thread::current().id(), held));
        Ok(())
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(
        &self,
        py: Python<'_>,
        _kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (mut holds, thread) = (self.holds(), std::thread::current().id());
        // A generator may end its block on another thread than it began it on.
        let own = holds.iter().rposition(|&(holder, _)| holder == thread);
        if let Some(at) = own.or(holds.len().checked_sub(1)) {
            drop(holds.remove(at));
        }
        drop(holds);
        self.lock.call_method0(py, intern!(py, "release")).map(drop)
    }
}
