//! Finds the runs of build scripts. Cargo starts them without a wrapper, so they are known only
//! from its tree of processes.

use std::path::Path;

use foldhash::HashMap;
use phasetop_ledger::{Nanos, Pid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::source::processes::{Change, ChangeKind, Program};
use crate::wrapper::journal::{Job, JobEvent, JournalLine, Package};

#[derive(Default)]
pub struct BuildScripts {
    /// The start of each script that is running.
    running: HashMap<Pid, Nanos>,
    /// The label of each package whose script this build has compiled, by the package's folder.
    labels: HashMap<String, String>,
}

impl BuildScripts {
    /// The entry that a wrapper would have written, if a script has started or ended.
    pub fn entry(&mut self, change: &Change) -> Option<JournalLine> {
        let (pid, program) = match &change.kind {
            ChangeKind::Started { parent: Some(parent), .. }
                if self.running.contains_key(parent) =>
            {
                return None;
            }
            ChangeKind::Started { program, .. } | ChangeKind::Replaced(program) => {
                (change.pid, program)
            }
            ChangeKind::Ended { .. } => {
                let elapsed = change.time - self.running.remove(&change.pid)?;
                let event = JobEvent::Ended { cpu: None };
                return Some(JournalLine { pid: change.pid, elapsed, event });
            }
        };
        (is_script(program) && !self.running.contains_key(&pid)).then_some(())?;
        let Package { folder, label } = package_of(pid)?;
        self.running.insert(pid, change.time);
        let needs_script_of = Some(folder.clone());
        let job = Job { name: label, source: folder, needs_script_of, ..Job::default() };
        Some(JournalLine { pid, elapsed: Nanos::ZERO, event: JobEvent::Started(job) })
    }

    /// Gives a script's run the label that its compilation had. Call it for every job, in order.
    pub fn name(&mut self, job: &mut Job) {
        if let Some(package) = job.script_of.clone() {
            self.labels.insert(package.folder, package.label);
        } else if job.started.is_none() {
            let label = self.labels.get(&job.source).unwrap_or(&job.name);
            job.name = format!("{label} (build script, run)");
        }
    }
}

/// The script `build.rs` runs as `build-script-build` or as `build_script_build`.
fn is_script(program: &Program) -> bool {
    let name = Path::new(&program.words[0]).file_name().unwrap_or_default().to_string_lossy();
    !program.is_fork && name.replace('_', "-").starts_with("build-script-")
}

/// Reads a script's package from the variables that cargo gave it. Cargo documents those, while
/// the layout of the folders around the script changes between its releases.
fn package_of(pid: Pid) -> Option<Package> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::Pid::from_u32(pid.0));
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    let environment = system.process(pid)?.environ();
    let variable = |prefix: &str| {
        environment.iter().find_map(|set| Some(set.to_string_lossy().strip_prefix(prefix)?.into()))
    };
    Some(Package { folder: variable("CARGO_MANIFEST_DIR=")?, label: variable("CARGO_PKG_NAME=")? })
}
