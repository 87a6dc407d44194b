//! The thread that takes the samples and the dumps, and keeps their schedule.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use phasetop_ledger::sampling::SamplingState;
use phasetop_ledger::{Message, Pid};
use phasetop_model::profile::{SamplingMethod, SamplingOptions};
use phasetop_protocol::event::{Event, Sender};
use phasetop_system::stacks::{
    MemoryStep, Method, Round, SampleScope, Sampler, SamplerOptions, ThreadDump, Unsupported,
};

use super::command::SamplerCommand;
use super::naming::{NO_STREAM, Namer, NamingTask};
use super::questions::{Answered, QuestionPurpose, Questions};
use super::schedule::SampleSchedule;
use super::sleeps::ThreadContext;

/// So many rounds of samples may wait for their names, as while a large program's are read.
const MOST_WAITING_JOBS: usize = 4096;
/// How often to look whether answers have timed out, while sampling is off.
const POLL: Duration = Duration::from_millis(20);

/// While sampling is off, a dump waits this long for the probes to start remembering their spans.
const HISTORY_LEAD: Duration = Duration::from_millis(300);

const FELL_BEHIND: &str =
    "samples of native stacks came faster than they could be named, and some were left out";

const UNPLACED_SLEEPS: &str = "some waiting is missing from the samples: the probe did not say in \
                               time which phases the blocked threads were in";

/// A dump that waits to hear which of its threads are workers, and what they had open.
struct PendingDump {
    threads: Vec<(ThreadDump, ThreadContext)>,
    unanswered: usize,
}

struct Sampling {
    options: SamplingOptions,
    sampler: Result<Sampler, Unsupported>,
    questions: Questions,
    /// They go to the naming thread with the next answers.
    memory_steps: Vec<MemoryStep>,
    jobs: SyncSender<NamingTask>,
    namer: JoinHandle<()>,
    schedule: Option<SampleSchedule>,
    dump: Option<PendingDump>,
    /// A dump has been asked for, and comes when the one before it is done.
    wants_dump: bool,
    earliest_dump: Instant,
    /// Sampling has stopped, which is announced once its last samples have had their answers.
    is_stopping: bool,
    /// The warnings that come only once, and have come.
    warned: Vec<&'static str>,
    /// The screen is to ask whether threads may be stopped. That is set once for each start.
    asks_for_stops: Arc<AtomicBool>,
    has_asked_for_stops: bool,
}

/// Gives the work of the sampling thread. It first says whether sampling is on, so that a report
/// knows from its first event that it has samples to wait for.
pub fn prepare(
    options: SamplingOptions,
    events: Sender,
    asks_for_stops: Arc<AtomicBool>,
) -> impl FnOnce(Receiver<SamplerCommand>) + Send {
    if options.is_on && phasetop_system::stacks::IS_SUPPORTED {
        events.send(Event::Messages(NO_STREAM, vec![Message::Sampling(state(options, true))]));
    } else if options.is_on {
        events.send(Event::Warning(Unsupported.to_string()));
    }
    move |commands| Sampling::new(options, events, asks_for_stops).run(&commands)
}

fn period(options: SamplingOptions) -> Duration {
    Duration::from_secs(1) / options.rate
}

fn state(options: SamplingOptions, is_on: bool) -> SamplingState {
    SamplingState { is_on, period: period(options).into() }
}

impl Sampling {
    fn new(options: SamplingOptions, events: Sender, asks_for_stops: Arc<AtomicBool>) -> Self {
        let method = match options.method {
            SamplingMethod::Automatic => Method::Automatic,
            SamplingMethod::Perf => Method::Perf,
            SamplingMethod::Ptrace => Method::Ptrace,
        };
        let (jobs, receiver) = mpsc::sync_channel(MOST_WAITING_JOBS);
        Self {
            options,
            sampler: Sampler::new(SamplerOptions { period: period(options), method }),
            questions: Questions::new(options.is_on),
            memory_steps: Vec::new(),
            jobs,
            namer: thread::spawn(move || Namer::run(receiver, events)),
            schedule: None,
            dump: None,
            wants_dump: false,
            earliest_dump: Instant::now(),
            is_stopping: false,
            warned: Vec::new(),
            asks_for_stops,
            has_asked_for_stops: false,
        }
    }

    fn run(mut self, commands: &Receiver<SamplerCommand>) {
        if self.options.is_on && self.sampler.is_ok() {
            self.start();
        }
        let mut finishing = None;
        while finishing.is_none() || self.questions.holds_samples() {
            let patience = match &self.schedule {
                Some(schedule) => schedule.next_round.saturating_duration_since(Instant::now()),
                None if self.questions.holds_samples() || self.wants_dump => POLL,
                None => Duration::MAX,
            };
            let first = match commands.recv_timeout(patience) {
                Err(RecvTimeoutError::Disconnected) => break,
                outcome => outcome.ok(),
            };
            // After a slow round many answers are waiting, and none of them has come too late.
            for command in first.into_iter().chain(commands.try_iter()) {
                if let SamplerCommand::Finish(done) = command {
                    self.stop();
                    finishing = Some(done);
                } else {
                    self.obey(command);
                }
            }
            self.questions.give_up_on_late_answers();
            self.keep_schedule();
            self.pass_on_answers();
        }
        drop(self.jobs);
        // If it has panicked, that has been printed.
        let _ = self.namer.join();
    }

    fn obey(&mut self, command: SamplerCommand) {
        match command {
            SamplerCommand::UseTracer(tracer) => {
                if let Ok(sampler) = &mut self.sampler {
                    sampler.use_tracer(tracer);
                }
            }
            SamplerCommand::ExpectCommand(launcher, _done) => {
                if let (Some(_), Ok(sampler)) = (&self.schedule, &mut self.sampler) {
                    sampler.expect_command(launcher);
                }
            }
            SamplerCommand::AllowStops => {
                if let Ok(sampler) = &mut self.sampler {
                    sampler.allow_stops();
                }
            }
            SamplerCommand::AddProcess(pid) => self.add_to_sampler(pid, false),
            SamplerCommand::AddProbe { pid, stream, connection } => {
                self.questions.add_probe(pid, stream, connection);
                if self.schedule.is_some() {
                    self.add_to_sampler(pid, true);
                }
            }
            SamplerCommand::Answer(stream, answer) => self.questions.take_answer(stream, answer),
            SamplerCommand::AnswersLost(stream) => self.questions.note_lost_answers(stream),
            SamplerCommand::ProbeEnding(stream) => self.questions.note_ending(stream),
            SamplerCommand::ProbeGone(stream) => self.questions.note_gone(stream),
            SamplerCommand::Toggle | SamplerCommand::Dump if self.sampler.is_err() => {
                self.send(NamingTask::Warning(Unsupported.to_string()))
            }
            SamplerCommand::Toggle if self.schedule.is_some() => self.stop(),
            SamplerCommand::Toggle => {
                self.send(NamingTask::State(state(self.options, true)));
                self.start();
            }
            SamplerCommand::Dump => {
                if self.schedule.is_none()
                    && !self.wants_dump
                    && self.questions.pids().next().is_some()
                {
                    self.questions.keep_history(true);
                    self.earliest_dump = Instant::now() + HISTORY_LEAD;
                }
                self.wants_dump = true;
            }
            SamplerCommand::Finish(_) => {}
        }
    }

    /// Only in a probed process is a blocked thread worth a sample, since a span may be open on it.
    fn add_to_sampler(&mut self, pid: Pid, has_probe: bool) {
        if let Ok(sampler) = &mut self.sampler {
            sampler.add_process(pid, SampleScope { descendants: true, blocked_threads: has_probe });
        }
    }

    fn add_probed_processes(&mut self) {
        for pid in self.questions.pids().collect::<Vec<_>>() {
            self.add_to_sampler(pid, true);
        }
    }

    fn start(&mut self) {
        self.add_probed_processes();
        self.questions.keep_history(true);
        self.schedule = Some(SampleSchedule::new(period(self.options)));
        self.has_asked_for_stops = false;
        self.is_stopping = false;
    }

    fn stop(&mut self) {
        if let (Some(_), Ok(sampler)) = (self.schedule.take(), &mut self.sampler) {
            let last = sampler.pause();
            self.take_round(last);
            self.is_stopping = true;
        }
    }

    fn keep_schedule(&mut self) {
        let now = Instant::now();
        if let (Some(schedule), Ok(sampler)) = (&mut self.schedule, &mut self.sampler)
            && now >= schedule.next_round
        {
            let (round, is_dump_due) = (sampler.round(), schedule.note_round(now));
            let is_over = self.options.duration.is_some_and(|duration| schedule.age() >= duration);
            self.wants_dump |= is_dump_due || is_over;
            if sampler.needs_stops() && !std::mem::replace(&mut self.has_asked_for_stops, true) {
                self.asks_for_stops.store(true, Relaxed);
            }
            self.take_round(round);
            if self.questions.release_ending_probes()
                && let Some(schedule) = &mut self.schedule
            {
                schedule.shift();
            }
            if is_over {
                self.stop();
            }
        }
        if self.wants_dump && self.dump.is_none() && now >= self.earliest_dump {
            self.wants_dump = false;
            self.take_dump();
        }
    }

    fn take_round(&mut self, Round { samples, memory, notices }: Round) {
        for notice in notices {
            self.send(NamingTask::Warning(notice));
        }
        let samples = samples.into_iter().map(|sample| (sample, QuestionPurpose::Profile));
        let touches = memory.touches.into_iter();
        self.questions
            .ask(samples.chain(touches.map(|(id, sample)| (sample, QuestionPurpose::Touch(id)))));
        self.memory_steps.extend(memory.steps);
    }

    fn take_dump(&mut self) {
        self.add_probed_processes();
        let Ok(sampler) = &mut self.sampler else { return };
        let start = Instant::now();
        let threads = sampler.dump();
        if let Some(schedule) = &mut self.schedule {
            schedule.note_dump(start);
        } else {
            // No round will come to fetch its notices.
            let round = sampler.pause();
            self.take_round(round);
        }
        let samples = threads.iter().map(|thread| thread.sample.clone());
        self.questions.ask(samples.zip((0..).map(QuestionPurpose::Dump)));
        let unanswered = threads.len();
        self.dump = Some(PendingDump {
            threads: threads.into_iter().map(|thread| (thread, ThreadContext::UNKNOWN)).collect(),
            unanswered,
        });
    }

    fn pass_on_answers(&mut self) {
        let (mut samples, mut touches) = (Vec::new(), Vec::new());
        for Answered { sample, purpose, place } in self.questions.take_answered() {
            match (purpose, &mut self.dump) {
                (QuestionPurpose::Profile, _) if sample.weight == 0 => {}
                (QuestionPurpose::Profile, _)
                    if place.is_in_span() || !sample.is_blocked() || sample.stack.waits_for_gil =>
                {
                    samples.push((sample, place.context))
                }
                (QuestionPurpose::Touch(id), _) => touches.push((id, sample, place.context)),
                (QuestionPurpose::Dump(position), Some(dump)) => {
                    dump.threads[position].1 = place;
                    dump.unanswered -= 1;
                }
                _ => {}
            }
        }
        if !samples.is_empty()
            && let Err(TrySendError::Full(_)) = self.jobs.try_send(NamingTask::Samples(samples))
        {
            self.warn_once(FELL_BEHIND);
        }
        if !touches.is_empty() || !self.memory_steps.is_empty() {
            let steps = std::mem::take(&mut self.memory_steps);
            self.send(NamingTask::Memory(touches, steps));
        }
        if let Some(dump) = self.dump.take_if(|dump| dump.unanswered == 0) {
            self.send(NamingTask::Dump(dump.threads));
            if self.schedule.is_none() && !self.is_stopping && !self.wants_dump {
                self.questions.keep_history(false);
            }
        }
        if self.is_stopping && !self.wants_dump && !self.questions.holds_samples() {
            self.is_stopping = false;
            if self.questions.has_lost_blocked_samples(period(self.options)) {
                self.warn_once(UNPLACED_SLEEPS);
            }
            self.questions.keep_history(false);
            self.send(NamingTask::State(state(self.options, false)));
        }
    }

    fn warn_once(&mut self, warning: &'static str) {
        if !self.warned.contains(&warning) {
            self.warned.push(warning);
            self.send(NamingTask::Warning(warning.into()));
        }
    }

    fn send(&self, job: NamingTask) {
        // The naming thread ends only after this one, unless it has panicked.
        let _ = self.jobs.send(job);
    }
}
