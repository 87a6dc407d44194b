//! Finds the span that a pop is for, when that is not the innermost one.
//!
//! It takes a step for each span inside that one. A vector of a million guards, dropped first to
//! last, would hold up its thread for hours, so long searches share a budget.

use super::faults::{Fault, Faults};
use super::push::Tag;
use crate::limits::STACK_DEPTH;

/// A search may always go this deep.
const FREE_STEPS: usize = 32;
/// The budget of steps that the deeper searches of one stack share, from one flush to the next.
const STEPS: usize = 4 * STACK_DEPTH;

#[derive(Debug, Default)]
pub(super) struct Search {
    spent: usize,
    has_given_up: bool,
}

impl Search {
    /// How many spans are open inside the one with `tag`. `open` goes from the innermost.
    pub fn find(
        &mut self,
        open: impl ExactSizeIterator<Item = Tag>,
        tag: Tag,
        faults: &mut Faults,
    ) -> Option<usize> {
        let depth = open.len();
        let reach = depth.min(FREE_STEPS + STEPS.saturating_sub(self.spent));
        let found = open.take(reach).position(|open| open == tag);
        self.spent += found.unwrap_or(reach).saturating_sub(FREE_STEPS);
        faults.note(match found {
            Some(_) => Fault::OutOfOrder,
            None if reach == depth => Fault::StrayPop,
            None => Fault::LeftOpen,
        });
        self.has_given_up |= found.is_none() && reach < depth;
        found
    }

    pub fn has_given_up(&self) -> bool {
        self.has_given_up
    }

    /// Renews the budget, and says whether a span that has ended may have been left open.
    pub fn flush(&mut self) -> bool {
        std::mem::take(self).has_given_up
    }
}
