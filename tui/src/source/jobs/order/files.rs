//! Estimates a job's dependencies from its files: it needs the jobs that wrote what it reads.
//!
//! Commands that take a millisecond, such as `mv`, are mostly not seen. So a file that has changed during
//! the build, and that no job is known to have written, is traced by the time of that change.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use phasetop_import::jobs::job_kind;
use phasetop_ledger::build::Dependency;
use phasetop_ledger::{JobId, Nanos};

use super::named::{Mention, NamedFiles};
use crate::source::jobs::plan::time_modified;
use crate::source::jobs::roster::Roster;

/// The starts of jobs and the times of files are known to about this.
const SLACK: Nanos = Nanos::from_millis(15);
/// Later jobs get no dependencies.
const MOST_JOBS: usize = 250_000;
/// The writer of a file is looked for among so many of the jobs that ended next.
const MOST_CANDIDATES: usize = 256;
const HEADER_EXTENSIONS: [&str; 7] = ["h", "hh", "hpp", "hxx", "inc", "def", "tcc"];

/// Its times are since the Unix epoch, as those of files are.
struct EndedJob {
    id: JobId,
    start: Nanos,
    end: Nanos,
    /// Those of its outputs, which may have been renamed since.
    stems: Vec<u64>,
}

#[derive(Clone, Copy)]
struct FileWrite {
    /// `None` for a file that no job has written.
    step: Option<JobId>,
    /// When that step ended.
    end: Nanos,
}

#[derive(Default)]
pub struct FileGraph {
    writes: HashMap<PathBuf, FileWrite>,
    /// In the order of their ends.
    ended: Vec<EndedJob>,
    /// Each stands for all the jobs that had written a header by its end.
    header_writes: Vec<FileWrite>,
    /// The needs of jobs that may well need more than they name, since they do not name both an input
    /// and an output. They stay out of the graph until another job reads what they wrote.
    withheld: HashMap<JobId, Vec<JobId>>,
}

impl FileGraph {
    /// Call it when a job has ended. It also needs `after`. Says whether it is now in the graph.
    pub fn add_job(
        &mut self,
        id: JobId,
        (named, after): (NamedFiles, Option<JobId>),
        zero: Nanos,
        roster: &mut Roster,
    ) -> bool {
        let period = roster.job(id).and_then(|job| Some((zero + job.start, zero + job.end?)));
        let Some((start, end)) = period.filter(|_| self.ended.len() < MOST_JOBS) else {
            return false;
        };
        let (mut earlier, mut outputs, mut has_input) = (Vec::new(), Vec::new(), false);
        let included = named.included();
        for (path, mention) in named.files {
            let modified = path.is_file().then(|| time_modified(&path)).flatten();
            let has_changed = modified.is_some_and(|time| time > start + SLACK);
            if mention == Mention::Argument && !has_changed {
                has_input |= modified.is_some() || self.writes.contains_key(&path);
                earlier.extend(self.write_of(&path, modified, (zero, start), roster));
                continue;
            }
            earlier.extend(self.writes.get(&path).filter(|_| mention != Mention::Redirection));
            // A file that a later job has written again is not this one's, unless it said so.
            if mention != Mention::Argument || modified <= Some(end + SLACK) {
                outputs.push(path);
            }
        }
        if included.is_none() && named.compiles {
            earlier.extend(self.header_writes.iter().rfind(|it| it.end <= start + SLACK));
        }
        for header in included.into_iter().flatten() {
            let write =
                self.writes.get(&header).copied().or_else(|| {
                    self.write_of(&header, time_modified(&header), (zero, start), roster)
                });
            // Most headers are never written, and need not be looked at for each job.
            earlier.push(*self.writes.entry(header).or_insert(write.unwrap_or(FileWrite::NONE)));
        }
        let in_time = earlier.iter().filter(|write| write.end <= start + SLACK);
        let mut needs = Vec::from_iter(in_time.filter_map(|write| write.step).chain(after));
        needs.sort_unstable();
        needs.dedup();
        for &need in &needs {
            self.release(need, roster);
        }
        roster.amend_job(id, |job| job.has_estimated_needs = true);
        self.withheld.insert(id, needs);
        let is_header = |path: &PathBuf| {
            path.extension().is_some_and(|end| HEADER_EXTENSIONS.iter().any(|it| end == *it))
        };
        let writes_header = outputs.iter().any(is_header);
        if writes_header {
            let before = self.header_writes.last().and_then(|write| write.step);
            let step = roster.join_ends(&Vec::from_iter(before.into_iter().chain([id])));
            self.header_writes.push(FileWrite { step, end });
        }
        let is_in_graph = writes_header || (has_input && !outputs.is_empty());
        if is_in_graph {
            self.release(id, roster);
        }
        let stems = outputs.iter().map(|path| stem(path)).collect();
        self.ended.push(EndedJob { id, start, end, stems });
        self.writes.extend(outputs.into_iter().map(|it| (it, FileWrite { step: Some(id), end })));
        is_in_graph
    }

    fn release(&mut self, job: JobId, roster: &mut Roster) {
        if let Some(needs) = self.withheld.remove(&job) {
            let needs = Vec::from_iter(needs.into_iter().map(Dependency::on_end_of));
            roster.add_dependencies(job, &needs);
        }
    }

    /// What wrote a file that a job reads. The build began at `zero`, and the job at `start`.
    fn write_of(
        &mut self,
        path: &Path,
        modified: Option<Nanos>,
        (zero, start): (Nanos, Nanos),
        roster: &mut Roster,
    ) -> Option<FileWrite> {
        if let Some(&write) = self.writes.get(path).filter(|write| write.step.is_some()) {
            return Some(write);
        }
        let modified = modified.filter(|&time| time >= zero)?;
        let (before, later) =
            self.ended.split_at(self.ended.partition_point(|job| job.end + SLACK < modified));
        let running = (later.iter().take(MOST_CANDIDATES))
            .filter(|job| job.start <= modified + SLACK && job.end <= start + SLACK);
        let of = |job: &EndedJob| FileWrite { step: Some(job.id), end: job.end };
        let stem = stem(path);
        let write = match running.clone().find(|job| job.stems.contains(&stem)) {
            Some(job) => of(job),
            // A library or a program whose command was missed may hold anything that was made before.
            None if matches!(job_kind(&path.to_string_lossy()), "archive" | "link") => {
                let all = Vec::from_iter(before.iter().chain(running).map(|job| job.id));
                FileWrite { step: roster.join_ends(&all), end: modified }
            }
            // A command mostly writes its output at its end.
            None => of(running.min_by_key(|job| job.end.0.abs_diff(modified.0))?),
        };
        self.writes.insert(path.into(), write);
        Some(write)
    }
}

impl FileWrite {
    const NONE: Self = Self { step: None, end: Nanos::ZERO };
}

/// A hash of a file's name up to its first dot.
fn stem(path: &Path) -> u64 {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    FixedState::default().hash_one(name.split('.').next())
}
