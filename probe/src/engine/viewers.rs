//! Those who get the stream: viewers, and the recording. Nothing here ever waits for one.

mod recording;

use std::cell::LazyCell;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use phasetop_protocol::Pid;
use phasetop_protocol::frame::{self, Decoder};
use phasetop_protocol::message::{Focus, Hello, Message};
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Listener, ListenerNonblockingMode, Stream};

use super::outbox::{Frames, Outbox, Standing};
use super::sys::{self, NotInherited};
use recording::Recording;

/// Each takes one of the host's file descriptors.
pub const MOST_VIEWERS: usize = 16;
/// Of one viewer's request.
const MOST_FOCUSED: usize = 64;
const MOST_REQUEST_BYTES: usize = 256 << 10;

struct Viewer {
    /// `None` while the viewer that started the program is yet to be reached.
    stream: Option<NotInherited<Stream>>,
    outbox: Outbox,
    requests: Decoder,
    focus: Focus,
    /// It started the program, or has sent a stream's header as every viewer does.
    is_known: bool,
}

impl Viewer {
    /// Reads its requests. `None` if it has left, or sends junk.
    fn listen(&mut self) -> Option<()> {
        let Some(stream) = &mut self.stream else { return Some(()) };
        let mut bytes = [0; 16 << 10];
        match stream.read(&mut bytes) {
            Ok(0) => return None,
            Ok(len) => self.requests.feed(&bytes[..len]),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(_) => return None,
        }
        while let Some(request) = self.requests.next_message().ok()? {
            if let Message::Focus(mut focus) = request {
                focus.verbose.truncate(MOST_FOCUSED);
                focus.keep.truncate(MOST_FOCUSED);
                self.focus = focus;
            }
        }
        self.is_known |= self.requests.offset() > 0;
        (self.requests.pending() <= MOST_REQUEST_BYTES).then_some(())
    }
}

pub struct Viewers {
    /// The header and the hello.
    greeting: Frames,
    listener: Option<(NotInherited<Listener>, PathBuf)>,
    /// Where the viewer that started the program listens, until it has been reached.
    parent: Option<PathBuf>,
    all: Vec<Viewer>,
    recording: Option<Recording>,
}

impl Viewers {
    pub fn new(hello: Hello) -> Self {
        let mut greeting = frame::header();
        frame::encode(&Message::Hello(hello), &mut greeting);
        Self {
            greeting: Arc::new(greeting),
            listener: None,
            parent: None,
            all: Vec::new(),
            recording: None,
        }
    }

    /// Listens in the first folder that will have a socket of this name, or says why none will.
    pub fn listen(&mut self, file_name: &str) -> Result<(), String> {
        let mut outcome = Ok(());
        for path in socket::folders().into_iter().map(|folder| folder.join(file_name)) {
            match socket::listen(&path, ListenerNonblockingMode::Both) {
                Ok(listener) => {
                    self.listener = Some((NotInherited::new(listener), path));
                    return Ok(());
                }
                Err(error) => outcome = Err(format!("no socket at {}: {error}", path.display())),
            }
        }
        outcome
    }

    /// The viewer at `path` started the program, and gets every change from the first.
    pub fn add_parent(&mut self, path: PathBuf, focus: Focus, snapshot: Vec<u8>) {
        self.parent = Some(path);
        let parent = self.add(None);
        (parent.focus, parent.is_known) = (focus, true);
        parent.outbox.push_snapshot(&Arc::new(snapshot));
    }

    /// The file at `path` gets every change from the first.
    pub fn add_recording(&mut self, path: &Path, pid: Pid, snapshot: Vec<u8>) {
        let mut outbox = Outbox::new(Arc::clone(&self.greeting));
        outbox.push_snapshot(&Arc::new(snapshot));
        self.recording = Some(Recording::start(path, pid, outbox));
    }

    /// `snapshot` must stand for exactly the changes pushed so far.
    pub fn keep_recording_within_cap(&mut self, snapshot: impl FnOnce() -> Vec<u8>) {
        if let Some(recording) = &mut self.recording {
            recording.mark_if_due(|| [&self.greeting[..], &snapshot()].concat());
        }
    }

    fn outboxes(&self) -> impl Iterator<Item = &Outbox> {
        self.all
            .iter()
            .map(|viewer| &viewer.outbox)
            .chain(self.recording.iter().map(|file| &file.outbox))
    }

    fn outboxes_mut(&mut self) -> impl Iterator<Item = &mut Outbox> {
        let recording = self.recording.iter_mut().map(|file| &mut file.outbox);
        self.all.iter_mut().map(|viewer| &mut viewer.outbox).chain(recording)
    }

    fn add(&mut self, stream: Option<NotInherited<Stream>>) -> &mut Viewer {
        let outbox = Outbox::new(Arc::clone(&self.greeting));
        let at = self.all.len();
        self.all.push(Viewer {
            stream,
            outbox,
            requests: Decoder::default(),
            focus: Focus::default(),
            is_known: false,
        });
        &mut self.all[at]
    }

    /// Connects to the viewer that started the program, if that is still to do.
    pub fn reach_parent(&mut self) {
        let Some(path) = self.parent.take() else { return };
        match socket::connect(&path)
            .and_then(|stream| stream.set_nonblocking(true).map(|()| stream))
        {
            Ok(stream) => self.all[0].stream = Some(NotInherited::new(stream)),
            // Its queue of connections is full.
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.parent = Some(path),
            Err(_) => drop(self.all.remove(0)),
        }
    }

    /// Takes in new viewers and requests, and lets go of those that have left. Says why the
    /// recording has stopped, if it just has.
    pub fn attend(&mut self) -> Option<String> {
        self.all.retain_mut(|viewer| viewer.listen().is_some());
        self.accept();
        let failure = self.recording.as_ref()?.failure()?;
        self.recording = None;
        Some(failure)
    }

    fn accept(&mut self) {
        // Bounded, so that a client that connects without end cannot keep the collector here.
        for _ in 0..256 {
            let Some((listener, _)) = &self.listener else { return };
            let Some(Ok(stream)) = sys::may_accept(listener).then(|| listener.accept()) else {
                return;
            };
            if !socket::is_trusted(&stream) {
                continue;
            }
            if self.make_room() {
                let has_left = self.add(Some(NotInherited::new(stream))).listen().is_none();
                self.all.truncate(self.all.len() - usize::from(has_left));
            } else {
                self.refuse(stream);
            }
        }
    }

    /// Says whether there is room for another. The oldest client that has never spoken gives way.
    fn make_room(&mut self) -> bool {
        if self.all.len() >= MOST_VIEWERS {
            let silent = self.all.iter().position(|viewer| !viewer.is_known);
            drop(silent.map(|at| self.all.remove(at)));
        }
        self.all.len() < MOST_VIEWERS
    }

    fn refuse(&self, mut stream: Stream) {
        let mut refusal = self.greeting.to_vec();
        let why = format!("refused: the process has {MOST_VIEWERS} viewers already");
        frame::encode(&Message::warning(why), &mut refusal);
        // A new socket has room for this much. If the client has left, it needs no reason.
        let _ = stream.write(&refusal);
    }

    /// What all viewers ask for, on top of `own`.
    pub fn focus(&self, own: &Focus) -> Focus {
        self.all.iter().fold(own.clone(), |mut all, viewer| {
            all.verbose.extend_from_slice(&viewer.focus.verbose);
            all.keep.extend_from_slice(&viewer.focus.keep);
            all
        })
    }

    pub fn any_wants_snapshot(&self) -> bool {
        self.outboxes().any(Outbox::wants_snapshot)
    }

    pub fn any_is_live(&self) -> bool {
        self.outboxes().any(|outbox| outbox.standing() == Standing::Live)
    }

    /// Whether everyone has all that they are owed.
    pub fn are_served(&self) -> bool {
        self.outboxes().all(Outbox::is_empty)
            && self.recording.as_ref().is_none_or(Recording::is_written)
            && !self.any_wants_snapshot()
    }

    pub fn push_changes(&mut self, frames: &[u8]) {
        // Copied only if someone has room for them.
        let shared = LazyCell::new(|| Arc::new(frames.to_vec()));
        for outbox in self.outboxes_mut() {
            outbox.push_changes(frames.len(), || Arc::clone(&shared));
        }
    }

    pub fn push_snapshot(&mut self, snapshot: Vec<u8>) {
        let snapshot = Arc::new(snapshot);
        for outbox in self.outboxes_mut() {
            if outbox.wants_snapshot() {
                outbox.push_snapshot(&snapshot);
            }
        }
    }

    /// Writes what can be written, and says whether someone is reading and has more to read.
    pub fn write(&mut self) -> bool {
        let mut is_flowing = self.recording.as_mut().is_some_and(Recording::write);
        self.all.retain_mut(|Viewer { stream, outbox, .. }| {
            let written =
                stream.as_mut().map_or(Ok(false), |stream| outbox.write_to(&mut **stream));
            is_flowing |= matches!(written, Ok(true)) && !outbox.is_empty();
            written.is_ok()
        });
        is_flowing
    }

    pub fn stop_listening(&mut self) {
        if let Some((_, path)) = self.listener.take() {
            // If it cannot be removed, viewers find that it is stale.
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Drop for Viewers {
    fn drop(&mut self) {
        self.stop_listening();
    }
}
