//! Saves a run as it goes on: to a file, to a pipe, or in memory until the user asks.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use anyhow::{Context, Result};
use phasetop_analysis::encode::{Encoder, can_snapshot};
use phasetop_analysis::event::Event;
use phasetop_analysis::model::{Model, Status};
use phasetop_ledger::Message;
use phasetop_ledger::message::RunFact;
use phasetop_protocol::frame;
use phasetop_protocol::frame::Packer;
use phasetop_protocol::recording::RecordingFile;

/// Standard output may be redirected to a file, whose readers tell by the lock that it still grows.
fn lock_standard_output() {
    #[cfg(unix)]
    if let Ok(descriptor) = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned() {
        // The lock belongs to the open file, so it outlasts this copy of the descriptor.
        let file = std::fs::File::from(descriptor);
        if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            let _ = file.try_lock();
        }
    }
}

enum Target {
    File(RecordingFile),
    StandardOutput(Packer),
}

/// Writes a recording. After a failure it writes no more, and the run goes on without it.
pub struct Recorder {
    name: String,
    encoder: Encoder,
    target: io::Result<Target>,
}

impl Recorder {
    /// `-` is standard output.
    pub fn create(path: &Path, cap_mib: u32) -> Result<Self> {
        let name = path.display().to_string();
        let file = || {
            RecordingFile::create(path, cap_mib).with_context(|| format!("cannot record to {name}"))
        };
        let target = if name == "-" {
            lock_standard_output();
            Target::StandardOutput(Packer::default())
        } else {
            Target::File(file()?)
        };
        Ok(Self { name, encoder: Encoder::default(), target: Ok(target) })
    }

    /// Call it once, with the model that has had no event yet.
    pub fn begin(&mut self, model: &Model) {
        self.write(&self.encoder.start(model));
    }

    /// Says which machine this is, for a reader that shows the recording beside others.
    pub fn name_host(&mut self) {
        if let Ok(host) = sysinfo::System::host_name() {
            let mut bytes = Vec::new();
            frame::encode(&Message::Host(host), &mut bytes);
            self.write(&bytes);
        }
    }

    pub fn record(&mut self, event: &Event) {
        let mut bytes = Vec::new();
        self.encoder.event(event, &mut bytes);
        self.write(&bytes);
    }

    /// `model` must have had exactly the events that were recorded.
    pub fn keep_within_cap(&mut self, model: &Model) {
        if let Ok(Target::File(file)) = &mut self.target
            && file.wants_mark()
            && can_snapshot(model)
            && let Err(error) = file.mark(self.encoder.start(model))
        {
            self.target = Err(error);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        let written = match &mut self.target {
            Ok(Target::File(file)) => file.append(bytes),
            Ok(Target::StandardOutput(packer)) => {
                io::stdout().write_all(&packer.pack(bytes)).and_then(|()| io::stdout().flush())
            }
            Err(_) => Ok(()),
        };
        if let Err(error) = written {
            self.target = Err(error);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.target.is_err()
    }

    pub fn finish(self) -> Result<()> {
        self.target.map(drop).with_context(|| format!("the recording {} is incomplete", self.name))
    }
}

/// The run so far, in memory, for the viewer to save when asked: all totals, and the latest detail.
pub struct Tape {
    encoder: Encoder,
    bytes: Vec<u8>,
    /// Where the latest segment begins in `bytes`, and a snapshot that can replace all before that.
    mark: (usize, Vec<u8>),
    /// What the latest reader has yet to read, for as long as it is there.
    unread: Weak<RefCell<VecDeque<u8>>>,
}

/// Reads a tape from its start, and on as it grows. It gives no bytes when it has caught up.
pub struct TapeReader(Rc<RefCell<VecDeque<u8>>>);

impl Read for TapeReader {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(bytes)
    }
}

impl Tape {
    /// The tape holds the frames of the latest one or two segments of this size, after a snapshot.
    const SEGMENT_BYTES: usize = 8 << 20;

    pub fn new(model: &Model) -> Self {
        let bytes = Encoder::default().start(model);
        Self {
            encoder: Encoder::default(),
            mark: (bytes.len(), bytes.clone()),
            bytes,
            unread: Weak::new(),
        }
    }

    /// An earlier reader gets nothing more.
    pub fn reader(&mut self) -> TapeReader {
        let unread = Rc::new(RefCell::new(self.bytes.clone().into()));
        self.unread = Rc::downgrade(&unread);
        TapeReader(unread)
    }

    /// Call it before the model has the event.
    pub fn record(&mut self, event: &Event, model: &Model) {
        if self.bytes.len() - self.mark.0 >= Self::SEGMENT_BYTES && can_snapshot(model) {
            let (offset, start) = std::mem::take(&mut self.mark);
            self.bytes.splice(..offset, start);
            self.mark = (self.bytes.len(), self.encoder.start(model));
        }
        let length = self.bytes.len();
        self.encoder.event(event, &mut self.bytes);
        if let Some(unread) = self.unread.upgrade() {
            unread.borrow_mut().extend(&self.bytes[length..]);
        }
    }

    /// Saves to a new file in the current folder, and gives its name.
    pub fn save(&self, model: &Model) -> io::Result<PathBuf> {
        let mut names = (1_u32..).map(|number| PathBuf::from(format!("phasetop-{number}.ptop")));
        let path = names.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
        let mut end = Vec::new();
        if model.status() == Status::Running {
            let note = "the recording was saved while the program still ran".into();
            frame::encode(&Message::Run(RunFact::Warning(note)), &mut end);
        }
        let (mut file, mut packer) = (std::fs::File::create_new(&path)?, Packer::default());
        for bytes in [&self.bytes, &end] {
            file.write_all(&packer.pack(bytes))?;
        }
        Ok(path)
    }
}
