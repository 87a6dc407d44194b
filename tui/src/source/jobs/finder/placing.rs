//! Decides which processes are jobs.
//!
//! A process either starts jobs, or is part of one. The watched command starts jobs, and so does
//! any build tool or worker of a pool under it. Each other child of theirs is a job, with all that
//! runs under it.

use std::path::{Path, PathBuf};

use phasetop_ledger::build::GraphSource;
use phasetop_ledger::{JobId, Nanos, Pid, Quality};
use phasetop_system::Program;

use super::JobFinder;
use crate::source::jobs::checks;
use crate::source::jobs::naming::{self, Description, JobRole, Tool};
use crate::source::jobs::ninja::Ninja;
use crate::source::jobs::order::{NeedsSource, is_inner_build};
use crate::source::jobs::roster::Roster;
use crate::source::jobs::slot::{JobActivity, PhaseSource};

/// A configure script is looked for among so many of a process's ancestors.
const MOST_ANCESTORS: usize = 8;
/// So many processes may stand between the ninja of a superbuild and one under it.
const MOST_WRAPPERS: usize = 32;

impl JobFinder {
    /// Gives a process that has begun to run `program` its role. `job` is the one that it is under.
    pub(super) fn place(
        &mut self,
        pid: Pid,
        mut job: Option<JobId>,
        program: &Program,
        parent_folder: Option<PathBuf>,
        (time, quality): (Nanos, Quality),
    ) {
        let parent = self.roster.process(pid).and_then(|process| process.row.parent);
        let is_wrapping_shell = naming::inline_script(&program.words).is_some()
            || (program.is_fork && Tool::of(&program.words[0]) == Tool::Shell);
        let is_under_job = job.is_some();
        self.warnings.extend(self.daemon_clients.note(&program.words));
        let ancestors = || {
            let first = parent.and_then(|parent| self.roster.process(parent));
            std::iter::successors(first, |it| self.roster.process(it.row.parent?))
                .take(MOST_ANCESTORS)
        };
        let configure = ancestors().filter(|it| checks::is_configure(&it.words)).last();
        let configure = configure.map(|script| script.row.pid);
        let begins_check =
            !ancestors().next().is_some_and(|it| checks::is_part_of_check(&it.words));
        let check = self.checks.take(pid).filter(|_| configure.is_some() && begins_check);
        let folder = parent_folder.filter(|_| is_wrapping_shell).or(program.folder.clone());
        if let Some(edge) = job.take_if(|job| {
            self.order.is_of_ninja(*job) && configure.is_none() && is_inner_build(program)
        }) {
            self.open_up(edge, time);
        }
        // What a configure script compiles does not make it a build.
        if job.is_none_or(|job| self.scripts.contains(&job) && configure.is_none()) {
            let mut description = self.namer.describe(&program.words, folder.as_deref());
            if let Some(script) = configure {
                // Scripts that are written by hand put their own id into the names of their files.
                let without_id = || description.name.replace(&script.to_string(), "$$");
                description.name = check.clone().unwrap_or_else(without_id);
            }
            if let Some(script) = job.take_if(|job| self.is_a_build(*job, &description)) {
                // The script goes on, and its jobs stand for the rest of its time.
                self.close(script, time, Quality::AtLeast);
            }
            self.has_build_tool |= description.purpose != JobRole::Other;
            let needs =
                if configure.is_some() { NeedsSource::Elsewhere } else { NeedsSource::Files };
            job = job.or_else(|| self.open(pid, program, (description, needs), (time, quality)));
        }
        self.roster.set_job(pid, job);
        if let Some(job) = job {
            self.order.note_command(job, &program.words, folder.as_deref());
            // A fork would only repeat its parent's phase.
            let is_repeat = program.is_fork && is_under_job;
            let shown = self.roster.process(pid).filter(|_| !is_wrapping_shell && !is_repeat);
            let tool =
                shown.map(|it| check.filter(|_| is_under_job).unwrap_or(it.row.tool.clone()));
            self.activities.push((job, time, JobActivity::Runs { pid, parent, tool }));
        } else if !program.is_fork {
            self.note_build_tool(pid, program, time);
        }
    }

    /// Whether a script is a build of its own, given that it runs this command. It is not if it only
    /// wraps the compilation of a file that it was given.
    fn is_a_build(&self, script: JobId, inner: &Description) -> bool {
        let file = Path::new(&inner.name).file_name().unwrap_or_default().to_string_lossy();
        let was_given = || {
            let process = self.roster.outermost_process(script);
            process.is_some_and(|it| it.words.iter().any(|word| word.contains(&*file)))
        };
        inner.purpose == JobRole::StartsJobs || (inner.purpose == JobRole::Compiles && !was_given())
    }

    /// Makes a process that is under no job a job, unless it starts jobs itself.
    fn open(
        &mut self,
        pid: Pid,
        program: &Program,
        (Description { purpose, name, .. }, needs): (Description, NeedsSource),
        (time, quality): (Nanos, Quality),
    ) -> Option<JobId> {
        let parent = self.roster.process(pid).and_then(|process| process.row.parent);
        let ninja = parent.and_then(|parent| self.ninjas.get_mut(&parent));
        let open = |roster: &mut Roster, name: &str| {
            roster.open_job(Some(pid), &checks::without_random_parts(name), time, quality)
        };
        let edge = ninja.and_then(|ninja| ninja.start_job(&program.words, &mut self.roster, open));
        let is_subshell = program.is_fork && Tool::of(&program.words[0]) == Tool::Shell;
        // A process that ended before its command could be read has only a short name, cut at 15 bytes.
        let is_unread = program.is_fork
            && (parent.and_then(|parent| self.roster.process(parent)))
                .is_some_and(|parent| parent.row.tool != naming::program_name(&program.words[0]));
        let job = match purpose {
            _ if edge.is_some() => edge?,
            _ if is_unread => return None,
            JobRole::StartsJobs | JobRole::Asks => return None,
            JobRole::Other if pid == self.root || is_subshell => return None,
            JobRole::Other if naming::is_pool_worker(program) => return None,
            _ => open(&mut self.roster, &name),
        };
        // Whatever a build script of cargo's runs is a part of it.
        let is_build_script = name.replace('_', "-").starts_with("build-script-");
        if edge.is_some() && self.summary.graph == GraphSource::Timing {
            self.summary.graph = GraphSource::Ninja;
        } else if edge.is_none() && purpose == JobRole::Other && !is_build_script {
            self.scripts.insert(job);
        }
        let needs = if edge.is_some() { NeedsSource::NinjaGraph } else { needs };
        self.order.start_job(job, pid, needs, &mut self.roster);
        let name = self.roster.job(job)?.name.clone();
        let phases = PhaseSource::Programs;
        self.activities.push((job, time, JobActivity::JobStarts { name, quality, phases }));
        if edge.is_some() && is_inner_build(program) {
            self.open_up(job, time);
            return None;
        }
        Some(job)
    }

    /// Ends the job of a command of ninja that runs a whole build, whose jobs take its place.
    fn open_up(&mut self, job: JobId, time: Nanos) {
        let Some(row) = self.roster.outermost_process(job).map(|it| &it.row) else { return };
        let step = self.order.open_up(job, row.pid);
        if let Some(ninja) = row.parent.and_then(|parent| self.ninjas.get_mut(&parent)) {
            ninja.open_up(job, step, &self.roster);
        }
        self.close(job, time, Quality::Exact);
    }

    fn note_build_tool(&mut self, pid: Pid, program: &Program, time: Nanos) {
        let tool = Tool::of(&program.words[0]);
        if matches!(tool, Tool::Scheduler | Tool::Ninja | Tool::CMake) {
            self.summary.slots = self.summary.slots.or(naming::given_slots(&program.words));
        }
        if matches!(tool, Tool::Scheduler | Tool::Ninja | Tool::Go) {
            self.order.start_build_tool(pid, &mut self.roster);
        }
        if tool == Tool::Ninja {
            let started = self.summary.started.map(|run| run + time);
            let parent_of = |pid: &Pid| self.roster.process(*pid)?.row.parent;
            let ancestors = std::iter::successors(parent_of(&pid), parent_of);
            let outer = ancestors.take(MOST_WRAPPERS).find_map(|it| self.ninjas.get(&it));
            let ninja = Ninja::of(pid, &program.words, started, outer);
            self.ninjas.insert(pid, ninja);
        }
    }
}
