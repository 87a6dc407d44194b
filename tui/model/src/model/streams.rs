//! Applies events to the model: each message goes to its source or to its process.

use phasetop_ledger::message::{Classified, FramingMessage, Hello, Origin, RunFact, RunMessage};
use phasetop_ledger::sampling::ProfileChanges;
use phasetop_ledger::{Message, StreamId};
use phasetop_protocol::event::Event;

use super::index::LedgerOwner;
use super::lookup::MOST_OPEN_WORKERS;
use super::process::{Process, SourceId};
use super::state::Model;

impl Model {
    pub fn apply(&mut self, event: Event) {
        self.derived.answers.take();
        match event {
            Event::Messages(stream, messages) | Event::Received { stream, messages, .. } => {
                for message in messages {
                    self.apply_message(stream, message);
                }
            }
            Event::Closed(stream) => self.close(stream),
            Event::Warning(text) => self.run_warnings.add(&text),
            Event::Exited(exit) => self.apply_run_fact(SourceId::default(), RunFact::Exit(exit)),
            Event::Failed(why) => self.failure = self.failure.take().or(Some(why)),
            // These are for the screen, and no part of the run.
            Event::Output(_)
            | Event::ScreenOnly(_)
            | Event::WantsTerminal(_)
            | Event::Progress(_) => {}
            Event::Done => {
                // Some were kept for want of any other, and the last stream is never closed.
                for position in (0..self.processes.len()).rev() {
                    self.drop_if_outside_range(position);
                }
                self.is_done = true;
                self.derived.builds.take();
                self.derived.growth.take();
            }
        }
    }

    /// Closes every stream and ends the run, for a reader that has come to the end of a recording.
    pub fn finish(&mut self) {
        let streams: Vec<StreamId> = self.streams().map(|process| process.stream).collect();
        for stream in streams {
            self.close(stream);
        }
        self.apply(Event::Done);
    }

    pub fn apply_message(&mut self, stream: StreamId, message: Message) {
        let message = self.translator.translate(stream, message);
        self.derived.answers.take();
        self.age_builds(stream, &message);
        self.age_growth(stream, &message);
        match message.classify() {
            Classified::Run(message) => self.apply_to_source(stream, message),
            Classified::Request(_) => {}
            Classified::Framing(FramingMessage::Source(name)) => self.name_source(stream, &name),
            Classified::Framing(FramingMessage::Lost(())) => self.close(stream),
            message @ (Classified::Framing(_)
            | Classified::Name(_)
            | Classified::Change(_)
            | Classified::Total(_)) => self.narrow_and_apply(stream, message.into()),
        }
    }

    fn apply_to_source(&mut self, stream: StreamId, message: RunMessage) {
        let (id, is_in_range) = (self.source_of_stream(stream), self.is_in_range());
        let source = &mut self.sources[id.0];
        let applied = match message {
            RunMessage::Run(fact) => return self.apply_run_fact(id, fact),
            RunMessage::Build(fact) => return source.build_log.apply(*fact),
            RunMessage::Sampling(state) => {
                source.profile.set_state(state);
                Ok(())
            }
            RunMessage::Profile(changes) if is_in_range => source.profile.add(changes),
            // Samples have no moments, but come soon after them. Their ids must be kept in any case.
            RunMessage::Profile(mut changes) => {
                for site in &mut changes.rss_sites {
                    site.growth = phasetop_ledger::Bytes::ZERO;
                }
                source.profile.add(ProfileChanges { counts: Vec::new(), rss: None, ..changes })
            }
            RunMessage::ThreadStacks(threads) if is_in_range => source.profile.set_threads(threads),
            RunMessage::ThreadStacks(_) | RunMessage::Host(_) => return,
        };
        self.derived.profile.take();
        if let Err(fault) = applied {
            self.failure.get_or_insert(format!("the stream is corrupt: {fault}"));
        }
    }

    fn apply_run_fact(&mut self, id: SourceId, fact: RunFact) {
        let source = &mut self.sources[id.0];
        match fact {
            RunFact::Command(title) => source.command = Some(title),
            RunFact::Exit(exit) => source.exit = Some(exit),
            RunFact::Length(length) => source.command_length = Some(length),
            RunFact::Warning(text) => self.run_warnings.add(&text),
            RunFact::CommandIsProbed => self.drop_tree(id),
            RunFact::Merged((stream, count)) => {
                if let Some(process) = self.process_mut(stream) {
                    process.merged = count;
                }
            }
        }
    }

    fn narrow_and_apply(&mut self, stream: StreamId, message: Message) {
        let Some(range) = self.range else { return self.apply_to_stream(stream, message) };
        self.find_or_add(stream, &message);
        let Some(offset) = self.process(stream).map(|process| self.offset(process)) else { return };
        let Some(Process { narrower, ledger, .. }) = self.process_mut(stream) else { return };
        for message in narrower.pass(message, range.in_stream(offset), &ledger.names) {
            self.apply_to_stream(stream, message);
        }
    }

    fn apply_to_stream(&mut self, stream: StreamId, message: Message) {
        match self.find_or_add(stream, &message) {
            Some(LedgerOwner::Process(position)) => self.apply_to_process(position, message),
            Some(LedgerOwner::Tree(source)) => self.sources[source.0].apply_to_tree(message),
            None => {}
        }
    }

    fn find_or_add(&mut self, stream: StreamId, message: &Message) -> Option<LedgerOwner> {
        match self.index.owners.get(&stream) {
            Some(&owner) => Some(owner),
            // The stream has been merged away, or never said anything.
            None if matches!(message, Message::End(())) => None,
            None => self.add_process(stream),
        }
    }

    fn apply_to_process(&mut self, position: usize, message: Message) {
        let (process, index) = (&mut self.processes[position], &mut self.index);
        let stream = process.stream;
        if process.is_closed {
            // The viewer that started the process adds this once it has seen it exit normally.
            process.has_exited |= matches!(message, Message::End(()));
            return;
        }
        if let Message::Location(location) = &message {
            self.locations.learn(location.clone());
        }
        let is_greeting = matches!(message, Message::Hello(_)) && process.ledger.hello.is_none();
        self.spans.note(stream, &message, &process.ledger);
        index.open.workers -= process.named_workers();
        let applied = process.apply(message, &mut self.names, &mut index.workers_seen);
        index.open.workers += process.named_workers();
        if let Err(fault) = applied {
            self.failure.get_or_insert(format!("the stream is corrupt: {fault}"));
            self.close(stream);
        } else if index.open.workers > MOST_OPEN_WORKERS {
            self.refuse_workers(position);
        } else if is_greeting {
            self.greet(position);
        }
    }

    /// Drops what the stream has said, since a report on it would be as large as its workers.
    fn refuse_workers(&mut self, position: usize) {
        self.refuse(MOST_OPEN_WORKERS, "workers at once");
        let Process { stream, source, .. } = self.processes[position];
        self.index.open.workers -= self.processes[position].named_workers();
        self.processes[position] = self.new_process(stream, source);
        self.spans.forget(|own| own == stream);
        self.close(stream);
    }

    /// Places a process in the run, once it has said who it is.
    fn greet(&mut self, position: usize) {
        let process = &self.processes[position];
        let (id, is_tree) = (process.source, self.is_tree(process));
        let source = &mut self.sources[id.0];
        source.started = source.started.into_iter().chain(process.started()).min();
        let own_start = process.started().filter(|_| !is_tree);
        source.started_without_tree =
            source.started_without_tree.into_iter().chain(own_start).min();
        self.epoch = self.epoch.into_iter().chain(source.started).min();
        let is_first_probe = !source.has_probe && process.origin() == Origin::Probe;
        source.has_probe |= is_first_probe;
        let has_both = is_first_probe || (is_tree && source.has_probe);
        let pid = process.pid().filter(|_| !is_tree);
        self.link_with_same_pid(position);
        if has_both {
            self.put_tree_over_probes(id);
        }
        // The command's own probe may tick before its tree is dropped, and a range is cut as it does.
        let is_command = self.sources[id.0].tree.as_ref().is_some_and(|tree| tree.pid() == pid);
        if is_command && pid.is_some() && self.range.is_some() {
            self.start_without_tree(id);
        }
    }

    /// Tells the earlier of two probes with one process id when the later started, as after `exec`.
    fn link_with_same_pid(&mut self, position: usize) {
        let Process { stream, source, ref ledger, .. } = self.processes[position];
        let Some(Hello { origin: Origin::Probe, pid: Some(pid), started: Some(started), .. }) =
            ledger.hello
        else {
            return;
        };
        // Each stream is read by a thread of its own, so two can greet in either order.
        let latest = self.index.latest_by_pid.entry((source, pid)).or_insert((started, stream));
        let (earlier, later) = ((*latest).min((started, stream)), (*latest).max((started, stream)));
        *latest = later;
        if let Some(process) = self.process_mut(earlier.1).filter(|_| earlier.0 < later.0) {
            process.successor = Some(later.0 - earlier.0);
        }
    }

    fn close(&mut self, stream: StreamId) {
        let Some(process) = self.process_mut(stream).filter(|process| !process.is_closed) else {
            return;
        };
        process.is_closed = true;
        if let Some(&LedgerOwner::Process(position)) = self.index.owners.get(&stream) {
            let (process, index) = (&self.processes[position], &mut self.index);
            index.open.streams -= 1;
            index.open.workers -= process.named_workers();
            index.closed.streams += 1;
            index.closed.workers += process.ledger.workers().len();
            self.drop_if_outside_range(position);
            self.merge_ended_processes();
        }
    }

    /// A process that ended before the range, or began after it, is no part of it.
    fn drop_if_outside_range(&mut self, position: usize) {
        let process = &self.processes[position];
        let (offset, reached) = (self.offset(process), process.narrower.reached);
        let is_outside = self.is_outside_range(process);
        let is_whole_run = self.is_tree(process) && self.sources.only().is_some();
        // A log is in no part of the run, and stays so that `check_range` can refuse it.
        let is_log = process.origin() == Origin::Log;
        if is_outside && !is_whole_run && !is_log && self.streams().nth(1).is_some() {
            let stream = process.stream;
            self.dropped_end = self.dropped_end.max(offset + reached);
            self.forget(stream);
        }
    }
}
