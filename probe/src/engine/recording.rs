//! The probe's own recording. A thread of its own writes it, so a slow disk holds up nobody.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use phasetop_ledger::Pid;
use phasetop_protocol::recording::{Earlier, RecordingFile, RecordingProcess, sibling};

use super::local;
use super::locking::{lock, wait_while};
use super::outbox::{Frames, Outbox, OutboxState};
use super::sys::{self, Guarded, OwnThread};

/// Once the writer has this much to do, the rest waits in the outbox, which has a cap.
const QUEUED_BYTES: usize = 1 << 20;
/// With more than this waiting, compressing it would put the end of the file too far behind.
const HURRY_BYTES: usize = 64 << 10;
/// How many other names are tried for a file that is in use or full.
const OTHER_NAMES: u32 = 100;

/// The file that the host has asked for.
pub struct RecordingTarget {
    path: PathBuf,
    pid: Pid,
    cap_mib: u32,
}

impl RecordingTarget {
    pub fn new(folder: &Path, pattern: &Path, pid: Pid, cap_mib: u32) -> Self {
        let with_pid = pattern.to_str().map(|pattern| pattern.replace("%p", &pid.to_string()));
        let name = with_pid.as_ref().map_or(pattern, Path::new);
        Self { path: folder.join(name), pid, cap_mib }
    }

    /// What becomes of the recording that is found in the file.
    fn fate_of(&self, writer: &RecordingProcess) -> Earlier {
        let start = sys::process_start();
        let command_start = || Some(start? - sys::command_lead()?);
        // An `exec` keeps both the id and the start of a process, and a reused id has a later start.
        if writer.pid == Some(self.pid) && start.is_some_and(|start| writer.seen >= start) {
            Earlier::Continue
        } else if command_start().is_some_and(|command_start| writer.seen < command_start) {
            Earlier::Replace
        } else {
            Earlier::KeepBeside
        }
    }

    /// Opens `FILE`, or else `FILE.PID`, `FILE.PID.2` and so on. What this process recorded before
    /// an `exec` is kept. Warns if that earlier recording is in another file.
    fn open(&self, queue: &Queue) -> io::Result<RecordingFile> {
        for attempt in 0..OTHER_NAMES {
            let path = match attempt {
                0 => self.path.clone(),
                _ => sibling(&self.path, self.pid, attempt),
            };
            let opened = RecordingFile::create(&path, self.cap_mib, |writer| self.fate_of(writer));
            match opened.as_ref().map_err(io::Error::kind) {
                Err(ErrorKind::ResourceBusy) => {}
                Err(ErrorKind::FileTooLarge) => {
                    let path = path.display();
                    let note = "an earlier program of this process is recorded in";
                    queue.warn(format!("{note} {path}"), false);
                }
                _ => return opened,
            }
        }
        Err(ErrorKind::ResourceBusy.into())
    }
}

enum WriteTask {
    Append(Frames),
    /// See [`RecordingFile::mark`].
    Mark(Vec<u8>),
}

#[derive(Default)]
struct Tasks {
    waiting: VecDeque<WriteTask>,
    /// Handed to the writer, and not yet in the file.
    queued_bytes: usize,
    is_writer_idle: bool,
    /// No more tasks will come.
    is_closed: bool,
    wants_mark: bool,
    has_failed: bool,
    warning: Option<String>,
}

impl Tasks {
    fn are_done(&self) -> bool {
        self.has_failed || (self.waiting.is_empty() && self.is_writer_idle)
    }
}

/// The standard library's channels will not do: they leave a thread key behind, whose destructor
/// would outlive a plugin's code.
#[derive(Default)]
struct Queue {
    tasks: Mutex<Tasks>,
    changed: Condvar,
}

impl Queue {
    /// Locks the tasks, and wakes the threads that wait for a change to them.
    fn change(&self) -> MutexGuard<'_, Tasks> {
        let tasks = lock(&self.tasks);
        self.changed.notify_all();
        tasks
    }

    fn warn(&self, warning: String, has_failed: bool) {
        let mut tasks = self.change();
        (tasks.warning, tasks.has_failed) = (Some(warning), has_failed);
    }

    /// For the writer: waits for a task, and gives it with the number of bytes that are queued.
    fn next(&self) -> Option<(WriteTask, usize)> {
        self.change().is_writer_idle = true;
        let is_empty = |tasks: &mut Tasks| tasks.waiting.is_empty() && !tasks.is_closed;
        let mut tasks = wait_while(&self.changed, lock(&self.tasks), Duration::MAX, is_empty);
        tasks.is_writer_idle = false;
        Some((tasks.waiting.pop_front()?, tasks.queued_bytes))
    }
}

pub struct Recording {
    pub outbox: Outbox,
    queue: Arc<Queue>,
    writer: Option<OwnThread>,
}

impl Recording {
    pub fn start(destination: RecordingTarget, outbox: Outbox) -> Self {
        let queue = Arc::new(Queue::default());
        let writers_queue = Arc::clone(&queue);
        let writer = OwnThread::spawn(move || {
            local::become_probe_thread();
            if let Err(error) = write(&destination, &writers_queue) {
                let path = destination.path.display();
                writers_queue.warn(format!("cannot record to {path}: {error}"), true);
            }
        });
        let writer = writer.inspect_err(|error| {
            queue.warn(format!("cannot start the recording's thread: {error}"), true);
        });
        Self { outbox, queue, writer: writer.ok() }
    }

    /// The warning for viewers, if there is a new one, and whether the recording has stopped.
    pub fn news(&self) -> (Option<String>, bool) {
        let mut tasks = lock(&self.queue.tasks);
        (tasks.warning.take(), tasks.has_failed)
    }

    /// Hands the writer what it has room for, and says whether it takes bytes and more are waiting.
    pub fn write(&mut self) -> bool {
        if self.outbox.is_empty() {
            return false;
        }
        let (mut tasks, mut has_taken) = (self.queue.change(), false);
        while tasks.has_failed || tasks.queued_bytes < QUEUED_BYTES {
            let Some(frames) = self.outbox.pop() else { return false };
            has_taken = true;
            if !tasks.has_failed {
                tasks.queued_bytes += frames.len();
                tasks.waiting.push_back(WriteTask::Append(frames));
            }
        }
        has_taken && !self.outbox.is_empty()
    }

    /// Says whether the writer has done all of its tasks, after waiting so long at most for that.
    pub fn is_written_within(&self, patience: Duration) -> bool {
        let Queue { tasks, changed } = &*self.queue;
        wait_while(changed, lock(tasks), patience, |tasks| !tasks.are_done()).are_done()
    }

    /// `start` must stand for everything that has been put in the outbox.
    pub fn mark_if_due(&mut self, start: impl FnOnce() -> Option<Vec<u8>>) {
        self.write();
        let is_up_to_date = self.outbox.is_empty() && self.outbox.standing() == OutboxState::Live;
        if is_up_to_date && std::mem::take(&mut lock(&self.queue.tasks).wants_mark) {
            if let Some(start) = start() {
                self.queue.change().waiting.push_back(WriteTask::Mark(start));
            }
        }
    }

    /// Ends the writer's thread. Gives false if that is still busy, and is left to end by itself.
    pub fn close(mut self) -> bool {
        let (is_done, writer) = (self.is_written_within(Duration::ZERO), self.writer.take());
        drop(self);
        if let Some(writer) = writer.filter(|_| is_done) {
            writer.join();
        }
        is_done
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.queue.change().is_closed = true;
    }
}

/// The writer's thread.
fn write(destination: &RecordingTarget, queue: &Queue) -> io::Result<()> {
    let file = destination.open(queue)?;
    let (mut guarded, mut has_asked) = (Guarded::new(file), false);
    let closed = || io::Error::other("the program has closed the probe's descriptor");
    while let Some((task, queued_bytes)) = queue.next() {
        let written = match task {
            WriteTask::Append(bytes) => {
                let file = guarded.get().ok_or_else(closed)?;
                file.hurry(queued_bytes > HURRY_BYTES);
                file.append(&bytes)?;
                bytes.len()
            }
            WriteTask::Mark(start) => {
                guarded.reopen(|file| file.mark(start)).ok_or_else(closed)??;
                has_asked = false;
                0
            }
        };
        let is_due = guarded.get().is_some_and(|file| file.wants_mark());
        let mut tasks = lock(&queue.tasks);
        tasks.queued_bytes -= written;
        tasks.wants_mark |= is_due && !std::mem::replace(&mut has_asked, true);
    }
    Ok(())
}
