//! The bytes that one viewer has yet to read. A viewer that falls behind loses them, and is owed a
//! snapshot instead.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use phasetop_protocol::frame;

/// Whole frames, shared by every viewer that is to get them.
pub type Frames = Arc<Vec<u8>>;

/// How much may wait. Behind a snapshot of any size, there is room for half as much.
const MOST_BYTES: usize = 3 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutboxState {
    /// It has had no snapshot yet.
    New,
    /// It gets every change.
    Live,
    /// It has lost changes.
    Behind,
}

#[derive(Debug)]
pub struct Outbox {
    queue: VecDeque<Frames>,
    /// Of the front of the queue.
    written: usize,
    bytes: usize,
    most_bytes: usize,
    standing: OutboxState,
    /// The position in the queue of a chunk of verbose lines. No snapshot would make up for those, so
    /// neither they nor the frames before them, which name their paths, are thrown away.
    lines_at: Option<usize>,
}

impl Outbox {
    pub fn new(greeting: &Frames) -> Self {
        let (queue, standing) = (VecDeque::new(), OutboxState::New);
        let mut outbox =
            Self { queue, written: 0, bytes: 0, most_bytes: MOST_BYTES, standing, lines_at: None };
        outbox.push(greeting);
        outbox
    }

    pub fn standing(&self) -> OutboxState {
        self.standing
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether it is owed a snapshot, and has shown that it reads.
    pub fn wants_snapshot(&self) -> bool {
        self.standing == OutboxState::New
            || (self.standing == OutboxState::Behind && self.is_empty())
    }

    /// From here on it gets every change. An empty snapshot will do at the start of the run.
    pub fn push_snapshot(&mut self, snapshot: &Frames) {
        self.standing = OutboxState::Live;
        self.most_bytes = MOST_BYTES.max(snapshot.len() + MOST_BYTES / 2);
        self.push_changes(snapshot);
    }

    pub fn push_changes(&mut self, frames: &Frames) {
        if self.make_room(frames.len()) {
            self.push(frames);
        }
    }

    /// Says whether changes of so many bytes are to be pushed. If they do not fit, the viewer is behind.
    pub fn make_room(&mut self, len: usize) -> bool {
        if self.standing != OutboxState::Live || len == 0 {
            return false;
        }
        if !self.is_empty() && self.bytes + len > self.most_bytes {
            // The front may be half written, and a frame must not be torn.
            while self.queue.len() > 1 + self.lines_at.unwrap_or(0) {
                self.bytes -= self.queue.pop_back().map_or(0, |frames| frames.len());
            }
            self.standing = OutboxState::Behind;
        }
        self.standing == OutboxState::Live
    }

    /// For frames that [`Self::make_room`] has allowed.
    pub fn push(&mut self, frames: &Frames) {
        self.bytes += frames.len();
        self.queue.push_back(Arc::clone(frames));
    }

    /// Takes a chunk of verbose lines from `take`, unless it has one or has lost changes.
    pub fn push_lines(&mut self, take: impl FnOnce() -> Option<Vec<u8>>) -> bool {
        let has_room = self.standing == OutboxState::Live && self.lines_at.is_none();
        let Some(lines) = has_room.then(take).flatten() else { return false };
        self.lines_at = Some(self.queue.len());
        self.push(&Arc::new(lines));
        true
    }

    /// The frames of verbose lines in here that the viewer does not have whole.
    pub fn unwritten_lines(&self) -> &[u8] {
        match self.lines_at {
            Some(0) => frame::unread(&self.queue[0], self.written),
            Some(at) => &self.queue[at],
            None => &[],
        }
    }

    /// Whether the viewer has had every change, apart from verbose lines.
    pub fn lacks_only_lines(&self) -> bool {
        self.standing == OutboxState::Live
            && self.queue.len() == usize::from(self.lines_at.is_some())
    }

    /// Writes what the viewer will take without waiting, and says whether that was anything.
    pub fn write_to(&mut self, viewer: &mut impl Write) -> io::Result<bool> {
        let mut has_written = false;
        while let Some(front) = self.queue.front() {
            match viewer.write(&front[self.written..]) {
                Ok(0) => break,
                Ok(bytes) => (self.written, has_written) = (self.written + bytes, true),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if self.written == front.len() {
                self.pop();
            }
        }
        Ok(has_written)
    }

    /// Takes out the oldest frames, which count as written.
    pub fn pop(&mut self) -> Option<Frames> {
        let frames = self.queue.pop_front()?;
        (self.bytes, self.written) = (self.bytes - frames.len(), 0);
        self.lines_at = self.lines_at.and_then(|at| at.checked_sub(1));
        if self.is_empty() {
            self.most_bytes = MOST_BYTES;
        }
        Some(frames)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_viewer_gets_whole_frames_and_then_a_snapshot() {
        let frames = |byte, len| Arc::new(vec![byte; len]);
        let mut outbox = Outbox::new(&frames(b'h', 4));
        outbox.push_snapshot(&frames(b's', 4));
        let mut socket = [0; 6];
        assert!(outbox.write_to(&mut &mut socket[..]).unwrap());
        (0..100).for_each(|_| outbox.push_changes(&frames(b'c', 1 << 20)));
        assert_eq!((outbox.standing(), outbox.wants_snapshot()), (OutboxState::Behind, false));

        let mut rest = Vec::new();
        outbox.write_to(&mut rest).unwrap();
        assert_eq!([&socket[..], &rest].concat(), b"hhhhssss");
        assert!(outbox.wants_snapshot());
    }
}
