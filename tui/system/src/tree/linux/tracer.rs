//! The thread that traces a command and all under it, and reports each fork, exec and exit.
//!
//! It never waits for anything but its tracees, since they cannot go on without it. When it ends,
//! the kernel lets go of whatever the command has left running.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::mpsc::Sender;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Nanos, Pid, Quality};

use crate::os;
use crate::process_info::{ProcessReading, Program, Usage};
use crate::procfs::{self, Task};
use crate::ptrace::{self, Restarts, Stop, StopQueue, StopRequest, TraceeEvent};
use crate::tree::clock::Clock;
use crate::tree::members::{ChangeKind, TreeChange};

pub struct TreeTracer {
    root: Pid,
    clock: Clock,
    changes: Sender<TreeChange>,
    statuses: Sender<(ExitStatus, Usage)>,
    /// What was read of each process as it began to exit, when it still had its memory.
    processes: HashMap<Pid, ProcessReading>,
    /// The tracees that are not the first thread of a process.
    threads: HashSet<ThreadId>,
    /// The threads that have been interrupted for the sampler of stacks.
    interrupted: HashMap<ThreadId, StopRequest>,
    restarts: Restarts,
}

impl TreeTracer {
    /// `statuses` gets what `wait` would report about the command, which only its tracer may wait
    /// for.
    pub fn new(
        root: Pid,
        clock: Clock,
        changes: Sender<TreeChange>,
        statuses: Sender<(ExitStatus, Usage)>,
    ) -> Self {
        let (processes, threads, interrupted, restarts) = Default::default();
        Self { root, clock, changes, statuses, processes, threads, interrupted, restarts }
    }

    /// Serves the tracees until the command has ended.
    pub fn run(mut self, stops: &StopQueue) {
        loop {
            for request in stops.take(self.restarts.interrupt_overdue()) {
                let thread = request.task.thread;
                if ptrace::interrupt(thread).is_ok() {
                    self.interrupted.insert(thread, request);
                }
            }
            match ptrace::next_event() {
                Ok(Some((thread, TraceeEvent::Stopped(stop)))) => self.serve(thread, stop),
                Ok(Some((thread, TraceeEvent::Ended))) => {
                    self.reap(thread);
                    if thread.0 == self.root.0 {
                        return;
                    }
                }
                Err(error) if error.kind() != ErrorKind::Interrupted => return,
                _ => {}
            }
        }
    }

    pub fn serve(&mut self, thread: ThreadId, stop: Stop) {
        // A process has the id of its first thread.
        let pid = Pid(thread.0);
        if !self.processes.contains_key(&pid) && !self.threads.contains(&thread) {
            self.note_new_tracee(pid);
        }
        match stop {
            Stop::CalledExec => self.note_exec(pid),
            Stop::Exiting => self.note_exit(thread),
            _ => {}
        }
        let until = self.restarts.note_stop(thread, stop);
        if let Some(request) = self.interrupted.remove(&thread) {
            request.fulfil();
        }
        ptrace::resume(thread, stop, until);
        if let Some(status) = ptrace::job_control_status(stop).filter(|_| pid == self.root) {
            let _ = self.statuses.send((status, Usage::default()));
        }
    }

    fn note_exec(&mut self, process: Pid) {
        // No end is reported for the id that the thread has given up.
        if let Some(former_id) = ptrace::acknowledge_exec(process).filter(|id| id.0 != process.0) {
            self.forget_thread(former_id);
        }
        if let Some(program) = procfs::program(process, false) {
            self.report(process, ChangeKind::Replaced(program));
        }
    }

    /// Any thread may be the last of its process, after which there is no memory to read.
    fn note_exit(&mut self, thread: ThreadId) {
        let as_first = Some(Pid(thread.0)).filter(|pid| self.processes.contains_key(pid));
        let process = as_first.or_else(|| Some(Task::of(thread)?.process));
        if let Some(reading) = process.and_then(|process| self.processes.get_mut(&process)) {
            procfs::read_rss_through(thread, reading);
        }
    }

    fn forget_thread(&mut self, thread: ThreadId) {
        self.threads.remove(&thread);
        self.interrupted.remove(&thread);
        self.restarts.forget(thread);
    }

    /// A tracee's first stop comes before it has run any code of its own.
    fn note_new_tracee(&mut self, pid: Pid) {
        let Some(stat) = procfs::stat(pid) else { return };
        if stat.is_thread {
            self.threads.insert(ThreadId(pid.0));
            return;
        }
        self.processes.insert(pid, ProcessReading::default());
        // Reading a fork's command line would cost as much again, and it is that of its parent.
        let program = Program::unread(&stat.name);
        let (parent, parent_folder) = (Some(stat.parent), procfs::folder(pid));
        self.report(pid, ChangeKind::Started { parent, parent_folder, program });
    }

    fn reap(&mut self, thread: ThreadId) {
        self.forget_thread(thread);
        let pid = Pid(thread.0);
        let mut reading = self.processes.remove(&pid);
        if let Some(reading) = &mut reading {
            reading.cpu = os::cpu_time(pid).map(Nanos::from);
            reading.cpu_wait = Task::main_thread_of(pid).run_counts().map(|it| it.waiting.into());
            if !self.threads.is_empty() {
                ptrace::prepare_for_sigchld(pid);
            }
        }
        // The time is taken first, because the parent may start its next job at once.
        let (time, outcome) = (self.clock.now(), ptrace::reap(thread));
        if let Some(reading) = reading {
            let status = outcome.map(|(status, _)| status.into_raw());
            let exit = status.and_then(procfs::exit_of);
            let kind = ChangeKind::Ended { exit, reading, is_out_of_memory: false };
            let _ = self.changes.send(TreeChange { pid, time, quality: Quality::Exact, kind });
        }
        if let Some(outcome) = outcome.filter(|_| pid == self.root) {
            let _ = self.statuses.send(outcome);
        }
    }

    fn report(&self, pid: Pid, kind: ChangeKind) {
        let _ = self.changes.send(TreeChange {
            pid,
            time: self.clock.now(),
            quality: Quality::Exact,
            kind,
        });
    }
}
