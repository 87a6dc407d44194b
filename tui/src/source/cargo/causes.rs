//! Gives each of cargo's jobs its cause: a change of its own, or that of a job whose result it reads.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use phasetop_ledger::build::{BuildFact, JobCause, RebuildTrigger};
use phasetop_ledger::{JobId, Nanos};

use crate::fingerprint::{Staleness, UnitChange};
use crate::rustc_call::{CargoJob, JobKind};
use crate::source::jobs::{Roster, naming};

pub struct UnitCauses {
    /// When the run began, since the Unix epoch.
    started: Option<Nanos>,
    /// For each job whose cause is known, what the jobs that read its result get as theirs.
    passed_on: HashMap<JobId, JobCause>,
}

impl UnitCauses {
    pub fn new(started: Option<Nanos>) -> Self {
        Self { started, passed_on: HashMap::default() }
    }

    pub fn explain(
        &mut self,
        (id, name): (JobId, &str),
        job: &CargoJob,
        staleness: Option<Staleness>,
        inputs: &[JobId],
        roster: &mut Roster,
    ) {
        // Doctests run each time, whatever has changed.
        if name.ends_with("(doctests)") {
            return;
        }
        let Staleness { certain, possible } = staleness.unwrap_or_default();
        let direct = |(trigger, subject)| JobCause { job: id, trigger, subject, through: None };
        let own = |change| direct(self.trigger_of(change, name));
        let inherited = inputs.iter().filter_map(|input| self.passed_on.get(input));
        let inherited = inherited.min_by_key(|cause| cause.trigger);
        let inherited = inherited.map(|cause| JobCause { job: id, ..cause.clone() });
        let cause = certain.map(own).or(inherited).or(possible.map(own));
        let through = Some(name.to_owned());
        self.passed_on.extend(cause.clone().map(|cause| (id, JobCause { through, ..cause })));
        // rustdoc's fingerprints are not read, so its jobs have only the causes that they inherit.
        let unknown = || direct((RebuildTrigger::Unknown, name.into()));
        if let Some(cause) = cause.or((job.kind != JobKind::Rustdoc).then(unknown)) {
            roster.add_fact(BuildFact::Cause(cause));
        }
    }

    fn trigger_of(&self, change: UnitChange, name: &str) -> (RebuildTrigger, String) {
        let shown = |file: PathBuf| naming::shown_from_here(&file);
        match change {
            UnitChange::File(file) => (RebuildTrigger::FileChanged, shown(file)),
            UnitChange::MissingFile(file) => (RebuildTrigger::FileMissing, shown(file)),
            UnitChange::Library(library) => (RebuildTrigger::FileChanged, library),
            UnitChange::Variable(variable) => (RebuildTrigger::VariableChanged, variable),
            // One build may compile a crate twice, as for the host and for the target.
            UnitChange::New(Some(other))
                if other.duration_since(UNIX_EPOCH).ok().map(Nanos::from) < self.started =>
            {
                (RebuildTrigger::SettingsChanged, name.into())
            }
            UnitChange::New(_) => (RebuildTrigger::NeverBuilt, name.into()),
        }
    }
}
