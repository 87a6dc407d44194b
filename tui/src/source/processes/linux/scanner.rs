//! Keeps the members of a tree up to date, without touching them.
//!
//! It looks at regular times, whenever a member ends, and once more just after that, since that is
//! when a build tool starts its next job. A process that lives between two looks is missed.

use std::time::Duration;

use foldhash::HashMap;
use phasetop_ledger::{Nanos, Pid, Quality};

use super::discovery::Discovery;
use super::exit_watch::{self, ExitWatch};
use super::procfs::{self, Stat};
use super::sequence::{self, End, Start};
use super::trace::Trace;
use crate::source::processes::clock::Clock;
use crate::source::processes::family::{self, Relative};
use crate::source::processes::members::{Change, ChangeKind, Members, Program};

/// From one regular look to the next.
const PERIOD: Nanos = Nanos::from_millis(25);
/// How long after an end the extra look comes.
const FOLLOW_UP: Nanos = Nanos::from_millis(3);
/// Extra looks are earned at this interval, and can be saved up for this long. That bounds the cost
/// of a script which starts a thousand processes in a second.
const FOLLOW_UP_INTERVAL: Nanos = Nanos::from_millis(50);
const FOLLOW_UP_SAVINGS: Nanos = Nanos::from_secs(1);
/// After a longer gap between looks, an end may have been noticed much too late.
const LONGEST_GAP: Nanos = Nanos::from_millis(250);
/// Members past this many have no descriptor of their own, and are polled instead.
const MOST_WATCHES: usize = 200;

struct Followed {
    /// As it was when the program was last read. Its start tells it from a later process with its id.
    stat: Stat,
    watch: Option<ExitWatch>,
    /// `None` if it could not be read yet.
    words: Option<Vec<String>>,
}

pub struct Scanner {
    /// Until the first look.
    root: Option<Pid>,
    others: Vec<Pid>,
    clock: Clock,
    /// The clock's moment 0, since the system started.
    zero: Nanos,
    /// If there is one, it tells of every change, and nothing is searched for.
    trace: Option<Trace>,
    discovery: Discovery,
    followed: HashMap<Pid, Followed>,
    last_look: Nanos,
    next_regular_look: Nanos,
    follow_up: Option<Nanos>,
    /// The moment up to which the allowance of extra looks is spent.
    follow_ups_spent: Nanos,
}

impl Scanner {
    /// `others` are left out, with all that is under them.
    pub fn new(root: Pid, others: Vec<Pid>, clock: Clock, trace: Option<Trace>) -> Self {
        let uptime = nix::time::ClockId::CLOCK_BOOTTIME.now().map(Duration::from);
        Self {
            root: Some(root),
            others,
            clock,
            zero: Nanos::from(uptime.unwrap_or_default()) - clock.now(),
            trace,
            discovery: Discovery::new(),
            followed: HashMap::default(),
            last_look: Nanos::ZERO,
            next_regular_look: Nanos::ZERO,
            follow_up: None,
            follow_ups_spent: Nanos::ZERO,
        }
    }

    /// Sleeps until a look is due, which it is at once when a member ends.
    pub fn wait(&mut self) {
        let due = self.follow_up.unwrap_or(Nanos::MAX).min(self.next_regular_look);
        let patience = Duration::from_nanos((due - self.clock.now()).0);
        match &self.trace {
            Some(trace) => trace.wait_for_end(patience),
            None => _ = exit_watch::ended_among(self.watches(), patience),
        }
    }

    fn watches(&self) -> impl Iterator<Item = (Pid, &ExitWatch)> {
        self.followed.iter().filter_map(|(&pid, followed)| Some((pid, followed.watch.as_ref()?)))
    }

    /// Gives the moment up to which the members' changes are now known.
    pub fn look(&mut self, members: &mut Members) -> Nanos {
        let now = self.clock.now();
        let is_regular = now >= self.next_regular_look;
        if is_regular {
            // More often at first, for the sake of short commands.
            self.next_regular_look = now + now.clamp(FOLLOW_UP, PERIOD);
        }
        match &self.trace {
            Some(trace) => trace.take_changes(members),
            None => self.search(members, now, is_regular),
        }
        self.read_members(members, now, is_regular);
        self.last_look = now;
        now
    }

    /// Adds what only a sample needs. Says whether new members have been searched for.
    pub fn measure(&mut self, members: &mut Members, _time: Nanos) -> bool {
        for (&pid, member) in &mut members.living {
            if let Some(stat) = procfs::stat(pid) {
                (member.parent, member.reaped_cpu) = (Some(stat.parent), stat.reaped_cpu);
                member.reading.cpu = procfs::cpu(pid).max(member.reading.cpu);
            }
        }
        true
    }

    fn search(&mut self, members: &mut Members, now: Nanos, is_regular: bool) {
        // Starts go first, so that the end which made room for one is always found with it.
        let mut found: HashMap<Pid, Stat> = self.discovery.take_new().into_iter().collect();
        let ended = self.ended(is_regular);
        let end = |&pid: &Pid| End { pid, parent: members.living[&pid].parent, time: now };
        let mut ends: Vec<End> = ended.iter().map(end).collect();
        let endings: Vec<ChangeKind> = ended.iter().map(|&pid| self.ending(pid, members)).collect();
        let starts = self.starts_among(&found, now);
        let start_times = sequence::arrange(&starts, &mut ends);

        let quality =
            if now - self.last_look > LONGEST_GAP { Quality::AtMost } else { Quality::Exact };
        let mut changes: Vec<Change> = (ends.iter().zip(endings))
            .map(|(end, kind)| Change { pid: end.pid, time: end.time, quality, kind })
            .collect();
        for (start, time) in starts.iter().zip(start_times) {
            let Some(stat) = found.remove(&start.pid) else { continue };
            // If it has the id of a process that has just ended, that end must come first.
            let reused = ends.iter().find(|end| end.pid == start.pid);
            changes.push(self.follow(
                start.pid,
                stat,
                reused.map_or(time, |end| end.time.max(time)),
            ));
        }
        changes.sort_by_key(|change| change.time);
        for change in changes {
            members.apply(change);
        }
        self.plan_follow_up(now, !ends.is_empty());
    }

    fn ended(&self, is_regular: bool) -> Vec<Pid> {
        let mut ended = exit_watch::ended_among(self.watches(), Duration::ZERO);
        for (&pid, followed) in
            self.followed.iter().filter(|(_, it)| is_regular && it.watch.is_none())
        {
            let is_alive = |stat: Stat| stat.started == followed.stat.started && !stat.is_zombie;
            ended.extend((!procfs::stat(pid).is_some_and(is_alive)).then_some(pid));
        }
        ended
    }

    /// Stops following a process. Until its parent has waited for it, it still has its CPU time.
    fn ending(&mut self, pid: Pid, members: &Members) -> ChangeKind {
        let (followed, mut reading) = (self.followed.remove(&pid), members.living[&pid].reading);
        let cpu = procfs::cpu(pid);
        let is_same =
            |stat: &Stat| followed.as_ref().is_some_and(|it| it.stat.started == stat.started);
        let zombie = cpu.and_then(|_| procfs::stat(pid)).filter(is_same);
        reading.cpu = reading.cpu.max(cpu.filter(|_| zombie.is_some()));
        let exit = zombie.and_then(|stat| stat.exit).or_else(|| followed?.watch?.exit());
        ChangeKind::Ended { exit, reading }
    }

    /// The new members among `found`, each parent before its children.
    fn starts_among(&mut self, found: &HashMap<Pid, Stat>, now: Nanos) -> Vec<Start> {
        if found.is_empty() {
            return Vec::new();
        }
        let root = self.root.take().and_then(|root| Some((root, found.get(&root)?.started.0)));
        let known = self.followed.iter().map(|(&pid, followed)| (pid, followed.stat.started.0));
        let relative = |(&pid, stat): (&Pid, &Stat)| Relative {
            pid,
            parent: Some(stat.parent),
            started: stat.started.0,
        };
        let mut relatives: Vec<Relative> = found.iter().map(relative).collect();
        relatives.sort_by_key(|relative| (relative.started, relative.pid));
        let family =
            family::with_descendants(known.chain(root), relatives.into_iter(), &self.others);
        let new = family.into_iter().filter(|pid| !self.followed.contains_key(pid));
        let start = |pid: Pid| {
            let within_gap = |uptime: Nanos| (uptime - self.zero).clamp(self.last_look, now);
            let Stat { parent, started, .. } = found[&pid];
            let latest = within_gap(started + procfs::clock_tick());
            Start { pid, parent, earliest: within_gap(started), latest }
        };
        new.map(start).collect()
    }

    fn follow(&mut self, pid: Pid, stat: Stat, time: Nanos) -> Change {
        let watch = (self.followed.len() < MOST_WATCHES).then(|| ExitWatch::open(pid)).flatten();
        let program = procfs::program(pid, stat.is_fork);
        let words = program.as_ref().map(|program| program.words.clone());
        // It counts as a fork until its command line can be read, so that it is not named too soon.
        let unread = || Program { words: vec![stat.name.clone()], folder: None, is_fork: true };
        let (parent, program) = (Some(stat.parent), program.unwrap_or_else(unread));
        let kind =
            ChangeKind::Started { parent, parent_folder: procfs::folder(stat.parent), program };
        let was_running = stat.started + procfs::clock_tick() < self.zero;
        let quality = if was_running { Quality::AtLeast } else { Quality::Exact };
        self.followed.insert(pid, Followed { stat, watch, words });
        Change { pid, time, quality, kind }
    }

    fn plan_follow_up(&mut self, now: Nanos, has_ends: bool) {
        self.follow_up.take_if(|due| *due <= now);
        let is_unread = |it: &Followed| {
            let is_new = it.stat.started - self.zero + PERIOD > now;
            is_new && (it.words.is_none() || it.stat.is_fork)
        };
        let is_wanted =
            self.follow_up.is_none() && (has_ends || self.followed.values().any(is_unread));
        // The allowance is full at the start, and `follow_ups_spent` runs that far ahead of the clock.
        let spent = self.follow_ups_spent.max(now) + FOLLOW_UP_INTERVAL;
        if is_wanted && spent <= now + FOLLOW_UP_SAVINGS {
            (self.follow_up, self.follow_ups_spent) = (Some(now + FOLLOW_UP), spent);
        }
    }

    /// Reads the CPU time and memory of those that are new, or of all, and notices an `exec`.
    fn read_members(&mut self, members: &mut Members, now: Nanos, reads_all: bool) {
        for (&pid, member) in &mut members.living {
            let followed = self.followed.get_mut(&pid);
            let may_change =
                followed.as_ref().is_some_and(|it| it.words.is_none() || it.stat.is_fork);
            if !reads_all && !may_change && member.reading.cpu.is_some() {
                continue;
            }
            // Nothing has changed in a process that has not run.
            let Some(cpu) = procfs::cpu(pid).filter(|&cpu| Some(cpu) > member.reading.cpu) else {
                continue;
            };
            member.reading.cpu = Some(cpu);
            let name = procfs::read_memory(pid, &mut member.reading);
            let has_new_name =
                |it: &&mut Followed| name.as_ref().is_some_and(|name| *name != it.stat.name);
            if let Some(followed) = followed.filter(|it| may_change || has_new_name(it))
                && let Some(program) = followed.read_new_program(pid)
            {
                // The marks so far are those of the program that it has replaced.
                member.reading.rss_peak.take_if(|_| may_change);
                procfs::read_memory(pid, &mut member.reading);
                let kind = ChangeKind::Replaced(program);
                members.changes.push(Change { pid, time: now, quality: Quality::Exact, kind });
            }
        }
    }
}

impl Followed {
    fn read_new_program(&mut self, pid: Pid) -> Option<Program> {
        let stat = procfs::stat(pid).filter(|stat| stat.started == self.stat.started)?;
        let program = procfs::program(pid, stat.is_fork)?;
        let is_new =
            stat.is_fork != self.stat.is_fork || self.words.as_ref() != Some(&program.words);
        (self.stat, self.words) = (stat, Some(program.words.clone()));
        is_new.then_some(program)
    }
}
