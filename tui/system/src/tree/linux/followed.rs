//! One process that is followed by scanning: what it runs, and whether it has ended.

use phasetop_ledger::{Nanos, Pid};

use super::exit_watch::ExitWatch;
use crate::os;
use crate::process_info::{ProcessReading, Program};
use crate::procfs::{self, Stat};
use crate::tree::members::ChangeKind;

/// A fork that is to call `exec` mostly has by this time after the clock tick in which it started.
const EXEC_TIME: Nanos = Nanos::from_millis(30);

pub struct ScannedProcess {
    pid: Pid,
    /// As it was when the program was last read.
    stat: Stat,
    /// Without one, the process has to be polled.
    pub watch: Option<ExitWatch>,
    /// `None` if they could not be read yet.
    words: Option<Vec<String>>,
    /// Its CPU time when it was last checked for an `exec`. A sample may have read a later one since.
    pub cpu_when_checked: Option<Nanos>,
}

impl ScannedProcess {
    /// Also gives the change that reports its start.
    pub fn new(pid: Pid, stat: Stat, watch: Option<ExitWatch>) -> (Self, ChangeKind) {
        let program = procfs::program(pid, stat.is_fork);
        let words = program.as_ref().map(|program| program.words.clone());
        let unread = || Program::unread(&stat.name);
        let (parent, program) = (Some(stat.parent), program.unwrap_or_else(unread));
        let parent_folder = procfs::folder(stat.parent);
        (
            Self { pid, stat, watch, words, cpu_when_checked: None },
            ChangeKind::Started { parent, parent_folder, program },
        )
    }

    /// Since the system started. It tells this process from a later one with its id.
    pub fn started(&self) -> Nanos {
        self.stat.started
    }

    /// Whether it has been seen only before or during an `exec`.
    pub fn is_unsettled(&self) -> bool {
        self.words.is_none() || self.stat.is_fork
    }

    /// Whether it is a fork so young that it most likely will. `uptime` is the present moment.
    pub fn is_about_to_exec(&self, uptime: Nanos) -> bool {
        self.is_unsettled() && uptime - self.started() < EXEC_TIME
    }

    fn read_stat(&self) -> Option<Stat> {
        procfs::stat(self.pid).filter(|stat| stat.started == self.stat.started)
    }

    pub fn poll_for_end(&self) -> bool {
        let has_ended = |stat: Stat| stat.is_zombie || stat.started != self.stat.started;
        procfs::try_stat(self.pid).is_ok_and(|stat| stat.is_none_or(has_ended))
    }

    /// As [`Self::read_new_program`], where its short name has not been read.
    pub fn check_program(&mut self) -> Option<Program> {
        self.read_new_program(Some(&self.read_stat()?.name))
    }

    /// What it runs now, if that has changed. `name` is the short name that it has now.
    pub fn read_new_program(&mut self, name: Option<&str>) -> Option<Program> {
        (self.is_unsettled() || name.is_some_and(|name| name != self.stat.name)).then_some(())?;
        let stat = self.read_stat()?;
        let program = procfs::program(self.pid, stat.is_fork)?;
        let is_new =
            stat.is_fork != self.stat.is_fork || self.words.as_ref() != Some(&program.words);
        (self.stat, self.words) = (stat, Some(program.words.clone()));
        is_new.then_some(program)
    }

    /// The change that reports its end. Until its parent has waited for it, it still has its CPU
    /// time, which is then added to its latest `reading`.
    pub fn into_ending(self, mut reading: ProcessReading) -> ChangeKind {
        let cpu = os::cpu_time(self.pid).map(Nanos::from);
        let zombie = cpu.and_then(|_| self.read_stat());
        reading.cpu = reading.cpu.max(cpu.filter(|_| zombie.is_some()));
        let exit = zombie.and_then(|stat| stat.exit).or_else(|| self.watch?.exit());
        ChangeKind::Ended { exit, reading, is_out_of_memory: false }
    }
}
