//! A generator or a task, whose spans are open only while it runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use phasetop_probe::__private::raw::Resumable;
use pyo3::prelude::*;

use crate::run;
use crate::span::Span;
use crate::thread::{self, ActivityId, Open, Opener, Stretch, Timing};

#[pyclass(frozen, module = "phasetop._native")]
pub struct Activity {
    /// The spans that it had open when it was last suspended, outermost first.
    suspended: Mutex<Vec<(Arc<Resumable>, Opener)>>,
}

impl Activity {
    fn id(&self) -> ActivityId {
        ActivityId(std::ptr::from_ref(self).addr())
    }

    fn suspended(&self) -> MutexGuard<'_, Vec<(Arc<Resumable>, Opener)>> {
        self.suspended.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn owns(&self, open: &Open) -> bool {
        matches!(&open.timing, Timing::Resumed(stretch) if stretch.owner == self.id())
    }
}

#[pymethods]
impl Activity {
    #[new]
    #[pyo3(signature = (span = None))]
    fn new(py: Python<'_>, span: Option<Bound<'_, Span>>) -> PyResult<Self> {
        let mut suspended = Vec::new();
        if let Some(span) = span {
            if run::is_ready(py)? {
                // No `__exit__` may end this span, so it does not go by the `Span` object.
                let opener = Opener { object: py.None(), is_watched: false };
                suspended.push((span.get().resumable(py), opener));
            }
        }
        Ok(Self { suspended: suspended.into() })
    }

    fn resume(&self, py: Python<'_>) -> PyResult<()> {
        if !self.suspended().is_empty() {
            run::is_ready(py)?;
        }
        thread::with(|thread| {
            thread.running.push(self.id());
            for (span, opener) in self.suspended().drain(..) {
                let timing = Timing::Resumed(Stretch::begin(span, self.id()));
                thread.open.push(Open { timing, opener });
            }
        });
        Ok(())
    }

    fn suspend(&self) -> bool {
        let mut suspended = self.suspended();
        thread::with(|thread| {
            thread.running.retain(|&id| id != self.id());
            while let Some(at) = thread.open.iter().rposition(|open| self.owns(open)) {
                if let Open { timing: Timing::Resumed(stretch), opener } = thread.open.remove(at) {
                    suspended.insert(0, (Arc::clone(&stretch.span), opener));
                }
            }
        });
        !suspended.is_empty()
    }

    fn discard(&self, span: &Bound<'_, Span>) {
        let mut suspended = self.suspended();
        if let Some(at) = suspended.iter().rposition(|(_, opener)| opener.object.is(span)) {
            suspended.remove(at);
        }
    }

    fn has_spans(&self) -> bool {
        let is_open = thread::with(|thread| thread.open.iter().any(|open| self.owns(open)));
        is_open == Some(true) || !self.suspended().is_empty()
    }
}
