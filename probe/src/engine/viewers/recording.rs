//! The probe's own recording. A thread of its own writes it, so a slow disk holds up nobody.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};

use phasetop_protocol::Pid;
use phasetop_protocol::recording::{DEFAULT_CAP_MIB, RecordingFile, with_suffix};

use crate::engine::outbox::{Outbox, Standing};
use crate::engine::{local, sys};

/// More than this waits in the outbox, which has a cap.
const QUEUED_BYTES: usize = 1 << 20;
/// With more than this waiting, compressing it would put the end of the file too far behind.
const HURRY_BYTES: usize = 64 << 10;

enum Job {
    Append(Vec<u8>),
    /// See [`RecordingFile::mark`].
    Mark(Vec<u8>),
}

#[derive(Default)]
struct Shared {
    /// Handed to the writer, and not yet in the file.
    queued_bytes: AtomicUsize,
    wants_mark: AtomicBool,
    failure: OnceLock<String>,
}

struct Queue {
    jobs: Sender<Job>,
    shared: Arc<Shared>,
}

impl Write for Queue {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = QUEUED_BYTES.saturating_sub(self.shared.queued_bytes.load(SeqCst));
        let bytes = &bytes[..bytes.len().min(room)];
        if !bytes.is_empty() {
            self.shared.queued_bytes.fetch_add(bytes.len(), SeqCst);
            self.jobs.send(Job::Append(bytes.into())).map_err(|_| ErrorKind::BrokenPipe)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Recording {
    pub outbox: Outbox,
    queue: Queue,
}

impl Recording {
    pub fn start(pattern: &Path, pid: Pid, outbox: Outbox) -> Self {
        let path = pattern.to_str().map_or_else(
            || pattern.into(),
            |text| PathBuf::from(text.replace("%p", &pid.to_string())),
        );
        // The host may change its directory before the file is opened.
        let path = std::path::absolute(&path).unwrap_or(path);
        let cap = std::env::var("PHASETOP_RECORD_MAX_MIB").ok().and_then(|cap| cap.parse().ok());
        let cap = cap.filter(|&cap| cap > 0).unwrap_or(DEFAULT_CAP_MIB);
        let ((jobs, queued), shared) = (mpsc::channel(), Arc::new(Shared::default()));
        let writer = Arc::clone(&shared);
        let spawned = sys::spawn_without_signals(move || {
            local::inside(|| {
                if let Err(error) = write(&path, pid, cap, &queued, &writer) {
                    writer
                        .failure
                        .get_or_init(|| format!("cannot record to {}: {error}", path.display()));
                }
            });
        });
        if let Err(error) = spawned {
            shared.failure.get_or_init(|| format!("cannot start the recording's thread: {error}"));
        }
        Self { outbox, queue: Queue { jobs, shared } }
    }

    pub fn failure(&self) -> Option<String> {
        self.queue.shared.failure.get().cloned()
    }

    /// Hands the writer what it has room for, and says whether it takes bytes and more are waiting.
    pub fn write(&mut self) -> bool {
        let has_written = self.outbox.write_to(&mut self.queue).unwrap_or(false);
        if self.queue.shared.failure.get().is_some() {
            let _ = self.outbox.write_to(&mut io::sink());
        }
        has_written && !self.outbox.is_empty()
    }

    /// Whether there is nothing more to wait for.
    pub fn is_written(&self) -> bool {
        self.queue.shared.queued_bytes.load(SeqCst) == 0
            || self.queue.shared.failure.get().is_some()
    }

    /// `start` must stand for everything that has been put in the outbox.
    pub fn mark_if_due(&mut self, start: impl FnOnce() -> Vec<u8>) {
        self.write();
        let is_up_to_date = self.outbox.is_empty() && self.outbox.standing() == Standing::Live;
        if is_up_to_date && self.queue.shared.wants_mark.swap(false, SeqCst) {
            // If the writer has gone, it has said why.
            let _ = self.queue.jobs.send(Job::Mark(start()));
        }
    }
}

fn write(
    path: &Path,
    pid: Pid,
    cap_mib: u32,
    jobs: &Receiver<Job>,
    shared: &Shared,
) -> io::Result<()> {
    let file = match RecordingFile::create(path, cap_mib) {
        Err(error) if error.kind() == ErrorKind::ResourceBusy => {
            RecordingFile::create(&with_suffix(path, &format!(".{pid}")), cap_mib)?
        }
        created => created?,
    };
    let (mut file, mut has_asked) = (sys::NotInherited::new(file), false);
    for job in jobs {
        match job {
            Job::Append(bytes) => {
                file.hurry(shared.queued_bytes.load(SeqCst) > HURRY_BYTES);
                file.append(&bytes)?;
                shared.queued_bytes.fetch_sub(bytes.len(), SeqCst);
            }
            Job::Mark(start) => {
                file.reopen(|file| file.mark(start))?;
                has_asked = false;
            }
        }
        if file.wants_mark() && !std::mem::replace(&mut has_asked, true) {
            shared.wants_mark.store(true, SeqCst);
        }
    }
    Ok(())
}
