//! Work that runs on this worker under the path of the place that handed it over.
//!
//! What that path shares with the worker's own stays open. The rest of the worker's is set aside,
//! so a stolen job is not charged to the phase that waits for it, and no path is open twice.

use super::{Faults, Open, Phases, Sink, Tag};
use crate::limits::STACK_DEPTH;
use crate::{Nanos, PathId, PhaseId};

#[derive(Debug)]
pub(super) struct Detour {
    /// The tag of the spans that it opened, and their number.
    tag: Tag,
    opened: usize,
    set_aside: Vec<Open>,
}

impl Phases {
    pub fn begin_detour(&mut self, time: Nanos, path: &[PhaseId], tag: Tag, sink: &mut impl Sink) {
        let mut detour = Detour { tag, opened: 0, set_aside: Vec::new() };
        // Past the cap on depth, pops are only counted, and could not undo this.
        if self.depth() < STACK_DEPTH {
            let shared = self.open_phases().zip(path).take_while(|(own, new)| own == *new).count();
            detour.set_aside = self.stack[shared..].to_vec();
            detour.opened = path.len() - shared;
            for &open in detour.set_aside.iter().rev() {
                self.leave(open, time);
            }
            for &phase in &path[shared..] {
                self.enter(phase, tag, time, time, sink);
            }
        }
        self.detours.push(detour);
    }

    /// Shows `closed` the path and start of each span that the detour had opened.
    pub fn end_detour(
        &mut self,
        time: Nanos,
        faults: &mut Faults,
        sink: &mut impl Sink,
        mut closed: impl FnMut(PathId, Nanos),
    ) {
        let Some(Detour { tag, opened, set_aside }) = self.detours.pop() else { return };
        for _ in 0..opened {
            let span = match self.stack.last().copied().filter(|open| open.tag == tag) {
                // It is a piece of another worker's span, so its length is no span's duration.
                Some(open) => Some((self.leave(open, time).path, open.start)),
                None => self.pop_irregular(time, tag, faults, sink),
            };
            span.into_iter().for_each(|(path, start)| closed(path, start));
        }
        for open in set_aside {
            self.enter(self.nodes[open.node as usize].phase, open.tag, open.start, time, sink);
        }
    }
}
