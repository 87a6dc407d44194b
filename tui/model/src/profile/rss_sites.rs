//! The memory that each piece of code has taken, and what it held when RSS was highest.
//!
//! A *site* is a context and the stack of a page fault in it, cut down to the program's innermost frames.

use std::collections::{BTreeMap, BTreeSet};

use phasetop_ledger::sampling::{CallId, ContextId, ProfileChanges, RssSite};
use phasetop_ledger::{Bytes, Message};

/// So many sites fit in one frame.
const SITES_IN_MESSAGE: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SiteMemory {
    /// The sum of its rises.
    pub growth: Bytes,
    pub at_peak: Bytes,
    held: Bytes,
}

#[derive(Clone, Debug, Default)]
pub struct SiteTable {
    sites: BTreeMap<(ContextId, CallId), SiteMemory>,
    changed_since_peak: BTreeSet<(ContextId, CallId)>,
    /// The highest RSS of the sampled processes together.
    peak: Bytes,
}

impl SiteTable {
    pub(super) fn add(&mut self, sites: Vec<RssSite>, rss: Option<Bytes>) {
        for RssSite { context, stack, growth, held } in sites {
            let site = self.sites.entry((context, stack)).or_default();
            (site.growth, site.held) = (site.growth + growth, held);
            self.changed_since_peak.insert((context, stack));
        }
        if let Some(rss) = rss.filter(|&rss| rss > self.peak) {
            self.peak = rss;
            for key in std::mem::take(&mut self.changed_since_peak) {
                self.sites.entry(key).and_modify(|site| site.at_peak = site.held);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.sites.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    pub fn get(&self, context: ContextId, stack: CallId) -> Option<SiteMemory> {
        self.sites.get(&(context, stack)).copied()
    }

    pub fn peak(&self) -> Bytes {
        self.peak
    }

    pub fn iter(&self) -> impl Iterator<Item = (ContextId, CallId, SiteMemory)> {
        self.sites.iter().map(|(&(context, stack), &memory)| (context, stack, memory))
    }

    /// The messages that rebuild it: the state at the peak, and then what has changed since.
    pub(super) fn messages(&self) -> Vec<Message> {
        let at_peak = self.iter().map(|(context, stack, memory)| RssSite {
            context,
            stack,
            growth: memory.growth,
            held: memory.at_peak,
        });
        let since = self.changed_since_peak.iter().map(|key @ &(context, stack)| RssSite {
            context,
            stack,
            growth: Bytes::ZERO,
            held: self.sites[key].held,
        });
        let mut messages = step_messages(at_peak.collect(), Some(self.peak));
        messages.extend(step_messages(since.collect(), None));
        messages.retain(|_| !self.is_empty());
        messages
    }
}

/// One step as messages that each fit in a frame. Only the last has the RSS.
pub(super) fn step_messages(mut sites: Vec<RssSite>, rss: Option<Bytes>) -> Vec<Message> {
    let last = sites.split_off(sites.len().saturating_sub(SITES_IN_MESSAGE));
    let others = sites.chunks(SITES_IN_MESSAGE).map(|some| (some.to_vec(), None));
    let all = others.chain([(last, rss)]);
    all.map(|(sites, rss)| {
        Message::Profile(ProfileChanges { rss_sites: sites, rss, ..ProfileChanges::default() })
    })
    .collect()
}
