//! What a program says about its run when it starts the probe.

use std::path::PathBuf;

/// Each field is set by the method of [`Builder`](crate::Builder) that describes it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub label: Option<String>,
    pub recording: Option<PathBuf>,
    pub only_when_asked: bool,
    pub allows_tracing: bool,
}
