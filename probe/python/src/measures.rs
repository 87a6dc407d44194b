//! Counters, gauges and verbose lines.

use phasetop_probe as probe;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::name::Name;
use crate::run;

#[pyclass(frozen, module = "phasetop")]
pub struct Counter {
    handle: probe::Counter,
    name: Name,
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn counter(py: Python<'_>, name: &Bound<'_, PyAny>) -> PyResult<Counter> {
    let name = Name::new(name)?;
    run::prepare_for_handle();
    Ok(Counter { handle: probe::counter(name.text(py)), name })
}

#[pymethods]
impl Counter {
    #[pyo3(signature = (value = 1, /))]
    fn add(&self, py: Python<'_>, value: u64) -> PyResult<()> {
        if run::is_ready(py)? {
            self.handle.add(value);
        }
        Ok(())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.name.pickled(py, "counter")
    }
}

#[pyclass(frozen, module = "phasetop")]
pub struct Gauge {
    handle: probe::Gauge,
    name: Name,
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn gauge(py: Python<'_>, name: &Bound<'_, PyAny>) -> PyResult<Gauge> {
    let name = Name::new(name)?;
    run::prepare_for_handle();
    Ok(Gauge { handle: probe::gauge(name.text(py)), name })
}

#[pymethods]
impl Gauge {
    #[pyo3(signature = (level, /))]
    fn set(&self, level: f64) {
        if run::is_enabled() {
            self.handle.set(level);
        }
    }

    #[pyo3(signature = (change, /))]
    fn add(&self, change: f64) {
        if run::is_enabled() {
            self.handle.add(change);
        }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.name.pickled(py, "gauge")
    }
}

#[pyfunction]
pub fn is_verbose() -> bool {
    probe::is_verbose()
}

#[pyfunction]
#[pyo3(signature = (message, /, *arguments))]
pub fn verbose(message: &Bound<'_, PyAny>, arguments: &Bound<'_, PyTuple>) -> PyResult<()> {
    if probe::is_verbose() {
        let text = message.str()?.into_any();
        let line = Name::new(&if arguments.is_empty() { text } else { text.rem(arguments)? })?;
        probe::verbose!("{}", line.text(message.py()));
    }
    Ok(())
}
