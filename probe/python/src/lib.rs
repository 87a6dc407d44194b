//! `phasetop._native`: the part of the Python package that calls the probe. `_native.pyi` documents
//! what Python sees of it.

mod activity;
mod argument;
mod cache;
mod frames;
mod hooks;
mod interpreter;
mod interrupted;
mod lock;
mod measures;
mod name;
mod resource;
mod run;
mod span;
mod termination;
mod thread;
mod watched;

// What threads share is atomic or behind a `Lock`, so the module does not need the GIL.
#[pyo3::pymodule(gil_used = false)]
mod _native {
    #[pymodule_export]
    use super::activity::Activity;
    #[pymodule_export]
    use super::hooks::set_hooks;
    #[pymodule_export]
    use super::interrupted::{expect_raises, on_raise};
    #[pymodule_export]
    use super::measures::{Counter, Gauge, counter, expect, gauge, is_verbose, send_verbose, size};
    #[pymodule_export]
    use super::resource::{Holding, Resource, resource};
    #[pymodule_export]
    use super::run::{
        after_fork, finish, is_enabled, is_wanted, name_worker, start, start_when_used,
    };
    #[pymodule_export]
    use super::span::{Span, function, phase, wait};
    #[pymodule_export]
    use super::termination::give_notice;
    #[pymodule_export]
    use super::watched::{forget_frames, on_profile_event, on_resume, on_yield};
}
