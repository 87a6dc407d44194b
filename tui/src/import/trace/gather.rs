//! Reads one file's events, and files each under its thread.

use std::fmt;
use std::io::Read;

use anyhow::{Result, bail};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use phasetop_protocol::Pid;
use serde::de::IgnoredAny;

use super::counters::Counters;
use super::event::{Event, Field, Key};
use super::json::{self, CutOff, Scanner};
use super::names::{Name, Names};
use super::notes::{Note, Notes};
use super::thread::Thread;
use super::{Moment, Span, Trace, Worker, llvm};

/// An array with so many items and no event among them is something else.
const TRIAL_ITEMS: u64 = 64;

/// The JSON is sound, but holds nothing to show.
#[derive(Debug)]
pub struct NoTrace(String);

impl fmt::Display for NoTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoTrace {}

/// A process or a thread, as the trace calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Absent,
    Number(i64),
    Text(Name),
}

pub fn gather(text: impl Read, names: &mut Names) -> Result<Trace> {
    let mut gatherer = Gatherer { names, state: State::default() };
    let cut_off = match gatherer.document(&mut Scanner::new(text)) {
        Ok(()) => None,
        Err(error) => Some(error.downcast::<CutOff>()?),
    };
    gatherer.finish(cut_off)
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
    /// Items of the array, and how many of them had a `ph`.
    items: u64,
    events: u64,
    last: Option<Moment>,
    epoch: Option<Moment>,
    /// Some event is named for a function, so that nested ones of one name are recursion.
    has_calls: bool,
}

impl Gatherer<'_> {
    /// Closing brackets may be missing: a program that is killed never writes them.
    fn document(&mut self, json: &mut Scanner<impl Read>) -> Result<()> {
        if json.eat(b'{')? {
            while !json.eat(b'}')? && json.peek()?.is_some() {
                let key: String = json.value()?;
                if !json.eat(b':')? {
                    return Err(json.expected("`:`"));
                }
                match &*key {
                    "traceEvents" => self.events(json)?,
                    "beginningOfTime" => {
                        self.state.epoch =
                            json.value::<Option<i64>>()?.and_then(|at| Field::Integer(at).time());
                    }
                    _ => _ = json.value::<IgnoredAny>()?,
                }
                separator(json, b'}')?;
            }
        } else {
            self.events(json)?;
        }
        match json.peek()? {
            Some(_) if self.state.events > 0 => Err(json.expected("the end of the trace")),
            _ => Ok(()),
        }
    }

    fn events(&mut self, json: &mut Scanner<impl Read>) -> Result<()> {
        if !json.eat(b'[')? {
            return Err(json.expected("a list of events"));
        }
        while !json.eat(b']')? && json.peek()?.is_some() {
            if json.peek()? == Some(b'{') {
                json.step(|text| {
                    let (event, len) = json::first_value(text)?;
                    self.add(&event, &text[..len]);
                    Ok(len)
                })?;
            } else {
                json.value::<IgnoredAny>()?;
                self.state.notes.add(Note::Malformed);
            }
            self.state.items += 1;
            if self.state.items == TRIAL_ITEMS && self.state.events == 0 {
                bail!(no_events());
            }
            separator(json, b']')?;
        }
        Ok(())
    }

    fn id(&mut self, field: &Field<'_>) -> Id {
        if let Field::Integer(number) = field {
            return Id::Number(*number);
        }
        let Some(text) = field.text() else { return Id::Absent };
        text.parse().map_or_else(|_| Id::Text(self.names.intern(&text)), Id::Number)
    }

    fn add(&mut self, event: &Event<'_>, text: &[u8]) {
        let Field::Text(ph) = &event.ph else {
            // Some producers end the list with `{}`, to spare themselves the last comma.
            if !text[1..].trim_ascii().starts_with(b"}") {
                self.state.notes.add(Note::Malformed);
            }
            return;
        };
        self.state.events += 1;
        let thread = (self.id(&event.pid), self.id(&event.tid));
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
        match (&**ph, &*name) {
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
                if !self.thread(thread).end_header(time) {
                    self.state.notes.add(Note::StrayEnd);
                }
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

    fn finish(self, cut_off: Option<CutOff>) -> Result<Trace> {
        let Self { names, state } = self;
        let State { mut threads, process_names, counters, mut notes, .. } = state;
        threads.retain(|_, thread| !thread.is_empty());
        let is_llvm = state.epoch.is_some()
            || llvm::is_author(threads.values().flat_map(Thread::spans), names);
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
        if workers.is_empty() {
            return refuse(state.events, cut_off, &notes);
        } else if is_llvm {
            llvm::name_work(&mut workers, names);
        }
        notes
            .places
            .extend(cut_off.iter().map(|cut| format!("{cut}: the events before that are shown")));
        Ok(Trace { workers, epoch: state.epoch, notes, is_cut_off: cut_off.is_some() })
    }
}

/// Steps over the comma after an item, unless the item was the last.
fn separator(json: &mut Scanner<impl Read>, closer: u8) -> Result<()> {
    if json.eat(b',')? || json.peek()?.is_none_or(|next| next == closer) {
        return Ok(());
    }
    Err(json.expected(&format!("`,` or `{}`", char::from(closer))))
}

fn refuse(events: u64, cut_off: Option<CutOff>, notes: &Notes) -> Result<Trace> {
    if let Some(cut_off) = cut_off {
        bail!("{cut_off}, before its first span");
    } else if events == 0 {
        bail!(no_events());
    }
    let reasons: String = notes.sentences().map(|sentence| format!("; {sentence}")).collect();
    bail!(NoTrace(format!("none of its events is a span (`X`, `B`) or a counter (`C`){reasons}")))
}

fn no_events() -> NoTrace {
    let wanted = "a list of objects with a `ph`, at the top or under `traceEvents`";
    NoTrace(format!("it is JSON, but has no trace events: {wanted}"))
}
