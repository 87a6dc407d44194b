//! Notices a process that was killed as the system does when memory runs out, and notes what ran.

use phasetop_ledger::build::{Exit, Kill};
use phasetop_ledger::limits::MESSAGE_ROWS;
use phasetop_ledger::{Bytes, Nanos, Pid};

use super::roster::Roster;
use crate::source::processes::out_of_memory_kills;

const SIGKILL: i32 = 9;
/// A kill this soon after another is its echo: a shell that passes the status on, for example.
const ECHO: Nanos = Nanos::from_secs(1);

pub struct KillWatch {
    system_count: Option<u64>,
    latest: Option<Nanos>,
}

impl KillWatch {
    pub fn new() -> Self {
        Self { system_count: out_of_memory_kills(), latest: None }
    }

    /// Call it while the process that has ended is still in the roster.
    pub fn check(
        &mut self,
        pid: Pid,
        time: Nanos,
        exit: Option<Exit>,
        roster: &Roster,
    ) -> Option<Kill> {
        let is_killed =
            [Exit::Signal(SIGKILL), Exit::Status(128 + SIGKILL)].map(Some).contains(&exit);
        if !is_killed && exit.is_some() {
            return None;
        }
        // Where the status cannot be known, the system's count is the only sign.
        let count = out_of_memory_kills();
        let is_out_of_memory = std::mem::replace(&mut self.system_count, count) < count;
        if !(is_killed || is_out_of_memory)
            || self.latest.is_some_and(|latest| time - latest < ECHO)
        {
            return None;
        }
        self.latest = Some(time);
        let mut running: Vec<(String, Bytes)> = roster
            .running_jobs()
            .map(|job| (job.name.clone(), job.rss.unwrap_or_default()))
            .collect();
        running.sort_by_key(|&(_, rss)| std::cmp::Reverse(rss));
        running.truncate(MESSAGE_ROWS);
        let process = &roster.process(pid)?.row;
        let job = process.job.and_then(|job| roster.job(job));
        let victim = job.map_or(&process.tool, |job| &job.name).clone();
        (!running.is_empty()).then_some(Kill { time, victim, is_out_of_memory, running })
    }
}
