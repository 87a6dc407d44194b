//! The handle by which the rest of the viewer steers the sampler.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use phasetop_ledger::{Message, Pid, StreamId};
use phasetop_model::profile::SamplingOptions;
use phasetop_protocol::event::Sender;
use phasetop_protocol::socket::Stream;
use phasetop_system::Tracer;
use phasetop_system::stacks::Launcher;

use super::command::SamplerCommand;
use super::sampling;

/// Until sampling or a dump is asked for, the sampler only notes which processes there are.
#[derive(Clone, Default)]
pub struct StackSampling {
    /// One for each source that has processes. A file has none.
    samplers: Vec<SamplerHandle>,
    was_on_at_start: bool,
}

#[derive(Clone)]
struct SamplerHandle {
    commands: mpsc::Sender<SamplerCommand>,
    /// The sampler sets it, and the screen clears it when it asks the user.
    asks_for_stops: Arc<AtomicBool>,
}

impl StackSampling {
    /// If sampling is on from the start, the event that says so has been sent when this returns.
    pub fn start(options: SamplingOptions, events: Sender) -> Self {
        let (commands, receiver) = mpsc::channel();
        let asks_for_stops = Arc::default();
        let work = sampling::prepare(options, events, Arc::clone(&asks_for_stops));
        thread::spawn(move || work(receiver));
        let samplers = vec![SamplerHandle { commands, asks_for_stops }];
        Self { samplers, was_on_at_start: options.is_on }
    }

    /// Lets the user's requests reach another source's sampler too.
    pub fn join(&mut self, other: &Self) {
        self.samplers.extend_from_slice(&other.samplers);
        self.was_on_at_start |= other.was_on_at_start;
    }

    pub fn has_processes(&self) -> bool {
        !self.samplers.is_empty()
    }

    pub fn was_on_at_start(&self) -> bool {
        self.was_on_at_start
    }

    /// Call it on the thread that starts a command, before it does so. If sampling is on, the
    /// command then inherits the perf events. It must be the next process to be added.
    pub fn expect_command(&self) {
        if self.was_on_at_start {
            let (done, wait) = mpsc::channel();
            self.send(SamplerCommand::ExpectCommand(Launcher::current_thread(), done));
            let _ = wait.recv();
        }
    }

    /// Call it before adding a process that `tracer` traces.
    pub fn use_tracer(&self, tracer: Tracer) {
        self.send(SamplerCommand::UseTracer(tracer));
    }

    /// Has a process sampled, with all that it starts.
    pub fn add_process(&self, pid: Pid) {
        self.send(SamplerCommand::AddProcess(pid));
    }

    /// Has the samples of a process charged to the spans that its probe reports.
    pub fn add_probe(&self, pid: Pid, stream: StreamId, connection: &Arc<Stream>) -> ProbeLink {
        self.send(SamplerCommand::AddProbe { pid, stream, connection: Arc::downgrade(connection) });
        ProbeLink { stacks: self.clone(), stream }
    }

    pub fn toggle_sampling(&self) {
        self.send_to_all(|| SamplerCommand::Toggle);
    }

    /// Whether the user is to be asked if running threads may be stopped. That is so once each time
    /// that sampling starts and perf events are refused, until the user has agreed.
    pub fn take_question_on_stops(&self) -> bool {
        self.samplers.iter().filter(|it| it.asks_for_stops.swap(false, Relaxed)).count() > 0
    }

    pub fn allow_stops(&self) {
        self.send_to_all(|| SamplerCommand::AllowStops);
    }

    /// Asks where every thread is now.
    pub fn dump(&self) {
        self.send_to_all(|| SamplerCommand::Dump);
    }

    /// Ends the sampler, and waits until its last events have been sent. So it must not be called
    /// by the thread that reads them.
    pub fn finish(&self) {
        let (done, wait) = mpsc::channel();
        self.send(SamplerCommand::Finish(done));
        let _ = wait.recv();
    }

    /// Sends a command to the sampler of one source. After [`Self::finish`] there is nobody to hear
    /// it, and nothing left to do.
    fn send(&self, command: SamplerCommand) {
        let _ = self.samplers.first().map(|sampler| sampler.commands.send(command));
    }

    fn send_to_all(&self, command: impl Fn() -> SamplerCommand) {
        for sampler in &self.samplers {
            let _ = sampler.commands.send(command());
        }
    }
}

/// Held by the reader of a probe's stream, for as long as the connection lasts.
pub struct ProbeLink {
    stacks: StackSampling,
    stream: StreamId,
}

impl ProbeLink {
    /// Call it with each message of the stream.
    pub fn inspect(&self, message: &mut Message) {
        match message {
            Message::SpanAnswer(answer) => {
                self.stacks.send(SamplerCommand::Answer(self.stream, std::mem::take(answer)));
            }
            Message::Snapshot(()) => self.stacks.send(SamplerCommand::AnswersLost(self.stream)),
            Message::End(()) => self.stacks.send(SamplerCommand::ProbeEnding(self.stream)),
            _ => {}
        }
    }
}

impl Drop for ProbeLink {
    fn drop(&mut self) {
        self.stacks.send(SamplerCommand::ProbeGone(self.stream));
    }
}
