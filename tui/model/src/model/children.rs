//! What the children of a probed command add to its CPU time and its peak of RSS.
//!
//! Such a command has no tree, so a child without a probe is known only from the build's log.

use foldhash::{HashMap, HashSet};
use phasetop_ledger::build::BuildProcess;
use phasetop_ledger::{Bytes, Nanos, Pid, Quality};

use super::process::Process;
use super::source::SourceRun;
use super::state::Model;
use crate::build::Placement;

impl Model {
    /// The command and all that it started, cut to the range. `None` if it started nothing, or if
    /// its streams cover all of that.
    fn family(&self, source: &SourceRun) -> Option<impl Iterator<Item = &BuildProcess>> {
        let is_needed =
            source.has_probe && source.tree.is_none() && source.build_log.processes().len() > 1;
        let (position, sources) = (source.id.0, self.sources.len());
        let is_own = move |it: &&BuildProcess| Placement::position_of(it.id.0, sources) == position;
        is_needed.then(|| self.build_log().processes().filter(is_own))
    }

    /// The log has only each process's total, which a range shares out by time. A probe knows when
    /// its process used the CPU, so in a range its figure takes the place of that share.
    pub(super) fn cpu_with_children(
        &self,
        source: &SourceRun,
        probes: &[&Process],
    ) -> Option<Nanos> {
        let family = Vec::from_iter(self.family(source)?);
        let unaccounted = source.build_log.summary().unaccounted_cpu?;
        if self.range.is_none() {
            return Some(unaccounted + family.iter().filter_map(|it| it.cpu).sum());
        }
        let totals = HashMap::from_iter(source.build_log.processes().map(|it| (it.pid, it.cpu)));
        let of_probe = |probe: &&Process| {
            // A probe that the log has missed is part of what is unaccounted for.
            let total = totals.get(&probe.pid()?)?;
            // A process goes on after its probe's last sample, if only to free its memory.
            let afterwards = total.zip(probe.narrower.last_cpu()).map(|(total, last)| total - last);
            Some(probe.ledger.sample.cpu? + afterwards.unwrap_or_default())
        };
        let probed = pids(probes);
        let others = family.iter().filter(|it| !probed.contains(&it.pid));
        let each = probes.iter().map(of_probe).chain(others.map(|it| it.cpu));
        let share = self.wall()?.share_of(self.run_end()).min(1.0);
        Some(unaccounted.scaled(share) + each.flatten().sum())
    }

    /// The quality of [`Self::cpu`].
    pub fn cpu_quality(&self) -> Quality {
        let has_shares =
            self.has_cut_jobs() && self.sources.iter().any(|it| self.family(it).is_some());
        if has_shares { Quality::Estimated } else { Quality::Exact }
    }

    /// The highest mark of a child with no probe. It has no moment, so it counts in every range in
    /// which the child ran.
    pub(super) fn rss_peak_of_children(&self) -> Option<Bytes> {
        let of_source = |(source, probes): (&SourceRun, Vec<&Process>)| {
            let (family, probed) = (self.family(source)?, pids(&probes));
            family.filter(|it| !probed.contains(&it.pid)).filter_map(|it| it.rss_peak).max()
        };
        self.processes_by_source().into_iter().filter_map(of_source).max()
    }
}

fn pids(processes: &[&Process]) -> HashSet<Pid> {
    processes.iter().filter_map(|process| process.pid()).collect()
}
