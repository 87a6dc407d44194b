//! Turns whatever a program gives as a name into text that is valid UTF-8.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};

/// A `str`, which keeps its own UTF-8 form once that has been asked for.
pub struct Name(Py<PyString>);

impl Name {
    #[inline]
    pub fn new(given: &Bound<'_, PyAny>) -> PyResult<Self> {
        match given.cast_exact::<PyString>() {
            Ok(text) if text.to_str().is_ok() => Ok(Self(text.clone().unbind())),
            _ => Self::convert(given),
        }
    }

    /// A file's name that is not UTF-8 has lone surrogates. They are escaped, so names stay distinct.
    #[cold]
    fn convert(given: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = given.py();
        let is_text = given.is_instance_of::<PyString>() || given.is_instance_of::<PyBytes>();
        let text = if is_text || given.hasattr("__fspath__")? {
            py.import("os")?.call_method1("fsdecode", (given,))?
        } else {
            given.str()?.into_any()
        };
        let bytes = text.call_method1("encode", ("utf-8", "backslashreplace"))?;
        Ok(Self(PyString::from_bytes(py, bytes.cast::<PyBytes>()?.as_bytes())?.unbind()))
    }

    #[inline]
    pub fn text<'a>(&'a self, py: Python<'_>) -> &'a str {
        self.0.to_str(py).unwrap_or_default()
    }

    /// What `__reduce__` gives for an object that this module's function `maker` makes from a name.
    /// A handle's id means nothing in another process, so it is made again there.
    pub fn pickled<'py>(&self, py: Python<'py>, maker: &str) -> PyResult<Bound<'py, PyTuple>> {
        (py.import("phasetop")?.getattr(maker)?, (&self.0,)).into_pyobject(py)
    }
}
