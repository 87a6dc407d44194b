//! Says why jobs ran, and which change cost a build the most.

use std::collections::BTreeMap;

use phasetop_ledger::build::{JobCause, RebuildTrigger};
use phasetop_ledger::{JobId, Nanos};

use super::analysis::BuildAnalysis;
use super::log::BuildLog;

/// The jobs that one change has made run.
#[derive(Clone, Copy, Debug)]
pub struct Rebuild<'a> {
    pub trigger: RebuildTrigger,
    /// Empty for a change of commands or settings, which mostly reaches many jobs at once.
    pub subject: &'a str,
    pub jobs: u64,
    /// Their weighted time, which is their part of the build's wall time.
    pub time: Nanos,
    /// The one of them with the most weighted time, and that time.
    pub costliest: (Nanos, JobId),
}

/// Such as `util.h changed (through libutil.a)`.
pub fn cause_text(cause: &JobCause) -> String {
    let through = cause.through.as_ref().filter(|&input| *input != cause.subject);
    let through = through.map(|input| format!(" (through {input})"));
    trigger_text(cause.trigger, &cause.subject) + &through.unwrap_or_default()
}

pub fn trigger_text(trigger: RebuildTrigger, subject: &str) -> String {
    match trigger {
        RebuildTrigger::FileChanged => format!("{subject} changed"),
        RebuildTrigger::FileMissing => format!("{subject} was missing"),
        RebuildTrigger::VariableChanged => format!("the variable {subject} changed"),
        RebuildTrigger::CommandChanged => format!("the command for {subject} changed"),
        RebuildTrigger::SettingsChanged => format!("{subject} has new features, flags or tools"),
        RebuildTrigger::NeverBuilt => format!("{subject} had not been built"),
        RebuildTrigger::Unknown => format!("{subject} was out of date"),
    }
}

/// From the most costly to the least.
pub fn rebuilds<'a>(build: &BuildAnalysis, log: &'a BuildLog) -> Vec<Rebuild<'a>> {
    let mut all = BTreeMap::new();
    for (job, _, weighted) in build.jobs() {
        let Some(&JobCause { trigger, ref subject, .. }) = log.cause_of(job) else { continue };
        let is_shared =
            matches!(trigger, RebuildTrigger::CommandChanged | RebuildTrigger::SettingsChanged);
        let subject = if is_shared { "" } else { subject.as_str() };
        let new =
            Rebuild { trigger, subject, jobs: 0, time: Nanos::ZERO, costliest: (weighted, job.id) };
        let rebuild = all.entry((trigger, subject)).or_insert(new);
        rebuild.jobs += 1;
        rebuild.time += weighted;
        rebuild.costliest = rebuild.costliest.max((weighted, job.id));
    }
    let mut all = Vec::from_iter(all.into_values());
    all.sort_by_key(|rebuild| std::cmp::Reverse(rebuild.time));
    all
}
