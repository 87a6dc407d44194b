//! The package's Python functions that this module calls, for work that is rare and is easier there.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Each field is described where `_native.pyi` declares `set_hooks`.
pub struct Hooks {
    pub decorate: Py<PyAny>,
    pub thread_name: Py<PyAny>,
    pub may_suspend: Py<PyAny>,
    pub watch: Py<PyAny>,
    pub unwatch: Py<PyAny>,
}

static HOOKS: PyOnceLock<Hooks> = PyOnceLock::new();

#[pyfunction]
pub fn set_hooks(
    py: Python<'_>,
    decorate: Py<PyAny>,
    thread_name: Py<PyAny>,
    may_suspend: Py<PyAny>,
    watch: Py<PyAny>,
    unwatch: Py<PyAny>,
) {
    HOOKS.get_or_init(py, || Hooks { decorate, thread_name, may_suspend, watch, unwatch });
}

pub fn get(py: Python<'_>) -> &'static Hooks {
    HOOKS.get(py).expect("importing `phasetop` sets the hooks")
}
