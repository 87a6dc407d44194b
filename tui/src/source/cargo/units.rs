//! Gives the jobs of a cargo build their names, times and dependencies.
//!
//! A crate needs the libraries on its `--extern` options, and its package's build script. Where an
//! option names an `.rmeta` file, cargo starts the crate as soon as that has been written. Where it
//! names a whole library, the crate will be linked, and waits for all that this library needs too.
//! If a script runs several cargos, each one needs the jobs that were over before it began.

use foldhash::HashMap;
use phasetop_ledger::build::Dependency;
use phasetop_ledger::{JobId, Nanos, Pid, name};

use crate::rustc_call::{CargoJob, JobKind};
use crate::source::jobs::Roster;

struct Library {
    job: JobId,
    /// The step that is done when this library and all under it are.
    all_built: JobId,
}

#[derive(Default)]
pub struct Units {
    /// The source of the first job that had each name.
    sources: HashMap<String, String>,
    /// By [`CargoJob::output`].
    libraries: HashMap<String, Library>,
    /// The latest job of each package's build script, by the package's folder: its compilation, and
    /// then its run.
    scripts: HashMap<String, JobId>,
    /// The name of the compilation of each package's build script, by the package's folder.
    script_names: HashMap<String, String>,
    /// For each cargo but the first, the step that is done when the jobs before it are.
    cargo_starts: HashMap<Option<Pid>, Option<JobId>>,
    /// What the next cargo will need.
    ended: Vec<Dependency>,
    /// How long after its start each library had its metadata.
    metadata_written: HashMap<JobId, Nanos>,
}

impl Units {
    /// The name of a job's row. Call it for every job, in order.
    ///
    /// A script's run gets the label that its compilation had. If a different crate has the name
    /// already, the job's source is added.
    pub fn row_name(&mut self, job: &mut CargoJob) -> String {
        if let Some(package) = &job.package {
            match (job.kind, self.script_names.get(package)) {
                (JobKind::ScriptRun, Some(compilation)) => job.name_after(compilation),
                (JobKind::ScriptCompilation, _) => {
                    self.script_names.insert(package.clone(), job.name.clone());
                }
                _ => {}
            }
        }
        let first = self.sources.entry(job.name.clone()).or_insert_with(|| job.source.clone());
        match *first == job.source {
            true => name::bounded_copy(&job.name),
            false => name::bounded_copy(&format!("{} [{}]", job.name, job.source)),
        }
    }

    /// Gives the job its dependencies, and returns the jobs whose results it reads.
    pub fn start(
        &mut self,
        id: JobId,
        cargo: Option<Pid>,
        job: &CargoJob,
        start: Nanos,
        roster: &mut Roster,
    ) -> Vec<JobId> {
        let script = job
            .package
            .as_ref()
            .filter(|_| job.needs_script)
            .and_then(|folder| self.scripts.get(folder).copied());
        let mut needs: Vec<_> = script.map(Dependency::on_end_of).into_iter().collect();
        needs.extend(self.start_of(cargo, roster).map(Dependency::on_end_of));
        let mut inputs = Vec::from_iter(script);
        let mut all_under = vec![Dependency::on_end_of(id)];
        for file in &job.libraries {
            let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
            // On Windows, the name of a dynamic library has no prefix.
            let unprefixed = stem.strip_prefix("lib").and_then(|it| self.libraries.get(it));
            let Some(library) = unprefixed.or_else(|| self.libraries.get(stem)) else { continue };
            // If the library is still being compiled, its metadata is there by now at the latest.
            let running = roster.job(library.job).filter(|it| it.end.is_none());
            let written = self.metadata_written.get(&library.job).copied();
            let ready_after = written.or(running.map(|library| start - library.start));
            inputs.push(library.job);
            all_under.push(Dependency::on_end_of(library.all_built));
            needs.push(match extension {
                "rmeta" => Dependency { job: library.job, ready_after },
                _ => Dependency::on_end_of(library.all_built),
            });
        }
        if let Some(output) = &job.output {
            let all_built = Roster::new_id();
            roster.add_dependencies(all_built, &all_under);
            self.libraries.insert(output.clone(), Library { job: id, all_built });
        }
        roster.add_dependencies(id, &needs);
        let is_script = matches!(job.kind, JobKind::ScriptCompilation | JobKind::ScriptRun);
        if let Some(folder) = job.package.as_ref().filter(|_| is_script) {
            self.scripts.insert(folder.clone(), id);
        }
        inputs
    }

    fn start_of(&mut self, cargo: Option<Pid>, roster: &mut Roster) -> Option<JobId> {
        *self.cargo_starts.entry(cargo).or_insert_with(|| {
            let step = (!self.ended.is_empty()).then(Roster::new_id)?;
            roster.add_dependencies(step, &self.ended);
            self.ended = vec![Dependency::on_end_of(step)];
            Some(step)
        })
    }

    pub fn note_metadata(&mut self, job: JobId, time: Nanos, roster: &Roster) {
        self.metadata_written.extend(roster.job(job).map(|job| (job.id, time - job.start)));
    }

    pub fn end(&mut self, job: JobId) {
        self.ended.push(Dependency::on_end_of(job));
    }
}
