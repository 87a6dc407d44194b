//! The keys of `report --json` on native stacks. They are a promise, as those in `json.rs` are.

use std::collections::BTreeMap;

use phasetop_ledger::Bytes;
use phasetop_ledger::sampling::{SampleContext, ThreadActivity, ThreadStack};
use phasetop_model::model::{CodeScope, Model, WorkerNumber};
use phasetop_model::profile::{Libraries, SampleSet};
use serde::Serialize;

#[derive(Serialize)]
pub struct SamplingJson<'a> {
    period_ns: u64,
    samples: u64,
    blocked_samples: u64,
    unknown_samples: u64,
    /// Of the processes that have no probe, by the threads' names.
    threads: Vec<ThreadSamples<'a>>,
}

#[derive(Serialize)]
struct ThreadSamples<'a> {
    name: &'a str,
    samples: u64,
}

#[derive(Serialize)]
pub struct Symbol<'a> {
    name: &'a str,
    module: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    inlined: bool,
    /// `None` if the phase is unknown.
    path: Option<&'a [String]>,
    samples: u64,
    self_samples: u64,
    blocked_self_samples: u64,
    /// `None` if no page fault was sampled.
    rss_growth_bytes: Option<Bytes>,
    lines: Vec<LineJson<'a>>,
}

#[derive(Serialize)]
struct LineJson<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    samples: u64,
    self_samples: u64,
    blocked_samples: u64,
    rss_growth_bytes: Option<Bytes>,
}

#[derive(Serialize)]
pub struct ThreadJson<'a> {
    pid: u32,
    name: &'a str,
    worker: Option<WorkerNumber>,
    #[serde(flatten)]
    whereabouts: Whereabouts<'a>,
}

/// Where a thread was last seen. All are `None` for a worker that has not been.
#[derive(Default, Serialize)]
pub struct Whereabouts<'a> {
    tid: Option<u32>,
    state: Option<&'static str>,
    system_call: Option<&'a str>,
    waits_for: Option<&'a str>,
    stack: Option<Vec<FrameJson<'a>>>,
}

#[derive(Serialize)]
struct FrameJson<'a> {
    name: &'a str,
    module: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    inlined: bool,
}

/// `None` if sampling has never been on.
pub fn sampling(model: &Model) -> Option<SamplingJson<'_>> {
    let all = model.samples(&CodeScope::default());
    let by_thread = all.group_by(|context| match context {
        SampleContext::Thread(name) => Some(name),
        _ => None,
    });
    let threads = by_thread
        .into_iter()
        .filter_map(|(name, set)| Some(ThreadSamples { name: name?, samples: set.total().all() }));
    model.profile().has_begun().then(|| SamplingJson {
        period_ns: model.profile().period().0,
        samples: all.total().all(),
        blocked_samples: all.total().blocked,
        unknown_samples: all.unknown().all(),
        threads: threads.collect(),
    })
}

/// One row for each symbol and phase path, the most self samples first.
pub fn symbols<'a>(set: &SampleSet<'a>) -> Vec<Symbol<'a>> {
    let by_path = set.group_by(|context| match context {
        SampleContext::Spans(spans) => Some(&spans.phases[..]),
        SampleContext::Thread(_) => Some(&[][..]),
        SampleContext::Unknown => None,
    });
    let (profile, mut rows) = (set.profile, Vec::new());
    let unless_unknown = |bytes: Option<&Bytes>| {
        (!profile.rss_sites().is_empty()).then(|| bytes.copied().unwrap_or_default())
    };
    for (path, set) in by_path {
        let (mut by_symbol, mut by_line) = (BTreeMap::new(), BTreeMap::new());
        let place = |id| (&profile.frame(id).file, profile.frame(id).line);
        for (id, bytes) in set.rss_growth() {
            *by_symbol.entry(profile.symbol(id)).or_default() += bytes;
            *by_line.entry((profile.symbol(id), place(id))).or_default() += bytes;
        }
        rows.extend(set.symbols(Libraries::Shown).into_iter().map(|row| {
            let (frame, symbol) = (profile.frame(row.frame), profile.symbol(row.frame));
            let lines = row.lines.iter().map(|row| LineJson {
                file: profile.frame(row.frame).file.as_deref(),
                line: profile.frame(row.frame).line,
                samples: row.total.all(),
                self_samples: row.own.all(),
                blocked_samples: row.total.blocked,
                rss_growth_bytes: unless_unknown(by_line.get(&(symbol, place(row.frame)))),
            });
            Symbol {
                name: &frame.name,
                module: &frame.module,
                file: frame.file.as_deref(),
                line: frame.line,
                inlined: row.is_inlined,
                path,
                samples: row.total.all(),
                self_samples: row.own.all(),
                blocked_self_samples: row.own.blocked,
                rss_growth_bytes: unless_unknown(by_symbol.get(&symbol)),
                lines: lines
                    .filter(|line| is_listed(line.samples, line.rss_growth_bytes))
                    .collect(),
            }
        }));
    }
    rows.retain(|row| is_listed(row.samples, row.rss_growth_bytes));
    rows.sort_by_key(|row| std::cmp::Reverse((row.self_samples, row.samples)));
    rows
}

/// The other frames of a page fault's stack may have neither samples nor memory.
fn is_listed(samples: u64, rss_growth: Option<Bytes>) -> bool {
    samples > 0 || rss_growth > Some(Bytes::ZERO)
}

/// The samples of each function.
pub fn by_function(model: &Model) -> BTreeMap<Option<&str>, SampleSet<'_>> {
    model.profile().select_with_rss_sites().group_by(|context| match context {
        SampleContext::Spans(spans) => spans.function.as_deref(),
        _ => None,
    })
}

pub fn threads(model: &Model) -> Vec<ThreadJson<'_>> {
    let rows = model.thread_stacks().map(|(thread, worker)| ThreadJson {
        pid: thread.pid.0,
        name: &thread.name,
        worker: worker.map(|worker| worker.number),
        whereabouts: whereabouts(model, thread),
    });
    rows.collect()
}

pub fn by_worker(model: &Model) -> BTreeMap<WorkerNumber, Whereabouts<'_>> {
    let threads = model.thread_stacks();
    threads
        .filter_map(|(thread, worker)| Some((worker?.number, whereabouts(model, thread))))
        .collect()
}

pub fn whereabouts<'a>(model: &'a Model, thread: &'a ThreadStack) -> Whereabouts<'a> {
    let (state, blocked) = match &thread.activity {
        ThreadActivity::Running => ("running", None),
        ThreadActivity::Stopped => ("stopped", None),
        ThreadActivity::Blocked(blocked) => ("blocked", Some(blocked)),
    };
    let frames =
        model.profile().stack(thread.stack).map(|id| model.profile().frame(id)).map(|frame| {
            FrameJson {
                name: &frame.name,
                module: &frame.module,
                file: frame.file.as_deref(),
                line: frame.line,
                inlined: frame.is_inlined,
            }
        });
    Whereabouts {
        tid: Some(thread.thread.0),
        state: Some(state),
        system_call: blocked.and_then(|blocked| blocked.call.as_deref()),
        waits_for: blocked.and_then(|blocked| blocked.target.as_deref()),
        stack: Some(frames.collect()),
    }
}
