//! The parts of `report --json` that are about memory.

use phasetop_ledger::{Bytes, Nanos};
use phasetop_model::model::{Allocations, Hotness, Model, Place, Thresholds, Worker, WorkerNumber};
use serde::Serialize;

use super::memory::MOST_RISES;

/// How many of the places that took a part of a rise, or of the peak, are listed.
const MOST_TAKERS: usize = 20;

#[derive(Serialize)]
pub struct Allocation<'a> {
    /// In decimal. As a number, most readers of JSON would round it.
    id: String,
    path: Vec<&'a str>,
    count: u64,
    bytes: Bytes,
    /// The quality of `count` and `bytes`.
    quality: &'static str,
    live_bytes: Option<Bytes>,
    peak_bytes: Option<Bytes>,
    mean_lifetime_ns: Option<Nanos>,
    /// The three before this are estimates.
    sampled: bool,
    class: Option<&'static str>,
    counted_bytes: Option<Bytes>,
}

pub fn allocations<'a>(
    model: &'a Model,
    contexts: &[Allocations],
    thresholds: &Thresholds,
) -> Vec<Allocation<'a>> {
    let quality = model.completeness_without_jobs().combine(model.edge_quality()).word();
    let sampled = !model.is_memory_profile();
    let allocation = |context: &Allocations| Allocation {
        id: model.stack_id(context.path).0.to_string(),
        path: model.names.path_names(context.path),
        count: context.count,
        bytes: context.bytes,
        quality,
        live_bytes: sampled.then_some(context.live),
        peak_bytes: sampled.then_some(context.peak),
        mean_lifetime_ns: context.mean_lifetime,
        sampled,
        class: context.class(thresholds).map(Hotness::word),
        counted_bytes: (context.counted.blocks > 0).then_some(context.counted.live),
    };
    contexts.iter().map(allocation).collect()
}

#[derive(Serialize)]
pub struct HolderJson<'a> {
    bytes: Bytes,
    symbol: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    callers: Vec<&'a str>,
    function: Option<&'a str>,
    path: Vec<&'a str>,
}

pub fn held_at_peak(model: &Model) -> Option<Vec<HolderJson<'_>>> {
    let holders = model.peak()?.holders.into_iter().take(MOST_TAKERS).map(|holder| HolderJson {
        bytes: holder.bytes,
        symbol: holder.code.map(|code| &*code.name),
        file: holder.code.and_then(|code| code.file.as_deref()),
        line: holder.code.and_then(|code| code.line),
        callers: holder.callers,
        function: holder.function,
        path: holder.phases,
    });
    Some(holders.collect())
}

#[derive(Serialize)]
pub struct RiseJson<'a> {
    from_ns: Nanos,
    until_ns: Nanos,
    before_bytes: Bytes,
    after_bytes: Bytes,
    running: Vec<RunningJson<'a>>,
    taken_by: Option<Vec<TakerJson<'a>>>,
}

#[derive(Serialize)]
struct RunningJson<'a> {
    worker: WorkerNumber,
    function: Option<&'a str>,
    path: Vec<&'a str>,
}

#[derive(Serialize)]
struct TakerJson<'a> {
    #[serde(flatten)]
    place: RunningJson<'a>,
    bytes: Bytes,
}

pub fn rises<'a>(model: &'a Model) -> Vec<RiseJson<'a>> {
    let running = |(worker, (function, path)): (Worker<'a>, Place<'a>)| RunningJson {
        worker: worker.number,
        function,
        path: model.names.path_names(path),
    };
    let rss = model.rss();
    let rises = rss.rises().into_iter().take(MOST_RISES).map(|rise| {
        let causes = model.causes_of(rise, &rss);
        let takers = (causes.takers.iter().take(MOST_TAKERS)).map(|taker| TakerJson {
            place: running((taker.worker, taker.place)),
            bytes: taker.bytes,
        });
        RiseJson {
            from_ns: rise.from,
            until_ns: rise.until,
            before_bytes: rise.before,
            after_bytes: rise.after,
            taken_by: causes.has_page_faults.then(|| takers.collect()),
            running: causes.running.into_iter().map(running).collect(),
        }
    });
    rises.collect()
}
