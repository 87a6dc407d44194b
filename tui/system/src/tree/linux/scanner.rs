//! Keeps the members of a tree up to date, without touching them.
//! A process that lives between two scans is missed, unless there is a tracer to report it.

use std::time::Duration;

use foldhash::HashMap;
use phasetop_ledger::{Nanos, Pid, Quality};

use super::cpu_wait::CpuWaits;
use super::discovery::{Discovered, Discovery};
use super::exit_watch::{self, ExitWatch};
use super::followed::ScannedProcess;
use super::misses::Misses;
use super::orphans::Orphans;
use super::out_of_memory::OutOfMemoryWatch;
use super::schedule::ScanSchedule;
use super::sequence::{self, FoundEnd, FoundStart};
use super::trace::Trace;
use crate::os;
use crate::procfs::{self, Stat};
use crate::tree::clock::Clock;
use crate::tree::family::{self, Relative};
use crate::tree::members::{ChangeKind, Members, TreeChange};

/// After a longer gap between scans, an end may have been noticed much too late. And a start that
/// is found this long after the scan that should have found it is marked as late.
const LONGEST_GAP: Nanos = Nanos::from_millis(250);
/// Members past this many have no descriptor of their own, and are polled instead.
const MOST_WATCHES: usize = 200;

pub struct Scanner {
    root: Pid,
    has_found_root: bool,
    others: Vec<Pid>,
    clock: Clock,
    /// The clock's moment 0, since the system started.
    zero: Nanos,
    /// With a tracer, which reports every change, `/proc` is not searched for new members.
    trace: Option<Trace>,
    orphans: Option<Orphans>,
    discovery: Discovery,
    misses: Misses,
    cpu_waits: CpuWaits,
    out_of_memory: OutOfMemoryWatch,
    followed: HashMap<Pid, ScannedProcess>,
    last_scan: Nanos,
    schedule: ScanSchedule,
}

impl Scanner {
    /// `others` are left out, with all that is under them.
    pub fn new(
        root: Pid,
        others: Vec<Pid>,
        clock: Clock,
        trace: Option<Trace>,
        mut orphans: Option<Orphans>,
    ) -> Self {
        let zero = procfs::uptime() - clock.now();
        let is_attached = clock.watched_from > Nanos::ZERO;
        let is_new = !is_attached
            && procfs::stat(root).is_some_and(|it| it.started + procfs::clock_tick() >= zero);
        if let Some(orphans) = &mut orphans {
            orphans.leave_out(root);
        }
        Self {
            root,
            has_found_root: false,
            others,
            clock,
            zero,
            trace,
            orphans,
            misses: Misses::default(),
            cpu_waits: CpuWaits::default(),
            out_of_memory: OutOfMemoryWatch::default(),
            discovery: Discovery::new(is_new.then_some(root)),
            followed: HashMap::default(),
            last_scan: Nanos::ZERO,
            schedule: ScanSchedule::default(),
        }
    }

    /// Sleeps until a scan is due, which it is at once when a member ends.
    pub fn wait(&mut self, longest: Nanos) {
        let until_due = self.schedule.next_scan() - self.clock.now();
        let patience = Duration::from_nanos(until_due.min(longest).0);
        match &self.trace {
            Some(trace) => trace.wait_for_end(patience),
            None => _ = exit_watch::ended_among(self.watches(), patience),
        }
    }

    fn watches(&self) -> impl Iterator<Item = (Pid, &ExitWatch)> {
        self.followed.iter().filter_map(|(&pid, followed)| Some((pid, followed.watch.as_ref()?)))
    }

    /// Gives the moment up to which the members' changes are now known.
    pub fn scan(&mut self, members: &mut Members) -> Nanos {
        let now = self.clock.now();
        let is_regular = self.schedule.begin_scan(now);
        let known_changes = members.changes.len();
        match &self.trace {
            Some(trace) => trace.take_changes(members),
            None => self.search(members, now, is_regular),
        }
        self.read_members(members, now, is_regular);
        self.cpu_waits.complete(&mut members.changes[known_changes..]);
        for (&pid, member) in members.living.iter_mut().filter(|_| is_regular) {
            self.cpu_waits.update(pid, member, now);
        }
        self.out_of_memory.mark_victims(&mut members.changes[known_changes..], now);
        members.may_lack_some = self.misses.judge(is_regular);
        self.last_scan = now;
        now
    }

    /// Adds what only a sample needs. Says whether new members have been searched for.
    pub fn measure(&mut self, members: &mut Members, _time: Nanos) -> bool {
        for (&pid, member) in &mut members.living {
            if let Some(stat) = procfs::stat(pid) {
                (member.parent, member.reaped_cpu) = (Some(stat.parent), stat.reaped_cpu);
            }
        }
        // Only now, so that no process counts both for itself and in the parent that has reaped it.
        for (&pid, member) in &mut members.living {
            let cpu = os::cpu_time(pid).map(Nanos::from);
            (member.reading.cpu, member.has_vanished) =
                (member.reading.cpu.max(cpu), cpu.is_none());
        }
        true
    }

    fn search(&mut self, members: &mut Members, now: Nanos, is_regular: bool) {
        // Starts go first, so that the end which made room for one is always found with it.
        let Discovered { processes, has_gap } = self.discovery.take_new();
        let mut found: HashMap<Pid, Stat> = processes.into_iter().collect();
        let ended = self.ended(is_regular);
        if has_gap {
            self.misses.note_gap(self.last_scan);
        }
        if ended.iter().any(|pid| self.followed[pid].is_unsettled()) {
            self.misses.note_miss();
        }
        let end = |&pid: &Pid| FoundEnd { pid, parent: members.living[&pid].parent, time: now };
        let mut ends: Vec<FoundEnd> = ended.iter().map(end).collect();
        let ending =
            |pid| Some(self.followed.remove(pid)?.into_ending(members.living[pid].reading));
        let endings: Vec<ChangeKind> = ended.iter().filter_map(ending).collect();
        let orphans = self.take_in_orphans(members, &mut found);
        let starts = self.starts_among(&found, orphans, now);
        let start_times = sequence::arrange(&starts, &mut ends);

        let quality =
            if now - self.last_scan > LONGEST_GAP { Quality::AtMost } else { Quality::Exact };
        let mut changes: Vec<TreeChange> = (ends.iter().zip(endings))
            .map(|(end, kind)| TreeChange { pid: end.pid, time: end.time, quality, kind })
            .collect();
        for (start, time) in starts.iter().zip(start_times) {
            let Some(stat) = found.remove(&start.pid) else { continue };
            // If it has the id of a process that has just ended, that end must come first.
            let reused = ends.iter().find(|end| end.pid == start.pid);
            let time = reused.map_or(time, |end| end.time.max(time));
            // The parent may have called `exec` since the last scan, as `nice ninja` does. That must be
            // known first, since it decides what the child is.
            let parent = self.followed.get_mut(&start.parent).filter(|it| !it.is_unsettled());
            if let Some(program) = parent.and_then(ScannedProcess::check_program) {
                let is_known = members.living.contains_key(&start.parent);
                let time = if is_known { self.last_scan } else { time };
                let (quality, kind) = (Quality::Exact, ChangeKind::Replaced(program));
                changes.push(TreeChange { pid: start.parent, time, quality, kind });
            }
            changes.push(self.follow(start.pid, stat, time));
        }
        if !changes.is_empty() {
            self.schedule.note_change(now);
            self.misses.note_activity(now);
        }
        changes.sort_by_key(|change| change.time);
        for change in changes {
            members.apply(change);
        }
        let is_about_to_exec = |it: &ScannedProcess| it.is_about_to_exec(self.zero + now);
        if !ends.is_empty() || self.followed.values().any(is_about_to_exec) {
            self.schedule.ask_for_follow_up(now);
        }
    }

    fn ended(&self, is_regular: bool) -> Vec<Pid> {
        let mut ended = exit_watch::ended_among(self.watches(), Duration::ZERO);
        // After the root's end there may be no further scan.
        let polls = is_regular || ended.contains(&self.root);
        let polled = self.followed.iter().filter(|(_, it)| polls && it.watch.is_none());
        ended.extend(polled.filter(|(_, it)| it.poll_for_end()).map(|(&pid, _)| pid));
        // The youngest go first, so that no child seems to outlive its parent.
        ended.sort_by_key(|&pid| std::cmp::Reverse((self.followed[&pid].started(), pid)));
        ended
    }

    /// Gives the new processes that belong to the tree although their parent does not, after adding
    /// them to `found`. Orphans that have ended are reaped, if they are our children.
    fn take_in_orphans(
        &mut self,
        members: &mut Members,
        found: &mut HashMap<Pid, Stat>,
    ) -> Vec<Pid> {
        let Some(orphans) = &self.orphans else {
            // A process stays in its group when it is orphaned, but gets a parent in another session.
            let is_orphan = |stat: &Stat| {
                (stat.group == self.root || self.followed.contains_key(&stat.group))
                    && !self.followed.contains_key(&stat.parent)
                    && procfs::stat(stat.parent).is_some_and(|it| it.session != stat.session)
            };
            return found
                .iter()
                .filter(|(pid, stat)| **pid != self.root && is_orphan(stat))
                .map(|(&pid, _)| pid)
                .collect();
        };
        let mut running = Vec::new();
        for pid in orphans.list().into_iter().filter(|pid| !self.followed.contains_key(pid)) {
            let Some(stat) = procfs::stat(pid) else { continue };
            // An older one comes from something that ran before the command.
            let is_ours = stat.started + procfs::clock_tick() >= self.zero;
            if stat.is_zombie {
                if let Some(usage) = orphans.reap(pid).filter(|_| is_ours) {
                    members.reaped_orphans = members.reaped_orphans.combine(usage);
                }
                if found.remove(&pid).is_some() {
                    self.misses.note_miss();
                }
            } else if is_ours {
                found.insert(pid, stat);
                running.push(pid);
            }
        }
        running
    }

    /// The new members among `found`, each parent before its children. `tops` are members whatever
    /// their parent.
    fn starts_among(
        &mut self,
        found: &HashMap<Pid, Stat>,
        mut tops: Vec<Pid>,
        now: Nanos,
    ) -> Vec<FoundStart> {
        if found.is_empty() {
            return Vec::new();
        } else if !self.has_found_root && found.contains_key(&self.root) {
            self.has_found_root = true;
            tops.insert(0, self.root);
        }
        let tops = tops.into_iter().map(|pid| (pid, found[&pid].started.0));
        let known = self.followed.iter().map(|(&pid, followed)| (pid, followed.started().0));
        let relative = |(&pid, stat): (&Pid, &Stat)| Relative {
            pid,
            parent: Some(stat.parent),
            started: stat.started.0,
        };
        let mut relatives: Vec<Relative> = found.iter().map(relative).collect();
        relatives.sort_by_key(|relative| (relative.started, relative.pid));
        let family =
            family::with_descendants(known.chain(tops), relatives.into_iter(), &self.others);
        let new = family.into_iter().filter(|pid| !self.followed.contains_key(pid));
        let start = |pid: Pid| {
            let within_gap = |uptime: Nanos| (uptime - self.zero).clamp(self.last_scan, now);
            let Stat { parent, started, .. } = found[&pid];
            let latest = within_gap(started + procfs::clock_tick());
            FoundStart { pid, parent, earliest: within_gap(started), latest }
        };
        new.map(start).collect()
    }

    fn follow(&mut self, pid: Pid, stat: Stat, time: Nanos) -> TreeChange {
        let watch = (self.followed.len() < MOST_WATCHES).then(|| ExitWatch::open(pid)).flatten();
        let is_late = stat.started + LONGEST_GAP < self.zero + time;
        let quality = if is_late { Quality::AtLeast } else { Quality::Exact };
        let (followed, kind) = ScannedProcess::new(pid, stat, watch);
        self.followed.insert(pid, followed);
        TreeChange { pid, time, quality, kind }
    }

    /// Reads the CPU time and memory of those that are new, or of all, and notices an `exec`.
    fn read_members(&mut self, members: &mut Members, now: Nanos, reads_all: bool) {
        for (&pid, member) in &mut members.living {
            let mut followed = self.followed.get_mut(&pid);
            let is_unsettled = followed.as_ref().is_some_and(|it| it.is_unsettled());
            if !reads_all && !is_unsettled && member.reading.cpu.is_some() {
                continue;
            }
            // Nothing has changed in a process that has not run since its memory was read.
            let checked = followed.as_ref().map_or(member.reading.cpu, |it| it.cpu_when_checked);
            let before = member.reading.rss_peak.and(checked);
            let Some(cpu) = os::cpu_time(pid).map(Nanos::from).filter(|&cpu| Some(cpu) > before)
            else {
                continue;
            };
            member.reading.cpu = Some(cpu);
            if let Some(followed) = &mut followed {
                followed.cpu_when_checked = Some(cpu);
            }
            self.misses.note_activity(now);
            // The memory of a fork that is about to call `exec` is all its parent's.
            let is_borrowing =
                followed.as_ref().is_some_and(|it| it.is_about_to_exec(self.zero + now));
            let name = if is_borrowing { None } else { procfs::read_rss(pid, &mut member.reading) };
            if let Some(program) = followed.and_then(|it| it.read_new_program(name.as_deref())) {
                // The memory that a fork has shown so far is its parent's.
                member.reading.rss_peak.take_if(|_| is_unsettled);
                procfs::read_rss(pid, &mut member.reading);
                let kind = ChangeKind::Replaced(program);
                members.changes.push(TreeChange { pid, time: now, quality: Quality::Exact, kind });
            }
            self.out_of_memory.note_rss(pid, member.reading.rss);
        }
    }
}
