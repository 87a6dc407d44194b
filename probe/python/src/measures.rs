//! Counters, sizes, gauges and verbose lines.

use phasetop_probe as probe;
use pyo3::prelude::*;

use crate::argument::Argument;
use crate::name::Name;
use crate::{interpreter, run};

#[pyclass(frozen, module = "phasetop")]
pub struct Counter {
    handle: probe::Counter,
    name: Name,
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn counter(py: Python<'_>, name: &Bound<'_, PyAny>) -> PyResult<Py<Counter>> {
    let name = Name::new(name)?;
    run::prepare_for_handle();
    interpreter::new_instance(py, Counter { handle: probe::counter(name.text(py)), name })
}

#[pymethods]
impl Counter {
    #[pyo3(signature = (value = Argument::Absent, /), text_signature = "($self, value=1, /)")]
    fn add(&self, py: Python<'_>, value: Argument<'_>) -> PyResult<()> {
        let value = value.given().map_or(Ok(1), interpreter::to_u64)?;
        if run::is_ready(py)? {
            self.handle.add(value);
        }
        Ok(())
    }

    #[getter]
    fn _name(&self, py: Python<'_>) -> &str {
        self.name.text(py)
    }
}

#[pyfunction]
#[pyo3(signature = (size, /))]
pub fn size(size: &Bound<'_, PyAny>) -> PyResult<()> {
    let (py, size) = (size.py(), interpreter::to_u64(size)?);
    if run::is_ready(py)? {
        probe::size(size);
    }
    Ok(())
}

#[pyfunction]
#[pyo3(signature = (functions, /))]
pub fn expect(functions: &Bound<'_, PyAny>) -> PyResult<()> {
    let (py, functions) = (functions.py(), interpreter::to_u64(functions)?);
    if run::is_ready(py)? {
        probe::expect(functions);
    }
    Ok(())
}

#[pyclass(frozen, module = "phasetop")]
pub struct Gauge {
    handle: probe::Gauge,
    name: Name,
}

#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn gauge(py: Python<'_>, name: &Bound<'_, PyAny>) -> PyResult<Py<Gauge>> {
    let name = Name::new(name)?;
    run::prepare_for_handle();
    interpreter::new_instance(py, Gauge { handle: probe::gauge(name.text(py)), name })
}

#[pymethods]
impl Gauge {
    #[pyo3(signature = (level, /))]
    fn set(&self, level: &Bound<'_, PyAny>) -> PyResult<()> {
        let level = interpreter::to_f64(level)?;
        if run::is_enabled() {
            self.handle.set(level);
        }
        Ok(())
    }

    #[pyo3(signature = (change, /))]
    fn add(&self, change: &Bound<'_, PyAny>) -> PyResult<()> {
        let change = interpreter::to_f64(change)?;
        if run::is_enabled() {
            self.handle.add(change);
        }
        Ok(())
    }

    #[getter]
    fn _name(&self, py: Python<'_>) -> &str {
        self.name.text(py)
    }
}

#[pyfunction]
pub fn is_verbose() -> bool {
    probe::is_verbose()
}

#[pyfunction]
#[pyo3(signature = (line, /))]
pub fn send_verbose(line: &Bound<'_, PyAny>) -> PyResult<()> {
    let text = Name::new(line)?;
    probe::verbose!("{}", text.text(line.py()));
    Ok(())
}
