//! Turns what single samples of page faults hold into changes to the memory of their sites.
//!
//! A sample has its site only once its probe has answered, so a step may have to wait for that.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use phasetop_ledger::Bytes;
use phasetop_ledger::sampling::{CallId, ContextId};
use phasetop_model::profile::ProfileBuilder;
use phasetop_system::stacks::{MemoryStep, TouchId};

type SiteKey = (ContextId, CallId);

#[derive(Default)]
pub struct Touches {
    /// Those that have their site, and have not been given back whole.
    known: HashMap<TouchId, (SiteKey, Bytes)>,
    /// Oldest first, each with the number of its changes that have been applied.
    steps: VecDeque<(MemoryStep, usize)>,
    /// What the sites have gained and lost in the oldest step.
    changes: BTreeMap<SiteKey, (Bytes, Bytes)>,
}

impl Touches {
    pub fn place(&mut self, touch: TouchId, site: SiteKey) {
        self.known.insert(touch, (site, Bytes::ZERO));
    }

    /// Takes in new steps, and gives the builder all that need not wait any longer.
    pub fn advance(&mut self, new: Vec<MemoryStep>, builder: &mut ProfileBuilder) {
        self.steps.extend(new.into_iter().map(|step| (step, 0)));
        while let Some((step, applied)) = self.steps.front_mut() {
            for &(touch, bytes) in &step.held[*applied..] {
                let Some((site, held)) = self.known.get_mut(&touch) else { return };
                let (gained, lost) = self.changes.entry(*site).or_default();
                (*gained, *lost, *held) = (*gained + bytes, *lost + *held, bytes);
                if bytes == Bytes::ZERO {
                    self.known.remove(&touch);
                }
                *applied += 1;
            }
            builder.add_rss_step(std::mem::take(&mut self.changes), step.rss);
            self.steps.pop_front();
        }
    }
}
