//! Where an importer sends its messages: one stream, in batches.

use phasetop_ledger::import::{ImportFact, ImportMethod};
use phasetop_ledger::message::{Hello, WorkerName};
use phasetop_ledger::tally::{MessageSink, Sink};
use phasetop_ledger::{Message, Nanos, StreamId, WorkerId};
use phasetop_protocol::event::{Event, Sender};

/// A batch is sent at each tick, or as soon as it has this many rows, so that little memory is
/// queued for a slow reader.
const BATCH_ROWS: usize = 1024;

/// Names phases and paths, and sends messages. Dropping it closes the stream.
pub type Outlet = MessageSink<Box<dyn FnMut(Message) + Send>>;

pub fn open(stream: StreamId, hello: Hello, sender: &Sender) -> Outlet {
    let mut batch = MessageBatch { stream, sender: sender.clone(), messages: Vec::new(), rows: 0 };
    let mut outlet: Outlet = MessageSink::new(Box::new(move |message| batch.push(message)));
    outlet.send(Message::Hello(hello));
    outlet
}

/// The worker of a log that has only one.
pub const ONLY_WORKER: WorkerId = WorkerId(1);

/// Names such a log's worker, and says how the log is read.
pub fn introduce_log(outlet: &mut Outlet, worker: &str, reading: ImportMethod) {
    let worker =
        WorkerName { id: ONLY_WORKER, name: worker.into(), pid: None, started: Nanos::ZERO };
    outlet.send(Message::Worker(worker));
    outlet.send(Message::from(ImportFact::Reading(reading)));
}

struct MessageBatch {
    stream: StreamId,
    sender: Sender,
    messages: Vec<Message>,
    rows: usize,
}

impl MessageBatch {
    fn push(&mut self, message: Message) {
        self.rows += match &message {
            Message::Spans(spans) => 1 + spans.spans.len(),
            Message::Paths(paths) => 1 + paths.rows.len(),
            _ => 1,
        };
        let is_due = self.rows >= BATCH_ROWS || matches!(message, Message::Tick(_));
        self.messages.push(message);
        if is_due {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.rows = 0;
        self.sender.send(Event::Messages(self.stream, std::mem::take(&mut self.messages)));
    }
}

impl Drop for MessageBatch {
    fn drop(&mut self) {
        self.flush();
        self.sender.send(Event::Closed(self.stream));
    }
}
