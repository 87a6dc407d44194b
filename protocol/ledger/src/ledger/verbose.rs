//! The latest verbose lines, and a count of the rest.

use std::collections::VecDeque;

use crate::message::{MessageRef, VerboseLine};

#[derive(Clone, Debug)]
pub struct VerboseLog {
    lines: VecDeque<VerboseLine>,
    bytes: usize,
    most_bytes: usize,
    dropped: u64,
}

fn size_of_line(line: &VerboseLine) -> usize {
    size_of::<VerboseLine>() + line.function.len() + line.text.len()
}

impl VerboseLog {
    pub fn new(most_bytes: usize) -> Self {
        Self { lines: VecDeque::new(), bytes: 0, most_bytes, dropped: 0 }
    }

    /// Oldest first.
    pub fn lines(&self) -> &VecDeque<VerboseLine> {
        &self.lines
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// Sends the messages that rebuild this.
    pub fn describe(&self, send: &mut dyn FnMut(MessageRef<'_>)) {
        self.lines.iter().for_each(|line| send(MessageRef::Verbose(line)));
        send(MessageRef::VerboseDropped(&self.dropped));
    }

    pub fn push(&mut self, line: VerboseLine) {
        self.bytes += size_of_line(&line);
        self.lines.push_back(line);
        while self.bytes > self.most_bytes {
            let Some(oldest) = self.lines.pop_front() else { break };
            self.bytes -= size_of_line(&oldest);
            self.note_dropped(1);
        }
    }

    pub fn note_dropped(&mut self, lines: u64) {
        self.dropped = self.dropped.saturating_add(lines);
    }
}
