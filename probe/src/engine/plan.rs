//! What the host's settings and environment ask of a run.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use phasetop_ledger::message::Focus;
use phasetop_ledger::name;
use phasetop_protocol::recording::{DEFAULT_CAP_MIB, with_suffix};
use phasetop_protocol::socket;

use crate::settings::Settings;

/// It is read on the host's thread, which may change its environment or its folder after `init`.
#[derive(Clone)]
pub struct StartPlan {
    pub label: String,
    /// Where to listen, best first.
    pub socket_folders: Vec<PathBuf>,
    /// The socket of the viewer that started the program, and what that viewer asks for.
    pub parent: Option<(PathBuf, Focus)>,
    /// That viewer will ask what was open at its samples of stacks, from the run's first moment on.
    pub parent_wants_history: bool,
    /// The folder that a relative `recording` is in.
    pub folder: PathBuf,
    /// `%p` in it stands for the process id.
    pub recording: Option<PathBuf>,
    pub recording_cap_mib: u32,
    /// From `PHASETOP_VERBOSE_FOCUS`.
    pub own_focus: Focus,
    pub shares_descriptors: bool,
    pub allows_tracing: bool,
}

pub fn is_run_wanted(only_when_asked: bool) -> bool {
    !is_one_of("PHASETOP", &["off", "0", "false"])
        && (!only_when_asked
            || is_one_of("PHASETOP", &["on", "1", "true"])
            || variable(socket::env::VIEWER).is_some())
}

impl StartPlan {
    pub fn read(settings: Settings) -> Self {
        let executable =
            || Some(env::current_exe().ok()?.file_name()?.to_string_lossy().into_owned());
        let parent_focus = Focus {
            verbose: function_names(socket::env::VIEWER_VERBOSE),
            keep: function_names(socket::env::VIEWER_KEEP),
        };
        let cap_mib =
            variable("PHASETOP_RECORD_MAX_MIB").and_then(|cap| cap.to_str()?.parse().ok());
        let verbose = function_names("PHASETOP_VERBOSE_FOCUS");
        Self {
            label: settings.label.or_else(executable).unwrap_or_default(),
            socket_folders: socket::folders(),
            parent: variable(socket::env::VIEWER).map(|path| (path.into(), parent_focus)),
            parent_wants_history: variable(socket::env::VIEWER_STACKS).is_some(),
            folder: env::current_dir().unwrap_or_default(),
            recording: settings.recording.or_else(|| variable("PHASETOP_RECORD").map(Into::into)),
            recording_cap_mib: cap_mib.filter(|&cap| cap > 0).unwrap_or(DEFAULT_CAP_MIB),
            own_focus: Focus { verbose, keep: Vec::new() },
            shares_descriptors: variable("PHASETOP_DESCRIPTORS")
                .is_some_and(|mode| mode == "shared"),
            allows_tracing: settings.allows_tracing || is_one_of("PHASETOP_ALLOW_TRACING", &["1"]),
        }
    }

    /// The plan of a forked child, which is its parent's except where `settings` say otherwise.
    pub fn for_child(mut self, settings: Settings) -> Self {
        self.label = settings.label.unwrap_or(self.label);
        self.allows_tracing |= settings.allows_tracing;
        if settings.recording.is_some() {
            (self.folder, self.recording) =
                (env::current_dir().unwrap_or_default(), settings.recording);
        } else {
            self.recording = self.recording_of_children();
        }
        self
    }

    /// A child never takes its parent's file, which it would replace if the parent had ended. Nor can
    /// it share a pipe or a device, where the two streams would be mixed.
    fn recording_of_children(&self) -> Option<PathBuf> {
        let path = self.recording.clone()?;
        if path.to_str().is_some_and(|path| path.contains("%p")) {
            return Some(path);
        }
        let is_special = self.folder.join(&path).metadata().is_ok_and(|file| !file.is_file());
        (!is_special && path.to_str().is_some()).then(|| with_suffix(&path, ".%p"))
    }
}

/// A variable that is set and not empty.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Whether a variable has one of these values, in any case.
fn is_one_of(name: &str, values: &[&str]) -> bool {
    variable(name).is_some_and(|own| values.iter().any(|value| own.eq_ignore_ascii_case(value)))
}

/// The functions that a variable names, one to a line.
fn function_names(name: &str) -> Vec<String> {
    let lines = variable(name).unwrap_or_default();
    lines.to_str().unwrap_or_default().lines().map(name::bounded_copy).collect()
}
