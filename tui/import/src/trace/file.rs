//! Recognises and reads a single trace.

use std::io::Read;

use anyhow::{Result, bail};
use foldhash::HashMap;
use phasetop_ledger::build::{Dependency, GraphSource};
use phasetop_ledger::import::ImportMethod;
use phasetop_ledger::{JobId, Pid, name};

use super::document::Document;
use super::gather::FileEvents;
use super::label::SpanLabels;
use super::naming::{SpanNamer, SpellingCache};
use super::spelling::Demangler;
use super::thread::{Id, TraceThread};
use crate::decoration::{self, Undecorated};
use crate::foreign::Foreign;
use crate::input::Input;
use crate::load::Load;
use crate::options::ImportOptions;
use crate::player;
use crate::spans::{
    Flow, ImportedJob, ImportedJobs, ImportedRun, ImportedWorker, Levels, Names, Note,
};

pub const NAME: &str = "Trace Event JSON";

pub fn recognise(first_line: &str) -> bool {
    opens_json(&decoration::without_any(name::head(first_line.trim(), 256)))
}

/// A log may start with a bracket too: `[12:00:01]`, or a message of cargo or rustc in JSON.
fn opens_json(line: &str) -> bool {
    let line = line.trim_start();
    match (line.strip_prefix('['), line.strip_prefix('{')) {
        (Some(rest), _) => matches!(rest.trim_start().chars().next(), None | Some('{' | ']')),
        (_, Some(rest)) => {
            !rest.starts_with("\"reason\"") && !rest.starts_with("\"$message_type\"")
        }
        _ => false,
    }
}

pub fn read(input: Input<'_>, load: &Load) -> Result<()> {
    let mut names = Names::default();
    let run = TraceParser::new(&load.options, Demangler::default()).parse(input, &mut names)?;
    player::play(run, &names, load);
    Ok(())
}

/// Parses traces one after another. All of them must be given the same `names`.
pub struct TraceParser<'a> {
    options: &'a ImportOptions,
    labels: SpanLabels,
    cache: SpellingCache,
}

impl<'a> TraceParser<'a> {
    pub fn new(options: &'a ImportOptions, demangler: Demangler) -> Self {
        Self { options, labels: SpanLabels::new(options), cache: SpellingCache::new(demangler) }
    }

    /// `input` is at the line that was recognised.
    pub fn parse(&mut self, mut input: Input<'_>, names: &mut Names) -> Result<ImportedRun> {
        let is_bare = input.peek_line()?.is_some_and(|line| opens_json(&line));
        let line_number = input.line_number();
        let text: Box<dyn Read> = if is_bare {
            Box::new(input.into_text())
        } else {
            Box::new(Undecorated::new(input.into_text()))
        };
        self.labels.all.clear();
        let mut gathered = FileEvents::default();
        let document =
            Document::read(text, line_number, |event| gathered.add(event, &mut self.labels))?;
        gathered.choose_threads();
        self.assemble(gathered, document, names)
    }

    fn assemble(
        &mut self,
        gathered: FileEvents,
        document: Document,
        names: &mut Names,
    ) -> Result<ImportedRun> {
        let FileEvents {
            mut threads,
            process_names,
            mut counters,
            mut notes,
            last,
            resolution,
            flows,
            ..
        } = gathered;
        notes.merge(document.notes);
        let labels = &self.labels;
        // The rule for an unknown producer looks at how spans nest.
        for thread in threads.values_mut() {
            thread.pair(labels, &mut notes);
        }
        let spans = threads.values().map(TraceThread::spans);
        let argument_lists = spans.clone().flatten().filter_map(|span| span.arguments);
        if !self.options.fields().all(|field| labels.any_has(field, argument_lists.clone())) {
            notes.add(Note::NoChosenField);
        }
        let mut namer = SpanNamer::new(
            spans,
            labels,
            document.is_own_export,
            self.options,
            &mut self.cache,
            names,
        );
        let is_like_llvm =
            document.epoch.is_some() || namer.producer.is_some_and(|known| known.is_like_llvm);
        let repeats_functions = !namer.producer.is_some_and(|known| known.has_calls);
        let resolution = resolution.unwrap_or_default();

        let text = |id: Id| match id {
            Id::Absent => "0".to_owned(),
            Id::Number(number) => number.to_string(),
            Id::Text(name) => labels.texts.text(name).to_owned(),
        };
        let mut workers: Vec<(Id, ImportedWorker)> = Vec::new();
        let mut worker_of_thread = HashMap::default();
        for ((pid, tid), mut thread) in threads {
            let name = match std::mem::take(&mut thread.name) {
                _ if thread.is_async => format!("async-{}", text(tid)),
                name if name.is_empty() => format!("thread-{}", text(tid)),
                name => name,
            };
            let (spans, unclosed) =
                thread.into_spans(last.unwrap_or_default(), is_like_llvm, labels, &mut notes);
            let had_spans = !spans.is_empty();
            let spans: Vec<_> = spans.into_iter().filter_map(|span| namer.name(span)).collect();
            // A thread with no work on it, such as Bazel's critical path, is no worker.
            if !had_spans || !spans.is_empty() {
                worker_of_thread.insert((pid, tid), workers.len());
                workers.push((
                    pid,
                    ImportedWorker {
                        name,
                        spans,
                        unclosed,
                        repeats_functions,
                        resolution,
                        ..ImportedWorker::default()
                    },
                ));
            }
        }
        let has_many_processes = workers.iter().any(|(pid, _)| *pid != workers[0].0);
        let rss = counters.take_rss();
        add_counters(counters.last_values(&mut notes), &mut workers);
        let workers = workers.into_iter().map(|(id, worker)| {
            let name = match process_names.get(&id).filter(|name| !name.is_empty()) {
                _ if !has_many_processes => worker.name,
                None => format!("process {} {}", text(id), worker.name),
                Some(process) => format!("{process}[{}] {}", text(id), worker.name),
            };
            let pid =
                if let Id::Number(pid) = id { u32::try_from(pid).ok().map(Pid) } else { None };
            ImportedWorker { name, pid, ..worker }
        });
        let workers: Vec<ImportedWorker> = workers.collect();

        let cut =
            document.cut_off.map(|position| format!("it is cut off in the value at {position}"));
        if workers.is_empty() && rss.is_empty() {
            if let Some(cut) = cut {
                bail!("{cut}, before its first span");
            }
            let reasons: String = notes.sentences().map(|reason| format!("; {reason}")).collect();
            bail!(Foreign(format!("none of its events is a span or a counter{reasons}")));
        }
        // LLVM writes its metadata last, right after the spans that enclose all others.
        let lacks_end = is_like_llvm && document.is_list_open && process_names.is_empty();
        let cut =
            cut.map(|cut| format!("{cut}: the events before that are shown")).or(lacks_end.then(
                || "it is cut off between two events: the outermost spans may be missing".into(),
            ));
        let is_cut_off = cut.is_some();
        notes.details.extend(cut);
        let flows = (flows.into_iter())
            .filter_map(|(key, flow)| Some(Flow { worker: *worker_of_thread.get(&key)?, ..flow }));
        Ok(ImportedRun {
            workers,
            rss,
            epoch: document.epoch,
            jobs: reported_path(namer.critical_path),
            flows: flows.collect(),
            reading: ImportMethod { format: NAME.into(), ..namer.reading },
            notes,
            is_cut_off,
            ..ImportedRun::default()
        })
    }
}

/// Makes each step of a critical path that the producer has worked out need the one before it.
fn reported_path(mut steps: Vec<ImportedJob>) -> ImportedJobs {
    steps.sort_by_key(|step| (step.start, step.end));
    for (index, step) in (0_u32..).zip(&mut steps) {
        let previous = index.checked_sub(1).map(|previous| Dependency::on_end_of(JobId(previous)));
        step.needs = Some(Vec::from_iter(previous));
    }
    ImportedJobs { source: GraphSource::ReportedPath, list: steps, ..ImportedJobs::default() }
}

/// Gives each counter to the first worker of its process, or to one that is made for it.
fn add_counters(counters: Vec<(Id, String, u64, Levels)>, workers: &mut Vec<(Id, ImportedWorker)>) {
    let first_workers = workers.iter().enumerate().rev().map(|(at, (pid, _))| (*pid, at));
    let mut first_of_process: HashMap<Id, usize> = first_workers.collect();
    for (pid, name, value, history) in counters {
        let holder = *first_of_process.entry(pid).or_insert_with(|| {
            workers.push((
                pid,
                ImportedWorker { name: "counters".into(), ..ImportedWorker::default() },
            ));
            workers.len() - 1
        });
        workers[holder].1.gauges.push((name.clone(), history));
        workers[holder].1.counters.push((name, value));
    }
}
