//! Finds the build scripts that are running. Cargo starts them without a wrapper, so they are known
//! only from the samples of its process tree.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::source::processes::{Member, Tree};
use crate::wrapper::journal::{Job, Package};

#[derive(Default)]
pub struct BuildScripts {
    running: HashSet<Pid>,
    /// The label of each package whose script this build has compiled, by the package's folder.
    labels: HashMap<String, String>,
}

impl BuildScripts {
    pub fn note_compiled(&mut self, package: Package) {
        self.labels.insert(package.folder, package.label);
    }

    /// Returns the scripts that are in the tree for the first time.
    pub fn take_started(&mut self, tree: &Tree) -> Vec<(Pid, Job)> {
        let mut started = Vec::new();
        for (&pid, member) in tree.members() {
            // Between `fork` and `exec`, a script's child is the same program as the script.
            let parent = member.parent.and_then(|parent| tree.members().get(&parent));
            if self.running.contains(&pid) || !is_script(member) || parent.is_none_or(is_script) {
                continue;
            }
            if let Some(package) = package_of(pid) {
                let label = self.labels.get(&package.folder).unwrap_or(&package.label);
                let name = format!("{label} (build script, run)");
                started.push((pid, Job { name, source: package.folder, ..Job::default() }));
                self.running.insert(pid);
            }
        }
        started
    }

    /// Returns the scripts that have ended. The system is asked too, because the tree is not
    /// sampled again after cargo has exited.
    pub fn take_ended(&mut self, tree: &Tree) -> Vec<Pid> {
        self.running
            .extract_if(|pid| !tree.members().contains_key(pid) || package_of(*pid).is_none())
            .collect()
    }
}

/// The script `build.rs` runs as `build-script-build` or as `build_script_build`.
fn is_script(member: &Member) -> bool {
    let name = member.program.as_deref().and_then(Path::file_name);
    name.is_some_and(|name| name.to_string_lossy().replace('_', "-").starts_with("build-script-"))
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
