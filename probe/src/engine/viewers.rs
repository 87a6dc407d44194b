//! Those who get the stream: viewers, and the recording. Nothing here ever waits for one.

use std::borrow::Cow;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use phasetop_ledger::message::{Focus, Hello, Message, Origin, Warning};
use phasetop_ledger::sampling::{SpanAnswer, SpanQuestion};
use phasetop_ledger::{Nanos, Pid, name};
use phasetop_protocol::frame::{self, Request, RequestReader};
use phasetop_protocol::recording::with_suffix;
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Listener, ListenerNonblockingMode, Stream};

use super::hub::UnsentLines;
use super::outbox::{Frames, Outbox, OutboxState};
use super::plan::StartPlan;
use super::recording::{Recording, RecordingTarget};
use super::sys::{self, Guarded};

/// Each takes a file descriptor.
const MOST_VIEWERS: usize = 16;
/// Of one viewer's request.
const MOST_FOCUSED: usize = 64;
const MOST_REQUEST_BYTES: usize = 256 << 10;

struct ViewerConnection {
    /// `None` while the viewer that started the program is yet to be reached.
    stream: Option<Guarded<Stream>>,
    /// It is the viewer that started the program.
    is_parent: bool,
    outbox: Outbox,
    requests: RequestReader,
    focus: Focus,
    /// It started the program, or has sent a stream's header as every viewer does.
    is_known: bool,
    /// What it has asked about its samples of native stacks, and whether it will ask more.
    questions: Vec<SpanQuestion>,
    wants_history: bool,
    /// It is about to end this process, and is no viewer.
    has_given_notice: bool,
}

impl ViewerConnection {
    /// Reads its requests. `None` if it has left, or sends junk.
    fn listen(&mut self) -> Option<()> {
        let Some(stream) = &mut self.stream else { return Some(()) };
        let mut bytes = [0; 16 << 10];
        let len = match stream.get()?.read(&mut bytes) {
            Ok(len @ 1..) => len,
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                return Some(());
            }
            Ok(0) | Err(_) => return None,
        };
        let take = |request| match request {
            Request::Focus(mut focus) => {
                focus.verbose.truncate(MOST_FOCUSED);
                focus.keep.truncate(MOST_FOCUSED);
                self.focus = focus;
            }
            Request::SpanQuestion(question) => {
                self.wants_history = question.keeps_history;
                self.questions.push(question);
            }
            Request::Terminating => self.has_given_notice = true,
        };
        self.requests.feed(&bytes[..len], take).ok()?;
        self.is_known |= self.requests.has_header();
        (self.requests.pending() <= MOST_REQUEST_BYTES).then_some(())
    }
}

pub struct Viewers<'a> {
    plan: &'a StartPlan,
    pid: Pid,
    /// The run's moment 0, since the Unix epoch.
    started: Nanos,
    /// The header and the hello.
    greeting: Frames,
    listener: Option<(Guarded<Listener>, PathBuf)>,
    all: Vec<ViewerConnection>,
    recording: Option<Recording>,
}

impl<'a> Viewers<'a> {
    pub fn new(plan: &'a StartPlan, pid: Pid, started: Option<Nanos>) -> Self {
        let label = name::bounded_copy(&plan.label);
        let hello = Hello { label, pid: Some(pid), started, origin: Origin::Probe };
        let mut greeting = frame::header();
        frame::encode(&Message::Hello(hello), &mut greeting);
        let (greeting, started) = (Arc::new(greeting), started.unwrap_or_default());
        Self { plan, pid, started, greeting, listener: None, all: Vec::new(), recording: None }
    }

    /// Listens at the first socket that can be made, or says why none can.
    pub fn listen(&mut self) -> Result<(), String> {
        let mut outcome = Ok(());
        for folder in &self.plan.socket_folders {
            let path = folder.join(socket::file_name(self.pid, self.started));
            match socket::listen(&path, ListenerNonblockingMode::Both) {
                Ok(listener) => {
                    self.listener = Some((Guarded::new(listener), path));
                    return Ok(());
                }
                Err(error) => outcome = Err(format!("no socket at {}: {error}", path.display())),
            }
        }
        outcome
    }

    /// The viewer that started the program gets every change from the first.
    pub fn add_parent(&mut self, focus: &Focus, snapshot: Vec<u8>) {
        let wants_history = self.plan.parent_wants_history;
        let parent = self.add(None);
        (parent.is_parent, parent.is_known, parent.wants_history) = (true, true, wants_history);
        parent.focus = focus.clone();
        parent.outbox.push_snapshot(&Arc::new(snapshot));
    }

    /// The file gets every change from the first.
    pub fn add_recording(&mut self, destination: RecordingTarget, snapshot: Vec<u8>) {
        let mut outbox = Outbox::new(&self.greeting);
        outbox.push_snapshot(&Arc::new(snapshot));
        self.recording = Some(Recording::start(destination, outbox));
    }

    /// Says whether the file has all that it was handed, after waiting so long at most for that.
    pub fn wait_for_recording(&self, patience: Duration) -> bool {
        self.recording.as_ref().is_none_or(|recording| recording.is_written_within(patience))
    }

    /// `snapshot` must stand for exactly the changes pushed so far.
    pub fn keep_recording_within_cap(&mut self, snapshot: impl FnOnce() -> Option<Vec<u8>>) {
        if let Some(recording) = &mut self.recording {
            recording.mark_if_due(|| Some([&self.greeting[..], &snapshot()?].concat()));
        }
    }

    fn outboxes(&self) -> impl Iterator<Item = &Outbox> {
        self.all
            .iter()
            .map(|viewer| &viewer.outbox)
            .chain(self.recording.iter().map(|file| &file.outbox))
    }

    /// Each comes with whether it is for the viewer that started the program. That one gets its
    /// verbose lines from [`Self::push_lines`], and not among the changes or in a snapshot.
    fn outboxes_mut(&mut self) -> impl Iterator<Item = (&mut Outbox, bool)> {
        let recording = self.recording.iter_mut().map(|file| (&mut file.outbox, false));
        self.all.iter_mut().map(|viewer| (&mut viewer.outbox, viewer.is_parent)).chain(recording)
    }

    fn add(&mut self, stream: Option<Guarded<Stream>>) -> &mut ViewerConnection {
        let outbox = Outbox::new(&self.greeting);
        let at = self.all.len();
        self.all.push(ViewerConnection {
            stream,
            is_parent: false,
            outbox,
            requests: RequestReader::default(),
            focus: Focus::default(),
            is_known: false,
            questions: Vec::new(),
            wants_history: false,
            has_given_notice: false,
        });
        &mut self.all[at]
    }

    /// Connects to the viewer that started the program, if that is still to do.
    pub fn reach_parent(&mut self) {
        let (
            Some(ViewerConnection { stream: stream @ None, is_parent: true, .. }),
            Some((path, _)),
        ) = (self.all.first_mut(), &self.plan.parent)
        else {
            return;
        };
        match socket::connect(path).and_then(|new| new.set_nonblocking(true).map(|()| new)) {
            Ok(new) => *stream = Some(Guarded::new(new)),
            Err(error) if socket::is_queue_full(&error) => {}
            Err(_) => _ = self.all.remove(0),
        }
    }

    /// Takes in new viewers and requests, and lets go of those that have left. Gives a warning about
    /// the recording, if there is a new one.
    pub fn attend(&mut self) -> Option<String> {
        self.read_requests();
        if self.listener.as_mut().is_some_and(|(listener, _)| listener.get().is_none()) {
            // The host has closed its descriptor. If this fails, there is nobody to tell.
            self.stop_listening();
            let _ = self.listen();
        }
        self.accept();
        let (warning, has_failed) = self.recording.as_ref()?.news();
        self.recording.take_if(|_| has_failed).map(Recording::close);
        warning
    }

    /// Also lets go of the viewers that have left.
    pub fn read_requests(&mut self) {
        self.all.retain_mut(|viewer| viewer.listen().is_some());
    }

    /// Gives up the connections that have said `Terminating`, which get no stream.
    pub fn take_senders_of_notices(&mut self, streams: &mut Vec<Guarded<Stream>>) {
        let senders = self.all.iter_mut().filter(|viewer| viewer.has_given_notice);
        streams.extend(senders.filter_map(|sender| sender.stream.take()));
        self.all.retain_mut(|viewer| !viewer.has_given_notice);
    }

    pub fn any_wants_history(&self) -> bool {
        self.all.iter().any(|viewer| viewer.wants_history)
    }

    /// A viewer that has fallen behind gets no answer, as it gets no changes.
    pub fn answer_questions(&mut self, answer: impl Fn(&SpanQuestion) -> SpanAnswer) {
        for ViewerConnection { questions, outbox, .. } in &mut self.all {
            for question in questions.drain(..) {
                let mut frames = Vec::new();
                frame::encode(&Message::SpanAnswer(answer(&question)), &mut frames);
                outbox.push_changes(&Arc::new(frames));
            }
        }
    }

    fn accept(&mut self) {
        // Bounded, so that a client that connects without end cannot keep the collector here.
        for _ in 0..256 {
            let Some(listener) = self.listener.as_mut().and_then(|(listener, _)| listener.get())
            else {
                return;
            };
            let Some(Ok(stream)) = sys::may_accept(listener).then(|| listener.accept()) else {
                return;
            };
            if !socket::is_trusted(&stream) {
                continue;
            }
            if self.make_room() {
                if self.add(Some(Guarded::new(stream))).listen().is_none() {
                    self.all.pop();
                }
            } else {
                self.refuse(stream);
            }
        }
    }

    /// Says whether there is room for another. The oldest client that has never spoken gives way.
    fn make_room(&mut self) -> bool {
        if self.all.len() >= MOST_VIEWERS {
            if let Some(silent) = self.all.iter().position(|viewer| !viewer.is_known) {
                self.all.remove(silent);
            }
        }
        self.all.len() < MOST_VIEWERS
    }

    fn refuse(&self, mut stream: Stream) {
        let mut refusal = self.greeting.to_vec();
        let text = format!("refused: the process has {MOST_VIEWERS} viewers already");
        frame::encode(&Message::Warning(Warning { text, count: 1 }), &mut refusal);
        // A new socket has room for this much. If the client has left, it needs no reason.
        let _ = stream.write(&refusal);
    }

    /// What all viewers ask for, on top of what the plan does.
    pub fn focus(&self) -> Focus {
        let mut all = self.plan.own_focus.clone();
        for viewer in &self.all {
            all.add(&viewer.focus);
        }
        all
    }

    pub fn any_wants_snapshot(&self) -> bool {
        self.outboxes().any(Outbox::wants_snapshot)
    }

    pub fn any_is_live(&self) -> bool {
        self.outboxes().any(|outbox| outbox.standing() == OutboxState::Live)
    }

    /// Whether everyone has all that they are owed.
    pub fn are_served(&self) -> bool {
        self.outboxes().all(Outbox::is_empty)
            && self.wait_for_recording(Duration::ZERO)
            && !self.any_wants_snapshot()
    }

    pub fn push_changes(&mut self, frames: &[u8]) {
        // Copied only if someone has room for them.
        let mut shared = None;
        for (outbox, is_parent) in self.outboxes_mut() {
            match is_parent.then(|| frame::without_verbose(frames)) {
                Some(Cow::Owned(own)) => outbox.push_changes(&Arc::new(own)),
                _ if outbox.make_room(frames.len()) => {
                    outbox.push(shared.get_or_insert_with(|| Arc::new(frames.to_vec())));
                }
                _ => {}
            }
        }
    }

    fn parent(&self) -> Option<&ViewerConnection> {
        self.all.first().filter(|first| first.is_parent)
    }

    /// Hands the viewer that started the program more verbose lines, if it has room, and says whether
    /// it had. It must have been pushed all frames from before those lines. If it has left, they are
    /// forgotten.
    pub fn push_lines(&mut self, unsent: &mut Option<UnsentLines>) -> bool {
        let Some(parent) = self.all.first_mut().filter(|first| first.is_parent) else {
            *unsent = None;
            return false;
        };
        parent.outbox.push_lines(|| unsent.as_mut()?.take_chunk())
    }

    /// Whether the viewer that started the program lacks some of its verbose lines.
    pub fn owes_lines(&self, unsent: &Option<UnsentLines>) -> bool {
        self.parent().zip(unsent.as_ref()).is_some_and(|(parent, unsent)| {
            !unsent.is_empty() || !parent.outbox.unwritten_lines().is_empty()
        })
    }

    /// Ends the stream of everyone who has had every change. It allocates next to nothing.
    pub fn push_last_frames(&mut self, frames: &Frames) {
        self.all.retain_mut(|viewer| viewer.outbox.standing() == OutboxState::Live);
        for (outbox, _) in self.outboxes_mut() {
            outbox.push_changes(frames);
        }
    }

    /// Gives it to those who want one.
    pub fn push_snapshot(&mut self, snapshot: Vec<u8>) {
        let snapshot = Arc::new(snapshot);
        for (outbox, is_parent) in self.outboxes_mut().filter(|one| one.0.wants_snapshot()) {
            match is_parent.then(|| frame::without_verbose(&snapshot)) {
                Some(Cow::Owned(own)) => outbox.push_snapshot(&Arc::new(own)),
                _ => outbox.push_snapshot(&snapshot),
            }
        }
    }

    /// Writes what can be written, and says whether someone is reading and has more to read.
    pub fn write(&mut self) -> bool {
        let mut is_flowing = self.recording.as_mut().is_some_and(Recording::write);
        self.all.retain_mut(|ViewerConnection { stream, outbox, .. }| {
            let Some(stream) = stream.as_mut().filter(|_| !outbox.is_empty()) else { return true };
            let written = stream.get().and_then(|stream| outbox.write_to(stream).ok());
            is_flowing |= written == Some(true) && !outbox.is_empty();
            written.is_some()
        });
        is_flowing
    }

    /// If the viewer that started the program has not read the end of the run, as when it has been
    /// stopped, leaves it the final totals and the rest of its verbose lines in a file beside its
    /// socket. Gives `None` if it leaves nothing.
    pub fn leave_rest_for_parent(
        &self,
        snapshot: impl FnOnce() -> Option<Vec<u8>>,
        unsent: &Option<UnsentLines>,
    ) -> Option<()> {
        let (outbox, (socket, _)) = (&self.parent()?.outbox, self.plan.parent.as_ref()?);
        if outbox.lacks_only_lines() && !self.owes_lines(unsent) {
            return None;
        }
        let snapshot = if outbox.lacks_only_lines() { Vec::new() } else { snapshot()? };
        let totals = frame::without_verbose(&snapshot);
        socket::check_folder(socket.parent()?).ok()?;
        let path = socket::final_totals_path(socket, self.pid, self.started);
        // The viewer must never see a file that is half written.
        let unfinished = with_suffix(&path, ".new");
        let mut file = Guarded::new(std::fs::File::create_new(&unfinished).ok()?);
        let lines = unsent.iter().flat_map(UnsentLines::chunks);
        for bytes in
            [&self.greeting[..], &totals, outbox.unwritten_lines()].into_iter().chain(lines)
        {
            file.get()?.write_all(bytes).ok()?;
        }
        drop(file);
        std::fs::rename(unfinished, path).ok()
    }

    /// Gives false if the recording's thread is still in a write.
    pub fn close_recording(&mut self) -> bool {
        self.recording.take().is_none_or(Recording::close)
    }

    pub fn stop_listening(&mut self) {
        if let Some((_, path)) = self.listener.take() {
            // If it cannot be removed, viewers find that it is stale.
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Drop for Viewers<'_> {
    fn drop(&mut self) {
        self.stop_listening();
    }
}
