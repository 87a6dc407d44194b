//! Decides which processes are jobs.
//!
//! A process either starts jobs, or is part of one. The watched command starts jobs, and so does
//! any build tool or worker of a pool under it. Each other child of theirs is a job, with all that
//! runs under it.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use phasetop_ledger::build::{BuildFact, BuildProcess, BuildSummary, Exit, GraphSource};
use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::{JobId, Nanos, Pid, ProcessId, Quality};
use phasetop_model::build::Arguments;
use phasetop_system::tree::{ChangeKind, Member, TreeChange};
use phasetop_system::{ProcessReading, Program};

use super::backlog::Backlog;
use super::checks::{self, ConfigureChecks};
use super::daemons::DaemonClients;
use super::kills::KillWatch;
use super::naming::{self, Description, Folder, JobNamer, JobRole, Tool};
use super::ninja::Ninja;
use super::order::{JobOrder, NeedsSource, is_inner_build};
use super::roster::{Listed, Roster};
use super::slot::{JobActivity, PhaseSource};

/// A configure script is looked for among so many of a process's ancestors.
const MOST_ANCESTORS: usize = 8;

#[derive(Default)]
pub struct JobFinder {
    pub roster: Roster,
    pub summary: BuildSummary,
    /// What the jobs have done, in order, until the slots are given it.
    pub activities: Vec<(JobId, Nanos, JobActivity)>,
    /// Warnings that have not been sent yet.
    pub warnings: Vec<String>,
    /// The whole command lines that the screen has not been given yet.
    pub command_lines: Vec<(ProcessId, String)>,
    arguments: Arguments,
    root: Pid,
    /// The root's last row, once it has ended.
    root_row: Option<BuildProcess>,
    backlog: Backlog,
    namer: JobNamer,
    checks: ConfigureChecks,
    kills: KillWatch,
    order: JobOrder,
    ninjas: HashMap<Pid, Ninja>,
    /// That of a ninja that has ended, until it has been sent.
    last_progress: Option<ProgressReport>,
    /// The running jobs that may yet turn out to be whole builds: scripts and unknown programs.
    scripts: HashSet<JobId>,
    daemon_clients: DaemonClients,
    has_build_tool: bool,
}

impl JobFinder {
    pub fn new(root: Pid, summary: BuildSummary, arguments: Arguments) -> Self {
        let namer = JobNamer { base: None, keeps_arguments: arguments == Arguments::Kept };
        Self { summary, arguments, root, namer, ..Self::default() }
    }

    /// Whether a known build tool or compiler has been seen.
    pub fn has_build_tool(&self) -> bool {
        self.has_build_tool
    }

    /// The progress of the ninja that began first among those that run, if there is news of it.
    pub fn progress(&mut self, now: Nanos) -> Option<ProgressReport> {
        let roster = &self.roster;
        let start = |pid: Pid| roster.process(pid).map(|process| process.row.start);
        let first = self.ninjas.iter_mut().min_by_key(|&(&pid, _)| start(pid));
        let planner = first.and_then(|(_, ninja)| ninja.planner.as_mut());
        planner.and_then(|it| it.poll(now, |job| roster.job(job))).or(self.last_progress.take())
    }

    /// Takes in what has happened up to `now`. Gives the moment up to which it has been dealt with.
    pub fn advance(
        &mut self,
        changes: Vec<TreeChange>,
        members: &HashMap<Pid, Member>,
        now: Nanos,
    ) -> Nanos {
        for change in changes {
            if let ChangeKind::Started { program, .. } | ChangeKind::Replaced(program) =
                &change.kind
            {
                self.checks.note(change.pid, program);
            }
            self.backlog.push(change);
        }
        while let Some(change) = self.backlog.next(now) {
            if let ChangeKind::Started { parent: Some(parent), parent_folder, .. } = &change.kind
                && let Some(ninja) = self.ninjas.get_mut(parent)
                && !ninja.is_ready(parent_folder.as_deref())
            {
                break;
            }
            self.apply_next();
        }
        self.roster.read(members);
        self.backlog.oldest_time().map_or(now, |oldest| oldest.min(now))
    }

    /// Call it when the root has ended. After a kill, the jobs that were running stay open, so that
    /// the report names them.
    pub fn finish(&mut self, time: Nanos, exit: Option<Exit>) {
        while let Some(change) = self.backlog.next(Nanos::MAX) {
            if let ChangeKind::Started { parent: Some(parent), parent_folder, .. } = &change.kind
                && let Some(ninja) = self.ninjas.get_mut(parent)
            {
                ninja.wait_until_ready(parent_folder.as_deref());
            }
            self.apply_next();
        }
        if let Some(row) = self.root_row.take().filter(|row| row.exit.is_none()) {
            self.roster.add_fact(BuildFact::Process(BuildProcess { exit, ..row }));
        } else if let Some(BuildProcess { cpu, rss_peak, .. }) =
            self.roster.process(self.root).map(|it| &it.row)
        {
            let reading =
                ProcessReading { cpu: *cpu, rss_peak: *rss_peak, ..ProcessReading::default() };
            self.end(self.root, time, Quality::Exact, exit, reading);
        }
        if !matches!(exit, Some(Exit::Signal(_))) {
            for job in self.roster.running_jobs().map(|job| job.id).collect::<Vec<_>>() {
                self.close(job, time, Quality::AtLeast);
            }
        }
    }

    fn apply_next(&mut self) {
        let Some(TreeChange { pid, time, quality, kind }) = self.backlog.pop() else { return };
        match kind {
            ChangeKind::Started { parent, parent_folder, mut program } => {
                let listed = parent.and_then(|parent| self.roster.process(parent));
                // Of some forks only the short name has been read, which their parent has too.
                let has_that_name = |parent: &&Listed| {
                    let mut names = [&parent.row.tool, &parent.title].into_iter();
                    program.is_fork && names.any(|name| name.starts_with(&program.words[0]))
                };
                if let Some(parent) = listed.filter(has_that_name) {
                    program.words.clone_from(&parent.words);
                    program.words[0].clone_from(&parent.title);
                    program.executable.clone_from(&parent.row.tool);
                }
                let job = listed.and_then(|parent| parent.row.job);
                if pid != self.root && self.namer.base.is_none() {
                    self.namer.base.clone_from(&parent_folder);
                }
                self.roster.add_process(pid, parent, time);
                self.order.start_process(pid, parent);
                self.note_command(pid, &mut program, parent_folder.as_deref());
                self.place(pid, job, &program, parent_folder, (time, quality));
            }
            ChangeKind::Replaced(mut program) => {
                let job = self.roster.process(pid).and_then(|process| process.row.job);
                self.note_command(pid, &mut program, None);
                self.ninjas.remove(&pid);
                self.place(pid, job, &program, None, (time, quality));
            }
            ChangeKind::Ended { exit, reading, is_out_of_memory } => {
                self.kills.check(pid, time, exit, is_out_of_memory, &mut self.roster);
                self.end(pid, time, quality, exit, reading);
            }
        }
    }

    /// Puts the program's name in place of the process's title, and notes its command line.
    fn note_command(&mut self, pid: Pid, program: &mut Program, parent_folder: Option<&Path>) {
        let whole_line = naming::command_line(&program.words);
        let folder = Folder(program.folder.as_deref().or(parent_folder));
        let name = folder.running_program(&program.words[0], &program.executable).into();
        let title = std::mem::replace(&mut program.words[0], name);
        let line = match self.arguments {
            Arguments::Kept => whole_line,
            Arguments::Hidden => naming::command_line(&program.words[..1]),
            Arguments::ScreenOnly => {
                let id = self.roster.process(pid).map(|process| process.row.id);
                self.command_lines.extend(id.map(|id| (id, whole_line)));
                naming::redacted_command(&program.words, folder)
            }
        };
        self.roster.set_command(pid, program.words.clone(), title, line);
    }

    /// Gives a process that has begun to run `program` its role. `job` is the one that it is under.
    fn place(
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
            ninja.steps.replace(job, step);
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
            self.ninjas.insert(pid, Ninja::of(pid, &program.words, started));
        }
    }

    fn end(
        &mut self,
        pid: Pid,
        time: Nanos,
        quality: Quality,
        exit: Option<Exit>,
        reading: ProcessReading,
    ) {
        if let Some(mut ninja) = self.ninjas.remove(&pid) {
            if let Some(planner) = ninja.planner.take().filter(|_| self.ninjas.is_empty()) {
                self.last_progress = planner.finish(time, |job| self.roster.job(job));
            }
            self.warnings.extend(ninja.into_warning());
        }
        let Some(row) = self.roster.end_process(pid, time, exit, reading) else { return };
        match row.job.and_then(|job| self.roster.job(job)) {
            Some(job) if job.process == Some(row.id) => self.close(job.id, time, quality),
            Some(job) => self.activities.push((job.id, time, JobActivity::Exits(pid))),
            None => {}
        }
        self.order.end_process(pid, &mut self.roster);
        if pid == self.root {
            self.root_row.get_or_insert(row);
        }
    }

    fn close(&mut self, job: JobId, time: Nanos, quality: Quality) {
        self.roster.close_job(job, time, quality);
        self.order.end_job(job, self.summary.started, &mut self.roster);
        self.scripts.remove(&job);
        let quality = self.roster.job(job).map_or(quality, |job| job.quality);
        self.activities.push((job, time, JobActivity::JobEnds(quality)));
    }
}
