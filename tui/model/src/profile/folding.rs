//! Shortens a stack to the frames that are worth showing. Most frames of a Rust or C++ stack belong
//! to libraries, and only pass a call on.

use phasetop_ledger::sampling::{CallId, CodeFrame, FrameId};

use super::origin::{is_mark, is_runtime};
use super::store::Profile;

/// What becomes of the frames of runtimes and dependencies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Libraries {
    /// Their time counts for the program's own code that has called them.
    #[default]
    Folded,
    Shown,
}

impl Profile {
    /// A stack's frames, innermost first, less those that start its thread and the inlined functions
    /// of runtimes. Of folded libraries only two frames remain: the function that the program's
    /// innermost frame has called, and the one that was running.
    pub fn shown_frames(&self, stack: CallId, libraries: Libraries) -> Vec<FrameId> {
        let is_noise = |frame: &CodeFrame| frame.is_inlined && is_runtime(frame);
        let mut frames: Vec<FrameId> =
            self.stack(stack).filter(|&id| !is_noise(self.frame(id))).collect();
        let is_past_start = |at: usize| {
            // Rust's `main` symbol is not the program's: it only calls the runtime.
            let calls_runtime = at > 0 && self.frame(frames[at - 1]).name.starts_with("std::rt::");
            !calls_runtime && !is_runtime(self.frame(frames[at]))
        };
        if let Some(outermost) = (0..frames.len()).rfind(|&at| is_past_start(at)) {
            frames.truncate(outermost + 1);
        }
        if libraries == Libraries::Shown {
            return frames;
        }
        let is_kept = |&id: &FrameId| self.is_own(id) || is_mark(self.frame(id));
        let in_libraries = &frames[..frames.iter().take_while(|&&id| !self.is_own(id)).count()];
        let running =
            in_libraries.iter().position(|id| !is_kept(id) && !self.frame(*id).is_inlined);
        let called = in_libraries.iter().rposition(|id| !is_kept(id));
        let kept = frames.iter().enumerate();
        kept.filter(|&(at, id)| is_kept(id) || [running, called].contains(&Some(at)))
            .map(|(_, &id)| id)
            .collect()
    }

    /// The innermost frame that is the program's own, if there is one, and otherwise the innermost.
    pub fn innermost_own_frame(&self, stack: CallId) -> Option<&CodeFrame> {
        let own = self.stack(stack).find(|&id| self.is_own(id));
        own.or_else(|| self.stack(stack).next()).map(|id| self.frame(id))
    }
}
