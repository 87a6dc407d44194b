//! Follows a tree of processes through sysinfo, where there is no `/proc`. It finds them only when
//! a sample is taken, so their times are estimates, and their exit statuses are unknown.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use phasetop_ledger::{Bytes, Nanos, Pid, Quality};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::clock::Clock;
use super::family::{self, Relative};
use super::members::{ChangeKind, Members, TreeChange};
use crate::process_info::{ProcessReading, Program, Usage};
use crate::ptrace::Tracer;

/// Finding new members means reading every process, which gets one part in so many of the time.
const SEARCH_SHARE: u32 = 50;
/// How often the caller gets to see whether its command has ended.
const PERIOD: Duration = Duration::from_millis(10);

/// Processes cannot be traced on this system.
pub enum Trace {}

impl Trace {
    pub fn tracer(&self) -> Tracer {
        match *self {}
    }
}

/// This system hands orphans only to init.
pub enum Orphans {}

impl Orphans {
    pub fn adopt() -> Option<Self> {
        None
    }
}

pub struct Scanner {
    system: Option<System>,
    root: Pid,
    others: Vec<Pid>,
    clock: Clock,
    /// Each member's start, which tells it from a later process with its id.
    starts: HashMap<Pid, u64>,
    next_search: Option<Instant>,
}

fn theirs(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.0)
}

fn ours(pid: sysinfo::Pid) -> Pid {
    Pid(pid.as_u32())
}

impl Scanner {
    /// `others` are left out, with all that is under them.
    pub fn new(
        root: Pid,
        others: Vec<Pid>,
        clock: Clock,
        _: Option<Trace>,
        _: Option<Orphans>,
    ) -> Self {
        let (system, starts) = (System::new().ok(), HashMap::default());
        Self { system, root, others, clock, starts, next_search: None }
    }

    pub fn wait(&mut self, longest: Nanos) {
        std::thread::sleep(PERIOD.min(Duration::from_nanos(longest.0)));
    }

    /// There is no cheap way to scan, so everything happens in [`Self::measure`].
    pub fn scan(&mut self, _members: &mut Members) -> Nanos {
        self.clock.now()
    }

    /// Brings the members up to date for a sample at `time`. Says whether it searched for new ones.
    pub fn measure(&mut self, members: &mut Members, time: Nanos) -> bool {
        let last_search = self.next_search;
        members.may_lack_some = true;
        let pids = self.refresh();
        let Some(system) = &self.system else { return false };
        let is_alive = |process: &&Process| {
            !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
        };
        let alive = |pid: Pid| system.process(theirs(pid)).filter(is_alive);
        let change = |pid, kind| TreeChange { pid, time, quality: Quality::Estimated, kind };
        let has_gone =
            |&pid: &Pid, start: &mut u64| alive(pid).is_none_or(|it| it.start_time() != *start);
        let gone: Vec<Pid> = self.starts.extract_if(has_gone).map(|(pid, _)| pid).collect();
        for &pid in &gone {
            let reading = members.living.get(&pid).map(|it| it.reading).unwrap_or_default();
            let kind = ChangeKind::Ended { exit: None, reading, is_out_of_memory: false };
            members.apply(change(pid, kind));
        }
        for (pid, process) in pids.into_iter().filter_map(|pid| Some((pid, alive(pid)?))) {
            if !gone.contains(&pid) && self.starts.insert(pid, process.start_time()).is_none() {
                let (parent, program) = (process.parent().map(ours), program_of(process));
                let parent_folder = program.folder.clone();
                members.apply(change(pid, ChangeKind::Started { parent, parent_folder, program }));
            }
            if let Some(member) = members.living.get_mut(&pid) {
                let cpu = Some(Nanos::from_millis(process.accumulated_cpu_time()));
                let rss = Bytes(process.memory());
                member.reading = ProcessReading {
                    cpu,
                    cpu_wait: None,
                    rss,
                    rss_peak: member.reading.rss_peak.max(Some(rss)),
                };
            }
        }
        self.next_search != last_search
    }

    /// Reads the members, each parent before its children, after a search if one is due.
    fn refresh(&mut self) -> Vec<Pid> {
        let Some(system) = &mut self.system else { return Vec::new() };
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        let (start, is_first) = (Instant::now(), self.next_search.is_none());
        if self.next_search.is_none_or(|next| start >= next) {
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
            // The first search is slower than those that follow.
            let share = if is_first { 1 } else { SEARCH_SHARE };
            self.next_search = Some(start + start.elapsed() * share);
        }
        let everyone = system.processes().values().map(|process| Relative {
            pid: ours(process.pid()),
            parent: process.parent().map(ours),
            started: process.start_time(),
        });
        let known = self.starts.iter().map(|(&pid, &started)| (pid, started));
        let root = system.process(theirs(self.root)).filter(|_| is_first);
        let known = known.chain(root.map(|root| (self.root, root.start_time())));
        let pids = family::with_descendants(known, everyone, &self.others);
        let wanted: Vec<sysinfo::Pid> = pids.iter().copied().map(theirs).collect();
        let once = UpdateKind::OnlyIfNotSet;
        let facts = nothing.with_memory().with_cpu().with_cmd(once).with_cwd(once);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&wanted), true, facts);
        pids
    }
}

fn program_of(process: &Process) -> Program {
    let words = process.cmd().iter().map(|word| word.as_os_str());
    let words = words.chain(process.cmd().is_empty().then(|| process.name()));
    let words = words.map(|word| word.to_string_lossy().into_owned()).collect();
    let executable = process.name().to_string_lossy().into_owned();
    Program { words, executable, folder: process.cwd().map(Into::into), is_fork: false }
}

pub type CommandStatuses = std::sync::mpsc::Receiver<(ExitStatus, Usage)>;

pub fn spawn_traced(_: Command, _: Clock) -> io::Result<(Child, CommandStatuses, Trace)> {
    Err(io::Error::other("--every-process works only on Linux"))
}
