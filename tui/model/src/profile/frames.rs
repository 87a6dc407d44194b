//! What frames, contexts and threads are called.

use phasetop_ledger::name::NO_PHASE;
use phasetop_ledger::sampling::{BlockedIn, CodeFrame, SampleContext, ThreadActivity};
use phasetop_text::text;

use super::origin::path_in_packages;

/// A frame that stands for something other than a line of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Innermost: the thread was running the kernel's code.
    Kernel,
    /// Outermost: the callers are missing, for one of three reasons.
    NoUnwindData,
    TooDeep,
    CallersNotKept,
    /// Alone: the thread's stack could not be read.
    NoStack,
    /// Code past the cap on frames.
    Other,
}

impl Mark {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "(kernel)",
            Self::NoUnwindData => "(cut: no unwind data)",
            Self::TooDeep => "(cut: too deep)",
            Self::CallersNotKept => "(cut: callers not kept)",
            Self::NoStack => "(no stack)",
            Self::Other => phasetop_ledger::name::OTHER,
        }
    }

    pub fn frame(self) -> CodeFrame {
        CodeFrame { name: self.name().into(), ..CodeFrame::default() }
    }
}

/// `file:line` as clean text, or the module if the file is not known.
pub fn location(frame: &CodeFrame) -> String {
    // Rust's standard library is under a folder that is named after a commit, and is on no disk.
    fn in_rust(file: &str) -> Option<&str> {
        Some(file.strip_prefix("/rustc/")?.split_once('/')?.1)
    }
    location_with(frame, frame.file.as_deref().map(|file| in_rust(file).unwrap_or(file)))
}

/// As [`location`], for a narrow column. Of a [`short_path`] only the package, without its version,
/// and the file's name are left, such as `rayon/…/registry.rs`.
pub fn short_location(frame: &CodeFrame) -> String {
    let shortest = |file| {
        let mut parts: Vec<&str> = short_path(file).split('/').collect();
        let has_version = |rest: &str| rest.starts_with(char::is_numeric) && rest.contains('.');
        let version = parts[0].match_indices('-').find(|&(at, _)| has_version(&parts[0][at + 1..]));
        if let Some((at, _)) = version.filter(|_| parts.len() > 2) {
            parts[0] = &parts[0][..at];
        }
        // These names say nothing without their folders.
        let kept = if file.ends_with("/mod.rs") || file.ends_with("/__init__.py") { 2 } else { 1 };
        if parts.len() > kept + 2 {
            parts.splice(1..parts.len() - kept, ["…"]);
        }
        parts.join("/")
    };
    location_with(frame, frame.file.as_deref().map(shortest).as_deref())
}

/// The end of a path: from its crate or package on, or else the file's name and that of its folder.
pub fn short_path(file: &str) -> &str {
    let from_crate = || {
        let folders = ["/src/", "/examples/", "/tests/", "/benches/"];
        let inside = folders.iter().filter_map(|folder| file.rfind(folder)).max()?;
        Some(&file[file[..inside].rfind('/')? + 1..]).filter(|_| file.ends_with(".rs"))
    };
    path_in_packages(file).or_else(from_crate).unwrap_or_else(|| text::end_of_file_path(file))
}

fn location_with(frame: &CodeFrame, file: Option<&str>) -> String {
    let file = text::clean(file.unwrap_or(&frame.module));
    frame.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}"))
}

/// The phase path, or what stands in its place, as clean text.
pub fn context_text(context: &SampleContext) -> String {
    match context {
        SampleContext::Spans(spans) if spans.phases.is_empty() => NO_PHASE.into(),
        SampleContext::Spans(spans) => text::path(spans.phases.iter().map(String::as_str)),
        SampleContext::Unknown => "(unknown phase)".into(),
        SampleContext::Thread(name) => text::name(name).into_owned(),
    }
}

/// Such as `blocked in read on /tmp/input`, as clean text.
pub fn activity_text(activity: &ThreadActivity) -> String {
    match activity {
        ThreadActivity::Running => "running".into(),
        ThreadActivity::Stopped => "stopped".into(),
        ThreadActivity::Blocked(BlockedIn { call, target }) => {
            let part = |word, name: &Option<String>| {
                name.as_ref()
                    .map(|name| format!(" {word} {}", text::clean(name)))
                    .unwrap_or_default()
            };
            format!("blocked{}{}", part("in", call), part("on", target))
        }
    }
}
