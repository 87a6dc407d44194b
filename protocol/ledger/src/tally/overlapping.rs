//! For spans that are found from outside a program, in a trace or by watching a build.
//!
//! Unlike a probe's spans, these may overlap without nesting, which is no mistake. Each keeps its
//! true length and the one path in which it began. A tally that is used in this way must not be
//! shrunk, since that would nest its open spans again.

use super::push::Tag;
use super::worker::{Tally, offer};
use crate::{Nanos, Quality};

impl Tally {
    /// Makes the innermost open phase that `is_wanted` the current one, or none if there is no such
    /// phase. It gains the self time, and is the parent of the next push. A pop undoes this.
    #[inline]
    pub fn select_phase(&mut self, time: Nanos, is_wanted: impl FnMut(Tag) -> bool) {
        self.advance(time);
        self.phases.stack.select(is_wanted);
    }

    /// Ends a phase's span if it is open. Those that began after it keep their paths.
    #[inline]
    pub fn close_phase(&mut self, time: Nanos, tag: Tag) {
        let time = self.advance(time);
        if let Some(ended) = self.phases.stack.close(time, tag) {
            offer(&mut self.spans, ended, time);
        }
    }

    /// As [`Self::close_phase`], for a function. The tags of open functions must rise with their starts.
    #[inline]
    pub fn close_function(&mut self, time: Nanos, tag: Tag) {
        let time = self.advance(time);
        self.end_segment();
        if let Some((name, start)) = self.functions.close(time, tag) {
            self.spans.offer_function(start, time - start, name, None);
        }
    }

    /// The tag of the open function that began last.
    #[inline]
    pub fn current_function(&self) -> Option<Tag> {
        self.functions.innermost_tag()
    }

    /// Says how far the current path's and function's times can be trusted, until the next flush.
    pub fn qualify(&mut self, of_path: Quality, of_function: Quality) {
        let path = &mut self.phases.current().times;
        path.quality = path.quality.combine(of_path);
        if let Some(function) = self.functions.innermost() {
            function.quality = function.quality.combine(of_function);
        }
    }
}
