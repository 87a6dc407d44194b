//! `--hide-arguments`: leaves each command only its program's name, and each stack no path or address.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;
use phasetop_ledger::build::BuildFact;
use phasetop_ledger::message::{
    ChangeMessage, Class, Classified, FramingMessage, Origin, RunFact, RunMessage, Subject,
    TotalMessage,
};
use phasetop_ledger::sampling::ThreadActivity;
use phasetop_ledger::totals::FunctionTotal;
use phasetop_ledger::{Message, StreamId};
use phasetop_protocol::event::Event;

use crate::source::jobs::naming::{program_name, simple_commands};

#[derive(Default)]
pub struct Stripper {
    /// The streams whose functions are jobs.
    job_streams: BTreeSet<StreamId>,
    /// The totals so far of the snapshot that is being read, by their stripped names.
    totals: HashMap<String, FunctionTotal>,
}

impl Stripper {
    pub fn strip(&mut self, mut event: Event) -> Event {
        let (Event::Messages(stream, messages) | Event::Received { stream, messages, .. }) =
            &mut event
        else {
            return event;
        };
        let is_hello_of_jobs = |message: &Message| matches!(message, Message::Hello(hello) if hello.origin == Origin::Unprobed);
        self.job_streams.extend(messages.iter().any(is_hello_of_jobs).then_some(*stream));
        let has_jobs = self.job_streams.contains(stream);
        if !has_jobs && messages.iter().all(|message| message.class() != Class::Run) {
            return event;
        }
        let strip = |message: Message| {
            let mut message = message.classify();
            match &mut message {
                Classified::Run(message) => strip_run(message),
                Classified::Framing(message) if has_jobs => self.strip_framing(message),
                Classified::Change(message) if has_jobs => strip_change(message),
                Classified::Total(message) if has_jobs => self.strip_total(message),
                Classified::Framing(_) | Classified::Change(_) | Classified::Total(_) => {}
                Classified::Name(_) | Classified::Request(_) => {}
            }
            message.into()
        };
        // The frames that the messages were read from hold the arguments too, so they are dropped.
        Event::Messages(*stream, messages.drain(..).map(strip).collect())
    }

    fn strip_framing(&mut self, message: &mut FramingMessage) {
        use FramingMessage::*;
        match message {
            Hello(hello) => strip_title(&mut hello.label),
            Snapshot(()) => self.totals.clear(),
            Stream(_) | Source(_) | Tick(_) | End(()) | Lost(()) => {}
        }
    }

    fn strip_total(&mut self, message: &mut TotalMessage) {
        use TotalMessage::*;
        match message {
            // A total replaces any earlier one of its name, so those that now share one are summed.
            FunctionTotal((total, _)) => {
                strip_name(&mut total.name);
                if let Some(earlier) = self.totals.get(&total.name) {
                    total.times.merge(&earlier.times);
                }
                self.totals.insert(total.name.clone(), total.clone());
            }
            Timeline(timeline) => {
                for name in timeline.slices.iter_mut().filter_map(|slice| slice.function.as_mut()) {
                    strip_name(name);
                }
            }
            PathDetail(_) | PhaseRss(_) | RssHistory(_) => {}
            // Only probes and importers send these.
            RssShares(_) | Heap(_) | Import(_) => {}
        }
    }
}

fn strip_change(message: &mut ChangeMessage) {
    use ChangeMessage::*;
    match message {
        Function(change) => {
            strip_name(&mut change.name);
            // Another job may have had the stripped name before.
            change.first = false;
        }
        Spans(spans) => {
            for span in &mut spans.spans {
                if let Subject::Function(name) = &mut span.subject {
                    strip_name(name);
                }
            }
        }
        OpenSpans(open) => {
            for (name, _) in &mut open.functions {
                strip_name(name);
            }
        }
        Sample(_) | Paths(_) | Measures(_) | Work(_) | Warning(_) => {}
        FunctionsThinned(()) | EventsLost(()) | Progress(_) => {}
        // Only probes and importers send these.
        Processors(_) | Counts(_) | PageFaults(_) | GaugeReadings(_) | Need(_) => {}
        ResourceUse(_) | Conflicts(_) | WaitPeriods(_) | LockState(_) => {}
        Sizes(_) | Verbose(_) | VerboseDropped(_) => {}
    }
}

fn strip_run(message: &mut RunMessage) {
    match message {
        RunMessage::Run(RunFact::Command(title)) => strip_title(title),
        RunMessage::Build(fact) => strip_fact(fact),
        RunMessage::ThreadStacks(threads) => {
            for thread in threads {
                if let ThreadActivity::Blocked(blocked) = &mut thread.activity {
                    blocked.target = None;
                }
            }
        }
        RunMessage::Profile(changes) => {
            changes.source_files.clear();
            changes.own_packages.clear();
            for file in changes.frames.iter_mut().filter_map(|frame| frame.file.as_mut()) {
                let name = Path::new(file).file_name().unwrap_or_default();
                *file = name.to_string_lossy().into_owned();
            }
        }
        RunMessage::Run(_) | RunMessage::Host(_) | RunMessage::Sampling(_) => {}
    }
}

fn strip_fact(fact: &mut BuildFact) {
    match fact {
        BuildFact::Process(process) => process.command.clone_from(&process.tool),
        // An imported job has no process, and its name comes from no command line.
        BuildFact::Job(job) if job.process.is_some() => strip_name(&mut job.name),
        BuildFact::Kill(kill) => {
            for name in kill.running.iter_mut().map(|job| &mut job.0).chain([&mut kill.victim]) {
                strip_name(name);
            }
        }
        BuildFact::Job(_)
        | BuildFact::Summary(_)
        | BuildFact::Dependencies(_)
        | BuildFact::Cause(_)
        | BuildFact::Usage(_) => {}
    }
}

/// A job's name begins with a file or a program. The words after that may be any arguments, and
/// a recording does not tell which of them were files. Our own remarks, such as `(link)`, stay.
fn strip_name(name: &mut String) {
    if let Some(space) = name.find(' ') {
        let remark = name.rfind(" (").filter(|_| name.ends_with(')'));
        name.replace_range(space..remark.unwrap_or(name.len()), "");
    }
}

/// The title of a command that `diff` has run through a shell is a whole command line.
fn strip_title(title: &mut String) {
    if title.contains([' ', '=']) {
        let first = simple_commands(title).into_iter().next();
        *title = first.map(|command| program_name(&command.words[0]).into()).unwrap_or_default();
    }
}
