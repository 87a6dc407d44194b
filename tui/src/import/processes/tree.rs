//! Follows a process and all under it, and sums their RSS and CPU time.

use std::path::PathBuf;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use phasetop_protocol::message::Sample;
use phasetop_protocol::{Bytes, Nanos, Pid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::system;

/// Where finding new members means reading every process, that gets one part in so many of the time.
const SEARCH_SHARE: u32 = 50;

#[derive(Clone, Debug)]
pub struct Member {
    pub parent: Option<Pid>,
    pub program: Option<PathBuf>,
    /// With that of the children that it has waited for, where the system tells.
    cpu: Nanos,
    rss: Bytes,
    /// Tells it from a later process with its id.
    started: u64,
}

pub struct Tree {
    system: Option<System>,
    root: Pid,
    /// Left out with all that is under them.
    others: Vec<Pid>,
    members: HashMap<Pid, Member>,
    /// Members that report their own RSS and CPU time, with the latter as last seen.
    probed: HashMap<Pid, Nanos>,
    /// Of members that have gone without handing it on to a parent.
    departed_cpu: Nanos,
    latest: Sample,
    /// Every process of the system, at the latest search.
    listed: HashSet<Pid>,
    next_search: Option<Instant>,
}

fn theirs(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.0)
}

impl Tree {
    pub fn new(root: Pid, others: &[Pid]) -> Self {
        Self {
            system: System::new().ok(),
            root,
            others: others.iter().copied().chain([Pid(std::process::id())]).collect(),
            members: HashMap::default(),
            probed: HashMap::default(),
            departed_cpu: Nanos::ZERO,
            latest: Sample::default(),
            listed: HashSet::default(),
            next_search: None,
        }
    }

    pub fn has_root(&self) -> bool {
        self.members.contains_key(&self.root)
    }

    pub fn members(&self) -> &HashMap<Pid, Member> {
        &self.members
    }

    /// The CPU time of a member and of all under it.
    pub fn cpu_under(&self, top: Pid) -> Nanos {
        let parent = |pid: &Pid| self.members.get(pid)?.parent;
        let is_under = |pid| {
            std::iter::successors(Some(pid), parent).take(self.members.len()).any(|pid| pid == top)
        };
        self.members.iter().filter(|(pid, _)| is_under(**pid)).map(|(_, member)| member.cpu).sum()
    }

    /// Leaves a process out of the sums from now on. If the latest sample had it, gives one to
    /// follow that at once, so that its RSS is never counted twice.
    pub fn note_probed(&mut self, pid: Pid) -> Option<Sample> {
        let is_new = self.probed.insert(pid, Nanos::ZERO).is_none();
        let member = self.members.get(&pid).filter(|_| is_new)?;
        self.latest.rss = self.latest.rss.map(|rss| rss - member.rss);
        self.latest.time += Nanos(1);
        Some(self.latest)
    }

    pub fn sample(&mut self, time: Nanos) -> Sample {
        self.refresh();
        let (mut rss, mut cpu, mut peak) = (Bytes::ZERO, self.departed_cpu, self.latest.rss_peak);
        for (&pid, member) in &self.members {
            cpu += member.cpu;
            if let Some(probed) = self.probed.get_mut(&pid) {
                *probed = member.cpu;
            } else {
                rss += member.rss;
                peak = peak.max(system::rss_peak(pid));
            }
        }
        let is_seen = !self.members.is_empty();
        let (rss, cpu) =
            (is_seen.then_some(rss), is_seen.then_some(cpu - self.probed.values().copied().sum()));
        // CPU time is in no sum from a member's end until its parent has waited for it.
        self.latest = Sample {
            time,
            rss,
            rss_peak: peak.max(rss),
            cpu: cpu.max(self.latest.cpu),
            ..self.latest
        };
        self.latest
    }

    /// For a root that we started and have waited for: with what the system has added up.
    pub fn last_sample(&mut self, time: Nanos) -> Sample {
        let mut sample = Sample { time, rss: None, ..self.latest };
        if let Some((cpu, peak)) = system::children_usage().filter(|_| self.probed.is_empty()) {
            (sample.cpu, sample.rss_peak) = (sample.cpu.max(Some(cpu)), sample.rss_peak.max(peak));
        }
        sample
    }

    fn refresh(&mut self) {
        let Some(system) = &mut self.system else { return };
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        let mut pids: Vec<sysinfo::Pid> = self.members.keys().copied().map(theirs).collect();
        let start = Instant::now();
        pids.extend(self.next_search.is_none().then_some(theirs(self.root)));
        if let Some(listed) = system::all_pids() {
            // Only those that have come or gone need be read.
            let changed = listed.symmetric_difference(&self.listed).copied().map(theirs);
            let changed: Vec<sysinfo::Pid> = changed.collect();
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&changed), true, nothing);
            (self.listed, self.next_search) = (listed, Some(start));
        } else if self.next_search.is_none_or(|next| start >= next) {
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
            // The first search is slower than those that follow.
            let share = if self.next_search.is_none() { 1 } else { SEARCH_SHARE };
            self.next_search = Some(start + start.elapsed() * share);
        }
        add_descendants(system, &mut pids, &self.others);
        let facts = nothing.with_memory().with_cpu().with_exe(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, facts);

        let mut before = std::mem::take(&mut self.members);
        for process in pids.iter().filter_map(|&pid| system.process(pid)) {
            let (pid, started) = (Pid(process.pid().as_u32()), process.start_time());
            let is_another = before.get(&pid).is_some_and(|member| member.started != started);
            if is_another || matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
            {
                continue;
            }
            before.remove(&pid);
            let member = Member {
                parent: process.parent().map(|parent| Pid(parent.as_u32())),
                program: process.exe().map(Into::into),
                cpu: Nanos::from_millis(process.accumulated_cpu_time())
                    + system::reaped_cpu(pid).unwrap_or_default(),
                rss: Bytes(process.memory()),
                started,
            };
            self.members.insert(pid, member);
        }
        let is_handed_on = |member: &Member| {
            let is_member = |pid| self.members.contains_key(&pid) || before.contains_key(&pid);
            cfg!(target_os = "linux") && member.parent.is_some_and(is_member)
        };
        self.departed_cpu +=
            before.values().filter(|gone| !is_handed_on(gone)).map(|gone| gone.cpu).sum();
    }
}

/// Starts from all known members and not just the root, so that orphans stay in the tree.
fn add_descendants(system: &System, pids: &mut Vec<sysinfo::Pid>, others: &[Pid]) {
    let mut children: HashMap<sysinfo::Pid, Vec<sysinfo::Pid>> = HashMap::default();
    for (&pid, process) in system.processes() {
        process
            .parent()
            .into_iter()
            .for_each(|parent| children.entry(parent).or_default().push(pid));
    }
    let mut seen: HashSet<sysinfo::Pid> =
        pids.iter().copied().chain(others.iter().copied().map(theirs)).collect();
    let mut visited = 0;
    while let Some(parent) = pids.get(visited) {
        let found = children.remove(parent).unwrap_or_default();
        pids.extend(found.into_iter().filter(|&child| seen.insert(child)));
        visited += 1;
    }
}
