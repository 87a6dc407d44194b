//! Makes one source's events fit into a run of several.
//!
//! Its streams get ids that no other source has, and each says which source it is from. The facts
//! about its whole run, such as its jobs and its samples, get a stream of their own.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use phasetop_ledger::message::{Classified, FramingMessage, Hello, Origin, RunFact, RunMessage};
use phasetop_ledger::{Message, Nanos, Pid, StreamId};
use phasetop_protocol::event::Event;

/// What a source is called beside the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceName {
    pub text: String,
    /// It says nothing, as `/dev/fd/63` does, so the machine's name in the stream is better.
    pub is_placeholder: bool,
}

#[derive(Default)]
struct AllSources {
    streams: u32,
    names: BTreeSet<String>,
    /// How far each source has been loaded, from 0 to 1.
    progress: Vec<f64>,
    /// The source that each probed process was first seen in.
    processes: BTreeMap<(Pid, Nanos, String), usize>,
}

/// What the relays of one run know together.
#[derive(Clone)]
pub struct RelayState(Arc<Mutex<AllSources>>);

impl RelayState {
    pub fn new(sources: usize) -> Self {
        Self(Arc::new(AllSources { progress: vec![0.0; sources], ..Default::default() }.into()))
    }

    fn lock(&self) -> MutexGuard<'_, AllSources> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new_stream(&self) -> StreamId {
        let streams = &mut self.lock().streams;
        StreamId(std::mem::replace(streams, *streams + 1))
    }

    /// The model tells sources apart by their names, so a name that is taken gets a number.
    fn unique(&self, name: &str) -> String {
        let (names, mut unique, mut number) = (&mut self.lock().names, name.to_owned(), 1);
        while !names.insert(unique.clone()) {
            number += 1;
            unique = format!("{name} ({number})");
        }
        unique
    }
}

/// A source as the joined run knows it.
#[derive(Clone)]
struct Introduced {
    name: String,
    /// The stream that carries its facts.
    facts: StreamId,
}

struct Renumbered {
    id: StreamId,
    /// Since the Unix epoch, or 0 if it is not known.
    started: Nanos,
    has_totals: bool,
}

pub struct Relay {
    /// The events to pass on, each with the moment since the Unix epoch that it leads up to.
    pub ready: VecDeque<(Nanos, Event)>,
    index: usize,
    name: SourceName,
    shared: RelayState,
    /// By the source's own ids.
    streams: BTreeMap<StreamId, Renumbered>,
    /// A recording of several sources names the source of each of its streams.
    inner_names: BTreeMap<StreamId, String>,
    /// By the name in such a recording. `None` is the source itself.
    sources: BTreeMap<Option<String>, Introduced>,
    /// A pipe names its command before its machine, so the command waits for the source's name.
    held_command: Option<Message>,
    /// The start of its first process, once that has been named.
    pub started: Option<Nanos>,
    /// Whether its native stacks are being sampled.
    pub is_sampling: bool,
    reached: Nanos,
    is_done: bool,
}

impl Relay {
    pub fn new(index: usize, name: SourceName, shared: RelayState) -> Self {
        Self {
            ready: VecDeque::new(),
            index,
            name,
            shared,
            streams: BTreeMap::new(),
            started: None,
            is_sampling: false,
            reached: Nanos::ZERO,
            inner_names: BTreeMap::new(),
            sources: BTreeMap::new(),
            held_command: None,
            is_done: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn streams_with_totals(&self) -> usize {
        self.streams.values().filter(|stream| stream.has_totals).count()
    }

    /// The failure of a running process that does not give its state.
    pub fn silence(&self) -> Event {
        Event::Failed(format!("{} does not answer: it may be stopped", self.name.text))
    }

    pub fn take_in(&mut self, event: Event) {
        match event {
            Event::Messages(own, messages) | Event::Received { stream: own, messages, .. } => {
                for message in messages {
                    self.take_in_message(own, message);
                }
            }
            Event::Closed(own) => self.close(own),
            Event::Warning(text) => self.warn(&text),
            Event::Progress(done) => {
                let mean = self.note_progress(done);
                self.pass_on(Event::Progress(mean));
            }
            Event::Done => {
                self.note_progress(1.0);
                self.is_done = true;
                if self.streams_with_totals() == 0 {
                    let why = format!("{} ends before its first totals", self.name.text);
                    self.pass_on(Event::Failed(why));
                }
            }
            // Drop this event: its job ids are local to one source, and would be mistaken for
            // another's.
            Event::ScreenOnly(_) => {}
            event => self.pass_on(event),
        }
    }

    fn pass_on(&mut self, event: Event) {
        self.ready.push_back((self.reached, event));
    }

    fn warn(&mut self, text: &str) {
        let name = self.sources.get(&None).map_or(&self.name.text, |source| &source.name);
        self.pass_on(Event::Warning(format!("{name}: {text}")));
    }

    /// Gives the progress of all sources together.
    fn note_progress(&self, done: f64) -> f64 {
        let progress = &mut self.shared.lock().progress;
        progress[self.index] = done;
        progress.iter().sum::<f64>() / progress.len() as f64
    }

    fn take_in_message(&mut self, own: StreamId, message: Message) {
        match message.classify() {
            Classified::Framing(message) => self.take_in_framing(own, message),
            Classified::Run(message) => self.take_in_fact(own, message),
            Classified::Request(_) => {}
            message @ (Classified::Name(_) | Classified::Change(_) | Classified::Total(_)) => {
                self.pass_on_in_stream(own, message.into());
            }
        }
    }

    fn take_in_framing(&mut self, own: StreamId, message: FramingMessage) {
        match &message {
            FramingMessage::Source(name) => {
                self.inner_names.insert(own, name.clone());
                return;
            }
            FramingMessage::Lost(()) => return self.close(own),
            FramingMessage::Stream(_) => return,
            FramingMessage::Hello(hello) => {
                self.look_for_twin(hello);
                let started = hello.started.unwrap_or_default();
                self.stream(own).started = started;
                self.started.get_or_insert(started);
            }
            FramingMessage::Tick(time) => {
                self.stream(own).has_totals = true;
                self.reached = self.stream(own).started + *time;
            }
            FramingMessage::Snapshot(()) | FramingMessage::End(()) => {}
        }
        self.pass_on_in_stream(own, message.into());
    }

    fn take_in_fact(&mut self, own: StreamId, mut message: RunMessage) {
        let renumbered = |own: &StreamId| Some(self.streams.get(own)?.id);
        match &mut message {
            RunMessage::Host(host) if self.name.is_placeholder => {
                self.name = SourceName { text: host.clone(), is_placeholder: false };
                return;
            }
            RunMessage::Host(_) => return,
            RunMessage::Run(RunFact::Warning(text)) => return self.warn(text),
            RunMessage::Run(RunFact::Command(_))
                if self.sources.is_empty() && self.inner_names.is_empty() =>
            {
                self.held_command = Some(message.into());
                return;
            }
            RunMessage::Run(RunFact::Merged((stream, _))) => {
                let Some(id) = renumbered(stream) else { return };
                *stream = id;
            }
            RunMessage::ThreadStacks(threads) => {
                for thread in threads {
                    thread.worker =
                        thread.worker.and_then(|(own, id)| Some((renumbered(&own)?, id)));
                }
            }
            RunMessage::Sampling(state) => self.is_sampling = state.is_on,
            RunMessage::Run(_) | RunMessage::Build(_) | RunMessage::Profile(_) => {}
        }
        let facts = self.source_of(own).facts;
        self.pass_on_message(facts, message.into());
    }

    fn source_of(&mut self, own: StreamId) -> Introduced {
        let inner_name = self.inner_names.get(&own).cloned();
        if let Some(known) = self.sources.get(&inner_name) {
            return known.clone();
        }
        let name = self.shared.unique(inner_name.as_ref().unwrap_or(&self.name.text));
        let source = Introduced { name, facts: self.shared.new_stream() };
        for message in
            [Message::Source(source.name.clone())].into_iter().chain(self.held_command.take())
        {
            self.pass_on_message(source.facts, message);
        }
        self.sources.insert(inner_name, source.clone());
        source
    }

    fn stream(&mut self, own: StreamId) -> &mut Renumbered {
        let mut id = StreamId::default();
        if !self.streams.contains_key(&own) {
            let name = self.source_of(own).name;
            id = self.shared.new_stream();
            self.pass_on_message(id, Message::Source(name));
        }
        self.streams.entry(own).or_insert(Renumbered {
            id,
            started: Nanos::ZERO,
            has_totals: false,
        })
    }

    fn close(&mut self, own: StreamId) {
        if let Some(stream) = self.streams.get(&own) {
            self.pass_on(Event::Closed(stream.id));
        }
    }

    fn pass_on_in_stream(&mut self, own: StreamId, message: Message) {
        let id = self.stream(own).id;
        self.pass_on_message(id, message);
    }

    /// Each tick ends an event, so that other sources' events can come between two ticks.
    fn pass_on_message(&mut self, stream: StreamId, message: Message) {
        if let Some((moment, Event::Messages(latest, batch))) = self.ready.back_mut()
            && *latest == stream
            && !matches!(batch.last(), Some(Message::Tick(_)))
        {
            *moment = self.reached;
            batch.push(message);
        } else {
            self.pass_on(Event::Messages(stream, vec![message]));
        }
    }

    fn look_for_twin(&mut self, hello: &Hello) {
        let Hello { origin: Origin::Probe, pid: Some(pid), started: Some(started), label } = hello
        else {
            return;
        };
        let key = (*pid, *started, label.clone());
        let first = *self.shared.lock().processes.entry(key).or_insert(self.index);
        if first != self.index {
            self.warn("a process in it is in another source too, and is counted twice");
        }
    }
}
