//! A part of a profile's samples, such as those of one function or one phase.

use std::collections::BTreeMap;

use phasetop_ledger::Bytes;
use phasetop_ledger::sampling::{CallId, CodeFrame, ContextId, FrameId, SampleContext};
use phasetop_text::units::{count, counted};

use super::store::{Profile, Samples};

#[derive(Clone)]
pub struct SampleSet<'a> {
    pub profile: &'a Profile,
    /// In the order of their ids, so that ties always fall the same way.
    pub counts: Vec<(ContextId, CallId, Samples)>,
}

impl Profile {
    pub fn select(&self, is_wanted: impl FnMut(&SampleContext) -> bool) -> SampleSet<'_> {
        let wanted: Vec<bool> = self.contexts().map(is_wanted).collect();
        let mut counts: Vec<_> =
            self.counts().filter(|(context, ..)| wanted[context.0 as usize]).collect();
        counts.sort_unstable_by_key(|&(context, stack, _)| (context, stack));
        SampleSet { profile: self, counts }
    }

    /// All samples, and beside them the sites of page faults, even if those have no samples.
    pub fn select_with_rss_sites(&self) -> SampleSet<'_> {
        let sites = self.rss_sites().iter().filter(|(.., memory)| memory.growth.0 > 0);
        let sites = sites.map(|(context, stack, _)| (context, stack, Samples::default()));
        let mut counts: Vec<_> = self.counts().chain(sites).collect();
        counts.sort_by_key(|&(context, stack, _)| (context, stack));
        counts.dedup_by_key(|&mut (context, stack, _)| (context, stack));
        SampleSet { profile: self, counts }
    }
}

impl<'a> SampleSet<'a> {
    pub fn total(&self) -> Samples {
        self.total_in(|_| true)
    }

    /// The rises of RSS that its stacks have caused, each with the frame that it is charged to.
    pub fn rss_growth(&self) -> impl Iterator<Item = (FrameId, Bytes)> {
        self.counts.iter().filter_map(|&(context, stack, _)| {
            let growth = self.profile.rss_sites().get(context, stack)?.growth;
            Some((self.profile.site_frame(stack), growth))
        })
    }

    /// The samples whose phase is not known.
    pub fn unknown(&self) -> Samples {
        self.total_in(|context| *context == SampleContext::Unknown)
    }

    /// Such as `1,204 samples, 12 blocked, 3 in an unknown phase`.
    pub fn summary(&self) -> String {
        let (total, unknown) = (self.total(), self.unknown().all());
        let mut parts = vec![counted(total.all(), "sample", "samples")];
        parts.extend((total.blocked > 0).then(|| format!("{} blocked", count(total.blocked))));
        parts.extend((unknown > 0).then(|| format!("{} in an unknown phase", count(unknown))));
        parts.join(", ")
    }

    pub fn total_in(&self, is_wanted: impl Fn(&SampleContext) -> bool) -> Samples {
        let mut total = Samples::default();
        for &(context, _, samples) in &self.counts {
            if is_wanted(self.profile.context(context)) {
                total += samples;
            }
        }
        total
    }

    /// Keeps only the samples whose stacks have such a frame.
    pub fn retain_stacks_with(&mut self, is_wanted: impl Fn(&CodeFrame) -> bool) {
        let (profile, wanted) =
            (self.profile, Vec::from_iter(self.profile.frames().map(is_wanted)));
        self.counts.retain(|&(_, stack, _)| profile.stack(stack).any(|id| wanted[id.0 as usize]));
    }

    /// Splits the set by a key of each sample's context.
    pub fn group_by<K: Ord>(&self, key: impl Fn(&'a SampleContext) -> K) -> BTreeMap<K, Self> {
        let mut groups = BTreeMap::new();
        for counts in self.counts.chunk_by(|one, next| one.0 == next.0) {
            let empty = || Self { profile: self.profile, counts: Vec::new() };
            let group = groups.entry(key(self.profile.context(counts[0].0))).or_insert_with(empty);
            group.counts.extend_from_slice(counts);
        }
        groups
    }
}
