//! Asks the probes what their threads had open, and holds each sample until its answer comes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Weak;
use std::time::{Duration, Instant};

use phasetop_ledger::limits::MESSAGE_ROWS;
use phasetop_ledger::sampling::{
    QuestionId, SampleContext, SpanAnswer, SpanQuestion, SpansAtSample, ThreadId,
};
use phasetop_ledger::{Message, Nanos, Pid, StreamId};
use phasetop_protocol::socket::Stream;
use phasetop_system::stacks::{Sample, TouchId};

use super::sleeps::{Sleeps, ThreadContext};
use crate::source::connection::send_request;

/// A sample whose answer takes longer than this is in an unknown phase.
const PATIENCE: Duration = Duration::from_millis(500);
/// A probe that has answered before is waited for until it has been silent for this long. Its thread
/// shares the CPUs with all of the program's.
const LONG_PATIENCE: Duration = Duration::from_secs(2);
/// A probe that is stopped reads no questions, and one of the first release answers none. So that
/// its socket never fills, no more are sent while this many bytes of them are unanswered.
const MOST_UNANSWERED_BYTES: usize = 96 << 10;
/// What a question takes in a socket's buffer: for the kernel's own records, and for each moment.
const QUESTION_BYTES: usize = 800;
const MOMENT_BYTES: usize = 32;
const MOST_REMEMBERED_ANSWERS: usize = 256;

/// How a probe is asked about a sample: by its thread and its moment.
type SampleKey = (ThreadId, Nanos);

fn key_of(sample: &Sample) -> SampleKey {
    // The moment 0 is before any probe's start, so its answer names the worker and no more.
    (sample.thread.own_id, sample.moment.map_or(Nanos::ZERO, |moment| moment.0.into()))
}

/// Why a sample is asked about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QuestionPurpose {
    Profile,
    /// It is the thread at this position of a dump.
    Dump(usize),
    /// It is a page fault.
    Touch(TouchId),
}

/// A sample, and all that will ever be known of its spans.
pub struct Answered {
    pub sample: Sample,
    pub purpose: QuestionPurpose,
    pub place: ThreadContext,
}

struct Question {
    id: QuestionId,
    asked: Instant,
    bytes: usize,
    keeps_history: bool,
    samples: Vec<(Sample, QuestionPurpose)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ProbeStage {
    Running,
    /// Its run has ended, and it keeps its process from exiting until it is told to keep no history.
    Ending,
    Released,
}

struct Probe {
    pid: Pid,
    connection: Weak<Stream>,
    /// Oldest first. One that has timed out stays, with no samples, since it may still be unread.
    unanswered: VecDeque<Question>,
    /// Oldest first. They are sent when the socket has room for them.
    unsent: VecDeque<Question>,
    stage: ProbeStage,
    /// Its latest answers, oldest first. The CPU time that a process uses after its last sample is
    /// counted for earlier samples, and by then the probe may be gone.
    remembered: VecDeque<(SampleKey, ThreadContext)>,
    /// When its connection ended. The samples that come right after that are still its own.
    gone_since: Option<Instant>,
    /// When it last answered a question.
    answered_at: Option<Instant>,
}

impl Probe {
    fn has_room(&self) -> bool {
        self.unanswered.iter().map(|question| question.bytes).sum::<usize>() < MOST_UNANSWERED_BYTES
    }

    fn remember(&mut self, sample: &Sample, place: &ThreadContext) {
        if self.remembered.len() == MOST_REMEMBERED_ANSWERS {
            self.remembered.pop_front();
        }
        self.remembered.push_back((key_of(sample), place.clone()));
    }

    /// For a sample that the probe will not be asked about, or will not answer for.
    fn recall(&self, (sample, purpose): (Sample, QuestionPurpose)) -> Answered {
        let known = self.remembered.iter().rfind(|(key, _)| *key == key_of(&sample));
        let place = known.map_or(ThreadContext::UNKNOWN, |(_, place)| place.clone());
        Answered { sample, purpose, place }
    }

    fn send_questions(&mut self) {
        while self.has_room()
            && let Some(connection) = self.connection.upgrade()
            && let Some(question) = self.unsent.pop_front()
        {
            let moments = question.samples.iter().map(|(sample, _)| key_of(sample));
            let Question { id, keeps_history, .. } = question;
            let message = SpanQuestion { id, keeps_history, moments: moments.collect() };
            send_request(&connection, Vec::new(), &Message::SpanQuestion(message));
            self.unanswered.push_back(question);
        }
    }
}

#[derive(Default)]
pub struct Questions {
    probes: BTreeMap<StreamId, Probe>,
    keeps_history: bool,
    /// The probes under a command keep a history from their start, until they are told not to.
    was_on_at_start: bool,
    last_id: QuestionId,
    has_had_answer: bool,
    answered: Vec<Answered>,
    sleeps: Sleeps,
}

impl Questions {
    pub fn new(was_on_at_start: bool) -> Self {
        Self { was_on_at_start, ..Self::default() }
    }

    pub fn add_probe(&mut self, pid: Pid, stream: StreamId, connection: Weak<Stream>) {
        self.probes.insert(
            stream,
            Probe {
                pid,
                connection,
                unanswered: VecDeque::new(),
                unsent: VecDeque::new(),
                stage: ProbeStage::Running,
                remembered: VecDeque::new(),
                gone_since: None,
                answered_at: None,
            },
        );
        if self.keeps_history || self.was_on_at_start {
            self.ask_probe(stream, Vec::new());
        }
    }

    /// The processes whose probes are connected.
    pub fn pids(&self) -> impl Iterator<Item = Pid> {
        self.probes.values().filter(|probe| probe.gone_since.is_none()).map(|probe| probe.pid)
    }

    /// Tells every probe, present or still to come, whether to remember its recent spans.
    pub fn keep_history(&mut self, keeps_history: bool) {
        self.keeps_history = keeps_history;
        for stream in self.probes.keys().copied().collect::<Vec<_>>() {
            self.ask_probe(stream, Vec::new());
        }
    }

    pub fn ask(&mut self, samples: impl IntoIterator<Item = (Sample, QuestionPurpose)>) {
        // After an `exec` a process has two probes, and the later one stands.
        let streams: BTreeMap<Pid, StreamId> =
            self.probes.iter().map(|(&stream, probe)| (probe.pid, stream)).collect();
        let mut by_stream: BTreeMap<StreamId, Vec<_>> = BTreeMap::new();
        for (sample, purpose) in samples {
            if let Some(place) = self.sleeps.place_of(&sample) {
                self.answered.push(Answered { sample, purpose, place });
            } else if let Some(&stream) = streams.get(&Pid(sample.thread.process.0)) {
                if !self.sleeps.joins_question(&sample) || purpose != QuestionPurpose::Profile {
                    by_stream.entry(stream).or_default().push((sample, purpose));
                }
            } else {
                let context = SampleContext::Thread(sample.thread.name.clone());
                self.answered.push(Answered {
                    sample,
                    purpose,
                    place: ThreadContext { context, worker: None },
                });
            }
        }
        for (stream, samples) in by_stream {
            for some in samples.chunks(MESSAGE_ROWS) {
                self.ask_probe(stream, some.to_vec());
            }
        }
    }

    fn ask_probe(&mut self, stream: StreamId, samples: Vec<(Sample, QuestionPurpose)>) {
        let Some(probe) = self.probes.get_mut(&stream) else { return };
        if probe.gone_since.is_some()
            || (probe.stage == ProbeStage::Released && !samples.is_empty())
        {
            return self.answered.extend(samples.into_iter().map(|sample| probe.recall(sample)));
        }
        self.last_id.0 += 1;
        let bytes = QUESTION_BYTES + MOMENT_BYTES * samples.len();
        probe.unsent.push_back(Question {
            id: self.last_id,
            asked: Instant::now(),
            bytes,
            keeps_history: self.keeps_history && probe.stage != ProbeStage::Released,
            samples,
        });
        probe.send_questions();
    }

    /// Questions are answered in order, so the answers to any earlier ones have been lost.
    pub fn take_answer(&mut self, stream: StreamId, answer: SpanAnswer) {
        let Some(probe) = self.probes.get_mut(&stream) else { return };
        (probe.answered_at, self.has_had_answer) = (Some(Instant::now()), true);
        let mut moments = answer.moments.into_iter();
        while let Some(question) =
            probe.unanswered.pop_front_if(|question| question.id <= answer.id)
        {
            for (sample, purpose) in question.samples {
                let known: Option<(_, Option<SpansAtSample>)> =
                    (question.id == answer.id).then(|| moments.next()).flatten();
                let (worker, spans) = known.unwrap_or_default();
                let context = spans.map_or(SampleContext::Unknown, SampleContext::Spans);
                let place =
                    ThreadContext { context, worker: worker.map(|worker| (stream, worker)) };
                probe.remember(&sample, &place);
                self.answered.push(Answered { sample, purpose, place });
            }
        }
        probe.send_questions();
    }

    /// The probe has sent a snapshot in place of what this viewer had not read, answers included.
    /// Questions that are merely on their way keep their samples.
    pub fn note_lost_answers(&mut self, stream: StreamId) {
        if let Some(probe) = self.probes.get_mut(&stream) {
            probe.unanswered.retain(|question| !question.samples.is_empty());
        }
    }

    pub fn note_ending(&mut self, stream: StreamId) {
        if let Some(probe) = self.probes.get_mut(&stream) {
            probe.stage = ProbeStage::Ending;
        }
    }

    /// Lets the probes that have ended exit. Call it when their last samples have been asked about.
    /// Says whether there were any.
    pub fn release_ending_probes(&mut self) -> bool {
        let mut has_released = false;
        for stream in self.probes.keys().copied().collect::<Vec<_>>() {
            if let Some(probe) = self.probes.get_mut(&stream)
                && probe.stage == ProbeStage::Ending
            {
                (probe.stage, has_released) = (ProbeStage::Released, true);
                self.ask_probe(stream, Vec::new());
            }
        }
        has_released
    }

    pub fn note_gone(&mut self, stream: StreamId) {
        if let Some(probe) = self.probes.get_mut(&stream) {
            probe.gone_since = Some(Instant::now());
            let questions = probe.unanswered.drain(..).chain(probe.unsent.drain(..));
            self.answered.extend(questions.flat_map(|question| unknown(question.samples)));
        }
    }

    /// Call it when all answers that have come have been taken in.
    pub fn give_up_on_late_answers(&mut self) {
        for probe in self.probes.values_mut() {
            let answered_at = probe.answered_at;
            let is_late = |question: &Question| match answered_at {
                Some(answered_at) => question.asked.max(answered_at).elapsed() > LONG_PATIENCE,
                None => question.asked.elapsed() > PATIENCE,
            };
            for question in probe.unanswered.iter_mut().take_while(|question| is_late(question)) {
                self.answered.extend(unknown(std::mem::take(&mut question.samples)));
            }
            while let Some(question) = probe.unsent.pop_front_if(|question| is_late(question)) {
                self.answered.extend(unknown(question.samples));
            }
        }
    }

    /// The samples that have had their answer, or have waited long enough for it.
    pub fn take_answered(&mut self) -> Vec<Answered> {
        self.probes
            .retain(|_, probe| probe.gone_since.is_none_or(|since| since.elapsed() < PATIENCE));
        let mut all = std::mem::take(&mut self.answered);
        let mut waiting = Vec::new();
        for Answered { sample, place, .. } in &all {
            if let weight @ 1.. = self.sleeps.note(sample, place) {
                let sample = Sample { weight, ..sample.clone() };
                waiting.push(Answered {
                    sample,
                    purpose: QuestionPurpose::Profile,
                    place: place.clone(),
                });
            }
        }
        all.append(&mut waiting);
        all
    }

    /// Whether blocked samples are missing for want of answers, which a silent probe never gives.
    pub fn has_lost_blocked_samples(&self, period: Duration) -> bool {
        self.has_had_answer && self.sleeps.has_lost_many(period)
    }

    pub fn holds_samples(&self) -> bool {
        let mut questions =
            self.probes.values().flat_map(|probe| probe.unanswered.iter().chain(&probe.unsent));
        !self.answered.is_empty() || questions.any(|question| !question.samples.is_empty())
    }
}

fn unknown(samples: Vec<(Sample, QuestionPurpose)>) -> impl Iterator<Item = Answered> {
    let answered = |(sample, purpose)| Answered { sample, purpose, place: ThreadContext::UNKNOWN };
    samples.into_iter().map(answered)
}
