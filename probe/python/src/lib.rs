//! `phasetop._native`: the part of the Python package that calls the probe. `_native.pyi` documents
//! what Python sees of it.

mod activity;
mod cache;
mod frames;
mod hooks;
mod measures;
mod name;
mod resource;
mod run;
mod span;
mod termination;
mod thread;

// The module's locks are safe across a fork only because the interpreter's lock is held around them.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::activity::Activity;
    #[pymodule_export]
    use super::hooks::set_hooks;
    #[pymodule_export]
    use super::measures::{Counter, Gauge, counter, gauge, is_verbose, verbose};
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
}
