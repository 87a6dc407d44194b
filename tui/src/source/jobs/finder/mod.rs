//! Follows the changes to a build's processes in order, and keeps its jobs up to date.

mod placing;

use std::path::Path;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::build::{BuildFact, BuildProcess, BuildSummary, Exit};
use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::{JobId, Nanos, Pid, ProcessId, Quality};
use phasetop_model::build::Arguments;
use phasetop_system::tree::{ChangeKind, Member, TreeChange};
use phasetop_system::{ProcessReading, Program};

use super::backlog::Backlog;
use super::checks::ConfigureChecks;
use super::daemons::DaemonClients;
use super::kills::KillWatch;
use super::naming::{self, Folder, JobNamer};
use super::ninja::Ninja;
use super::order::JobOrder;
use super::roster::{Listed, Roster};
use super::slot::JobActivity;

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
        first.and_then(|(_, ninja)| ninja.progress(now, roster)).or(self.last_progress.take())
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

    fn end(
        &mut self,
        pid: Pid,
        time: Nanos,
        quality: Quality,
        exit: Option<Exit>,
        reading: ProcessReading,
    ) {
        if let Some(mut ninja) = self.ninjas.remove(&pid) {
            if self.ninjas.is_empty() {
                self.last_progress = ninja.last_progress(time, &self.roster).or(self.last_progress);
            }
            self.warnings.extend(ninja.into_warning());
        }
        let Some(row) = self.roster.end_process(pid, time, exit, reading) else { return };
        if let Some(ninja) = row.parent.and_then(|parent| self.ninjas.get_mut(&parent)) {
            ninja.end_child(&row);
        }
        match row.job.and_then(|job| self.roster.job(job)) {
            Some(job) if job.process == Some(row.id) => self.close(job.id, time, quality),
            Some(job) => self.activities.push((job.id, time, JobActivity::Exits(pid))),
            None => {}
        }
        self.order.end_process(pid, self.summary.slots, &mut self.roster);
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
