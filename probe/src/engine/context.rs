//! Reads a thread's current function and path, and takes them up on another.

use std::sync::Arc;

use phasetop_ledger::PhaseId;
use phasetop_ledger::limits::PATH_DEPTH;
use phasetop_ledger::tally::{Tag, Tally};

use super::event::{self, kind};
use super::local;
use super::progress;
use super::spans::{self, Token};
use super::state::is_running;
use super::writer::{self, StackEffect};

/// Empty if it was taken while probing was off.
#[derive(Clone, Debug, Default)]
pub struct CapturedContext(Option<Arc<ContextNames>>);

#[derive(Debug, Default)]
struct ContextNames {
    function: Option<Box<str>>,
    path: Vec<PhaseId>,
}

impl CapturedContext {
    pub fn current() -> Self {
        if !is_running() {
            return Self(None);
        }
        // A thread that has opened no span has no tally, and is in no function and no phase.
        let place =
            || local::with(|local| local.ask(|tally| ContextNames::of(tally))).unwrap_or_default();
        Self(local::allocating(|| Arc::new(place())))
    }

    #[inline]
    pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let _visit = self.0.as_deref().filter(|_| is_running()).map(ContextNames::visit);
        work()
    }
}

impl ContextNames {
    fn of(tally: &Tally) -> Self {
        // Past the cap, a path is `(other)` and its innermost phase, whatever lies between.
        let mut phases = tally.open_phases();
        let mut path: Vec<PhaseId> = phases.by_ref().take(PATH_DEPTH).collect();
        path.extend(phases.next_back());
        Self { function: tally.open_functions().next().map(Into::into), path }
    }

    fn visit(&self) -> Visit {
        let has_detour = local::with(|local| {
            let (tag, depth) = (local.next_tag(), self.path.len() as u64);
            writer::write(local, StackEffect::Push, 2 + depth, |event, offset| {
                event.put(event::word(kind::BEGIN_DETOUR, tag, offset));
                event.put(depth);
                self.path.iter().for_each(|phase| event.put(phase.0.into()));
            })
        });
        let function = self.function.as_ref().map_or(Token::NONE, |name| {
            local::with(|local| local.verbose_generation.take());
            spans::write_named(kind::RESUME_FUNCTION, None, name)
        });
        self.function.iter().for_each(|name| progress::visit(name));
        Visit { function, has_detour }
    }
}

/// Leaves the place when dropped, so also when the work panics.
struct Visit {
    function: Token,
    has_detour: bool,
}

impl Drop for Visit {
    fn drop(&mut self) {
        spans::pop_function(self.function);
        if self.has_detour {
            spans::write_word(StackEffect::Pop, kind::END_DETOUR, Tag(0));
        }
    }
}
