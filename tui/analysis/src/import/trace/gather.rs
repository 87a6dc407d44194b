//! Reads one file's events, and files each under its thread.

use std::io::Read;

use anyhow::{Result, bail};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use phasetop_ledger::Pid;

use super::counters::Counters;
use super::document::{Document, NoTrace};
use super::event::{Event, Field, Key};
use super::json::CutOff;
use super::llvm;
use super::thread::{Id, Thread};
use crate::export::{FUNCTION_CATEGORY, FUNCTION_THREADS};
use crate::import::spans::{Moment, Names, Note, Notes, Run, Span, Worker};

pub fn gather(text: impl Read, line_number: u64, names: &mut Names) -> Result<Run> {
    let mut gatherer = Gatherer { names, state: State::default() };
    let document =
        Document::read(text, line_number, |ph, event, text| gatherer.add(ph, event, text))?;
    gatherer.finish(document)
}

struct Gatherer<'a> {
    names: &'a mut Names,
    state: State,
}

#[derive(Default)]
struct State {
    threads: IndexMap<(Id, Id), Thread, RandomState>,
    process_names: HashMap<Id, String>,
    counters: Counters,
    notes: Notes,
    last: Option<Moment>,
    /// Some event is named for a function, so that nested ones of one name are recursion.
    has_calls: bool,
}

impl Gatherer<'_> {
    fn id(&mut self, field: &Field<'_>) -> Id {
        if let Field::Integer(number) = field {
            return Id::Number(*number);
        }
        let Some(text) = field.text() else { return Id::Absent };
        text.parse().map_or_else(|_| Id::Text(self.names.intern(&text)), Id::Number)
    }

    fn add(&mut self, ph: &str, event: &Event<'_>, text: &[u8]) {
        let mut thread = (self.id(&event.pid), self.id(&event.tid));
        if let Id::Number(tid) = &mut thread.1
            && event.cat.text().as_deref() == Some(FUNCTION_CATEGORY)
        {
            *tid = tid.saturating_sub_unsigned(FUNCTION_THREADS);
        }
        let name = event.name.text().unwrap_or_default();
        let state = &mut self.state;
        if ph == "M" {
            let given = event.args.subject.as_deref().unwrap_or_default().to_owned();
            match &*name {
                "process_name" => _ = state.process_names.insert(thread.0, given),
                "thread_name" => state.threads.entry(thread).or_default().name = given,
                _ => {}
            }
            return;
        } else if event.args.key == Key::Average && name.starts_with("Total ") {
            return;
        }
        let Some(time) = event.ts.time() else { return state.notes.add(Note::Malformed) };
        state.last = state.last.max(Some(time));
        match (ph, &*name) {
            ("X", _) => {
                let duration = event.dur.time().or_else(|| event.tdur.time());
                let Some(duration) = duration.filter(|&duration| duration >= 0) else {
                    return state.notes.add(Note::NoDuration);
                };
                if event.dur.time().is_none() {
                    state.notes.add(Note::ThreadDuration);
                }
                state.last = state.last.max(Some(time + duration));
                let span = Span { end: time + duration, ..self.span(event, &name, time) };
                self.thread(thread).whole(span);
            }
            ("B", _) => {
                let span = self.span(event, &name, time);
                self.thread(thread).begin(span);
            }
            ("E", _) => {
                let name = (!name.is_empty()).then(|| self.names.intern(&name));
                self.thread(thread).end(time, name);
            }
            ("b", llvm::HEADER) => {
                let span = self.span(event, &name, time);
                self.thread(thread).begin_header(span);
            }
            ("e", llvm::HEADER) => {
                state.threads.entry(thread).or_default().end_header(time, &mut state.notes);
            }
            ("b" | "e" | "S" | "F", _) => state.notes.add(Note::Async),
            ("C", _) => state.counters.add(thread.0, &name, event.id.text().as_deref(), time, text),
            // Instants, flows, samples and the like last no time.
            _ => {}
        }
    }

    fn thread(&mut self, key: (Id, Id)) -> &mut Thread {
        self.state.threads.entry(key).or_default()
    }

    fn span(&mut self, event: &Event<'_>, name: &str, start: Moment) -> Span {
        let name = Some(self.names.intern(if name.is_empty() { "(unnamed)" } else { name }));
        let (phase, function) = match event.cat.text().as_deref() {
            // viztracer's "function entry and exit".
            Some("fee" | "FEE") => (name, name),
            Some(FUNCTION_CATEGORY) => (None, name),
            _ => {
                let unit = event.args.subject.as_deref().filter(|_| event.args.key != Key::Name);
                let unit = unit.filter(|unit| !unit.is_empty());
                return Span {
                    start,
                    end: start,
                    phase: name,
                    function: unit.map(|unit| self.names.intern(unit)),
                };
            }
        };
        self.state.has_calls = true;
        Span { start, end: start, phase, function }
    }

    fn finish(self, document: Document) -> Result<Run> {
        let Self { names, state } = self;
        let State { mut threads, process_names, mut counters, mut notes, .. } = state;
        let (epoch, cut_off, rss) = (document.epoch, document.cut_off, counters.take_rss());
        notes.merge(document.notes);
        threads.retain(|_, thread| !thread.is_empty());
        let is_llvm =
            epoch.is_some() || llvm::is_author(threads.values().flat_map(Thread::spans), names);
        let has_many_processes = threads
            .keys()
            .any(|(pid, _)| Some(pid) != threads.keys().next().map(|(first, _)| first));
        let text = |id: Id| match id {
            Id::Absent => "0".to_owned(),
            Id::Number(number) => number.to_string(),
            Id::Text(name) => names.text(name).to_owned(),
        };
        let worker = |pid: Id, name: String, spans| {
            let process = process_names.get(&pid).cloned().unwrap_or_default();
            let name = match (has_many_processes, process.is_empty()) {
                (false, _) => name,
                (true, true) => format!("process {} {name}", text(pid)),
                (true, false) => format!("{process}[{}] {name}", text(pid)),
            };
            let pid =
                if let Id::Number(pid) = pid { u32::try_from(pid).ok().map(Pid) } else { None };
            Worker {
                name,
                pid,
                spans,
                shift: 0,
                repeats_functions: !state.has_calls,
                counters: Vec::new(),
            }
        };
        let (mut workers, mut first_of_process) = (Vec::new(), HashMap::default());
        for ((pid, tid), mut thread) in threads {
            let name = Some(std::mem::take(&mut thread.name)).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("thread-{}", text(tid)));
            let spans = thread.into_spans(state.last.unwrap_or_default(), is_llvm, &mut notes);
            first_of_process.entry(pid).or_insert(workers.len());
            workers.push(worker(pid, name, spans));
        }
        for (pid, name, value) in counters.last_values(&mut notes) {
            let holder = *first_of_process.entry(pid).or_insert_with(|| {
                workers.push(worker(pid, "counters".into(), Vec::new()));
                workers.len() - 1
            });
            workers[holder].counters.push((name, value));
        }
        if workers.is_empty() && rss.is_empty() {
            return refuse(cut_off, &notes);
        } else if is_llvm {
            llvm::name_work(&mut workers, names);
        }
        // LLVM writes its metadata last, right after the spans that enclose all others.
        let lacks_end = is_llvm && document.is_list_open && process_names.is_empty();
        if lacks_end {
            notes.details.push(
                "it is cut off between two events: the outermost spans may be missing".into(),
            );
        }
        notes
            .details
            .extend(cut_off.iter().map(|cut| format!("{cut}: the events before that are shown")));
        Ok(Run {
            workers,
            rss,
            epoch,
            notes,
            is_cut_off: lacks_end || cut_off.is_some(),
            ..Run::default()
        })
    }
}

fn refuse(cut_off: Option<CutOff>, notes: &Notes) -> Result<Run> {
    if let Some(cut_off) = cut_off {
        bail!("{cut_off}, before its first span");
    }
    let reasons: String = notes.sentences().map(|sentence| format!("; {sentence}")).collect();
    bail!(NoTrace(format!("none of its events is a span (`X`, `B`) or a counter (`C`){reasons}")))
}
