//! Follows a process and all under it, and sums their RSS and CPU time.

use std::path::PathBuf;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::message::Sample;
use phasetop_ledger::{Bytes, Nanos, Pid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::family::{self, Relative};
use super::system::{self, Usage};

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
    /// The CPU time of probed members that have gone. `None` until one has.
    departed_probed_cpu: Option<Nanos>,
    includes_probed_cpu: bool,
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
            departed_probed_cpu: None,
            includes_probed_cpu: false,
            departed_cpu: Nanos::ZERO,
            latest: Sample::default(),
            listed: HashSet::default(),
            next_search: None,
        }
    }

    /// Makes the samples' CPU time that of the whole tree, probed processes included.
    pub fn with_probed_cpu(self) -> Self {
        Self { includes_probed_cpu: true, ..self }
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
        let is_new = !self.probed.contains_key(&pid);
        self.probed.entry(pid).or_default();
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
        if !self.includes_probed_cpu {
            cpu = cpu - self.probed.values().copied().chain(self.departed_probed_cpu).sum();
        }
        let (rss, cpu) = (is_seen.then_some(rss), is_seen.then_some(cpu));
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
    pub fn last_sample(&mut self, time: Nanos, usage: Option<Usage>) -> Sample {
        let mut sample = Sample { time, rss: None, ..self.latest };
        let Some(usage) = usage else { return sample };
        let had_probe = !self.probed.is_empty() || self.departed_probed_cpu.is_some();
        if !had_probe || self.includes_probed_cpu {
            sample.cpu = sample.cpu.max(Some(usage.cpu));
        }
        if !had_probe {
            sample.rss_peak = sample.rss_peak.max(usage.own_rss_peak());
        }
        sample
    }

    fn refresh(&mut self) {
        let Some(system) = &mut self.system else { return };
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        let (start, last_search) = (Instant::now(), self.next_search);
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
        let everyone = system.processes().values().map(|process| Relative {
            pid: Pid(process.pid().as_u32()),
            parent: process.parent().map(|parent| Pid(parent.as_u32())),
            started: process.start_time(),
        });
        let known = self.members.iter().map(|(&pid, member)| (pid, member.started));
        let root = system.process(theirs(self.root)).filter(|_| last_search.is_none());
        let known = known.chain(root.map(|root| (self.root, root.start_time())));
        let pids = family::with_descendants(known, everyone, &self.others);
        let pids: Vec<sysinfo::Pid> = pids.into_iter().map(theirs).collect();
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
        // The id of a probed process that has gone may be given to one without a probe.
        let has_searched = self.next_search != last_search;
        let has_gone = |pid: &Pid, _: &mut Nanos| {
            before.contains_key(pid) || (has_searched && !self.members.contains_key(pid))
        };
        for (_, cpu) in self.probed.extract_if(has_gone) {
            *self.departed_probed_cpu.get_or_insert_default() += cpu;
        }
    }
}
