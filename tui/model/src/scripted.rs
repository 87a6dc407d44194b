//! Runs for tests, from scripts with a clock of their own.

use phasetop_ledger::message::{Capabilities, Hello, Origin, ProcessSample, WorkerName};
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Measure, Message, Nanos, StreamId, WorkerId};
use phasetop_protocol::event::Event;

use crate::model::Model;

const TICK: Nanos = Nanos::from_millis(50);

/// The stream of a run that finishes. Each script is one worker's, and its words are `f:NAME` and
/// `/f` to open and close a function, `p:NAME` and `/p` for a phase, `c:NAME` to count 1, `s:SIZE` for
/// the function's size, `KEY:NANOSECONDS` to add to the measure of that key, and milliseconds to wait.
/// A worker keeps at most `spans_per_tick` single spans.
pub fn messages(scripts: &[&str], spans_per_tick: usize) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut sink = MessageSink::new(|message| messages.push(message));
    let (label, origin) = ("test".into(), Origin::Probe);
    sink.send(Message::Hello(Hello { label, pid: None, started: None, origin }));
    sink.send(Message::Capabilities(Capabilities { times_recursion: true, ..Default::default() }));
    let mut workers = Vec::new();
    for (id, script) in (1..).map(WorkerId).zip(scripts) {
        let (name, started) = (format!("w{id}"), Nanos::ZERO);
        sink.send(Message::Worker(WorkerName { id, name, pid: None, started }));
        let mut tally = Tally::new(id, started);
        tally.keep_spans(spans_per_tick);
        workers.push((tally, script.split_whitespace().peekable(), started));
    }
    let mut time = Nanos::ZERO;
    while workers.iter_mut().any(|(_, words, now)| words.peek().is_some() || *now > time) {
        time += TICK;
        sink.send(Message::Sample(ProcessSample { time, ..ProcessSample::default() }));
        for (tally, words, now) in &mut workers {
            while let Some(word) = words.next_if(|_| *now <= time) {
                match word.split_once(':').unwrap_or((word, "")) {
                    ("f", name) => {
                        tally.push_function(*now, name, Tag(1), PushKind::Begin, &mut sink)
                    }
                    ("p", name) => {
                        tally.push_phase(*now, sink.phase(name), Tag(1), PushKind::Begin, &mut sink)
                    }
                    ("s", size) => tally.size(size.parse().unwrap()),
                    ("c", name) => tally.count(sink.counter(name), 1),
                    ("/f", _) => tally.pop_function(*now, Tag(1)),
                    ("/p", _) => tally.pop_phase(*now, Tag(1), &mut sink),
                    (key, amount) if !amount.is_empty() => {
                        let measure = Measure::ALL.iter().find(|it| it.key() == key);
                        tally.add_measure(*measure.unwrap(), amount.parse().unwrap())
                    }
                    (wait, _) => *now += Nanos((wait.parse::<f64>().unwrap() * 1e6).round() as u64),
                }
            }
            tally.flush(time, ThreadState::default(), &mut sink);
        }
        sink.send(Message::Tick(time));
    }
    sink.send(Message::End(()));
    drop(sink);
    messages
}

/// Gives a model a whole stream.
pub fn applied(mut model: Model, messages: Vec<Message>) -> Model {
    model.apply(Event::Messages(StreamId(0), messages));
    model.apply(Event::Done);
    model
}

/// A finished run of which no span was thinned.
pub fn model(scripts: &[&str]) -> Model {
    applied(Model::default(), messages(scripts, usize::MAX))
}
