//! The probe's own recording. A thread of its own writes it, so a slow disk holds up nobody.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use phasetop_ledger::Pid;
use phasetop_ledger::message::Hello;
use phasetop_protocol::recording::{RecordingFile, with_suffix};

use super::local;
use super::locking::lock;
use super::outbox::{Outbox, Standing};
use super::sys::{self, Guarded, Thread};

/// More than this waits in the outbox, which has a cap.
const QUEUED_BYTES: usize = 1 << 20;
/// With more than this waiting, compressing it would put the end of the file too far behind.
const HURRY_BYTES: usize = 64 << 10;
/// How many other names are tried for a file that is in use or full.
const OTHER_NAMES: u32 = 100;

/// The file that the host has asked for.
pub struct Destination {
    path: PathBuf,
    pid: Pid,
    cap_mib: u32,
}

impl Destination {
    pub fn new(folder: &Path, pattern: &Path, pid: Pid, cap_mib: u32) -> Self {
        let path = pattern.to_str().map_or_else(
            || pattern.into(),
            |text| PathBuf::from(text.replace("%p", &pid.to_string())),
        );
        Self { path: folder.join(path), pid, cap_mib }
    }

    /// Opens `FILE`, or else `FILE.PID`, `FILE.PID.2` and so on. What this process recorded before
    /// an `exec` is kept. Also gives a warning, if that earlier recording is in another file.
    fn open(&self) -> io::Result<(RecordingFile, Option<String>)> {
        // An `exec` keeps both the id and the start of a process, and a reused id has a later start.
        let is_own = |hello: &Hello| {
            let is_since_start =
                hello.started.zip(sys::process_start()).map(|(run, own)| run >= own);
            hello.pid == Some(self.pid) && is_since_start == Some(true)
        };
        let (mut path, mut full) = (self.path.clone(), None);
        for attempt in 1..=OTHER_NAMES {
            match RecordingFile::create_or_continue(&path, self.cap_mib, is_own) {
                Err(error) if error.kind() == ErrorKind::ResourceBusy => {}
                Err(error) if error.kind() == ErrorKind::FileTooLarge => full = Some(path),
                opened => {
                    let note = |full: PathBuf| {
                        format!(
                            "an earlier program of this process is recorded in {}",
                            full.display()
                        )
                    };
                    return Ok((opened?, full.map(note)));
                }
            }
            let number = if attempt == 1 { String::new() } else { format!(".{attempt}") };
            path = with_suffix(&self.path, &format!(".{}{number}", self.pid));
        }
        Err(ErrorKind::ResourceBusy.into())
    }
}

enum Job {
    Append(Vec<u8>),
    /// See [`RecordingFile::mark`].
    Mark(Vec<u8>),
}

#[derive(Default)]
struct Jobs {
    waiting: VecDeque<Job>,
    /// Handed to the writer, and not yet in the file.
    queued_bytes: usize,
    is_writer_idle: bool,
    /// No more jobs will come.
    is_closed: bool,
    wants_mark: bool,
    has_failed: bool,
    warning: Option<String>,
}

impl Jobs {
    fn are_done(&self) -> bool {
        self.has_failed || (self.waiting.is_empty() && self.is_writer_idle)
    }
}

/// The standard library's channels will not do: they leave a thread key behind, whose destructor
/// would outlive a plugin's code.
#[derive(Default)]
struct Queue {
    jobs: Mutex<Jobs>,
    changed: Condvar,
}

impl Queue {
    fn change<T>(&self, change: impl FnOnce(&mut Jobs) -> T) -> T {
        let result = change(&mut lock(&self.jobs));
        self.changed.notify_all();
        result
    }

    /// For the writer: waits for a job, and gives it with the number of bytes that are queued.
    fn next(&self) -> Option<(Job, usize)> {
        self.change(|jobs| jobs.is_writer_idle = true);
        let is_empty = |jobs: &mut Jobs| jobs.waiting.is_empty() && !jobs.is_closed;
        let mut jobs: MutexGuard<'_, Jobs> = self
            .changed
            .wait_while(lock(&self.jobs), is_empty)
            .unwrap_or_else(PoisonError::into_inner);
        jobs.is_writer_idle = false;
        Some((jobs.waiting.pop_front()?, jobs.queued_bytes))
    }
}

impl Write for &Queue {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.change(|jobs| {
            if jobs.has_failed {
                return bytes.len();
            }
            let bytes = &bytes[..bytes.len().min(QUEUED_BYTES.saturating_sub(jobs.queued_bytes))];
            if !bytes.is_empty() {
                jobs.queued_bytes += bytes.len();
                jobs.waiting.push_back(Job::Append(bytes.into()));
            }
            bytes.len()
        }))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Recording {
    pub outbox: Outbox,
    queue: Arc<Queue>,
    writer: Option<Thread>,
}

impl Recording {
    pub fn start(destination: Destination, outbox: Outbox) -> Self {
        let queue = Arc::new(Queue::default());
        let fail = |queue: &Queue, why: String| {
            queue.change(|jobs| (jobs.has_failed, jobs.warning) = (true, Some(why)));
        };
        let writers_queue = Arc::clone(&queue);
        let writer = Thread::spawn(move || {
            local::become_probe_thread();
            if let Err(error) = write(&destination, &writers_queue) {
                let path = destination.path.display();
                fail(&writers_queue, format!("cannot record to {path}: {error}"));
            }
        });
        let writer = writer.inspect_err(|error| {
            fail(&queue, format!("cannot start the recording's thread: {error}"))
        });
        Self { outbox, queue, writer: writer.ok() }
    }

    /// What viewers should be told, if there is anything new, and whether the recording has stopped.
    pub fn news(&self) -> (Option<String>, bool) {
        let mut jobs = lock(&self.queue.jobs);
        (jobs.warning.take(), jobs.has_failed)
    }

    /// Hands the writer what it has room for, and says whether it takes bytes and more are waiting.
    pub fn write(&mut self) -> bool {
        self.outbox.write_to(&mut &*self.queue).unwrap_or(false) && !self.outbox.is_empty()
    }

    /// Says whether the writer has done all of its jobs, after waiting so long at most for that.
    pub fn is_written_within(&self, patience: Duration) -> bool {
        let jobs = lock(&self.queue.jobs);
        let waited = self.queue.changed.wait_timeout_while(jobs, patience, |jobs| !jobs.are_done());
        waited.unwrap_or_else(PoisonError::into_inner).0.are_done()
    }

    /// `start` must stand for everything that has been put in the outbox.
    pub fn mark_if_due(&mut self, start: impl FnOnce() -> Option<Vec<u8>>) {
        self.write();
        let is_up_to_date = self.outbox.is_empty() && self.outbox.standing() == Standing::Live;
        if is_up_to_date && std::mem::take(&mut lock(&self.queue.jobs).wants_mark) {
            let job = start().map(Job::Mark);
            self.queue.change(|jobs| jobs.waiting.extend(job));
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
        self.queue.change(|jobs| jobs.is_closed = true);
    }
}

/// The writer's thread.
fn write(destination: &Destination, queue: &Queue) -> io::Result<()> {
    let (file, warning) = destination.open()?;
    queue.change(|jobs| jobs.warning = warning);
    let (mut guarded, mut has_asked) = (Guarded::new(file), false);
    let closed = || io::Error::other("the program has closed the probe's descriptor");
    while let Some((job, queued_bytes)) = queue.next() {
        let written = match job {
            Job::Append(bytes) => {
                let file = guarded.get().ok_or_else(closed)?;
                file.hurry(queued_bytes > HURRY_BYTES);
                file.append(&bytes)?;
                bytes.len()
            }
            Job::Mark(start) => {
                guarded.reopen(|file| file.mark(start)).ok_or_else(closed)??;
                has_asked = false;
                0
            }
        };
        let is_due = guarded.get().is_some_and(|file| file.wants_mark());
        let mut jobs = lock(&queue.jobs);
        jobs.queued_bytes -= written;
        jobs.wants_mark |= is_due && !std::mem::replace(&mut has_asked, true);
    }
    Ok(())
}
