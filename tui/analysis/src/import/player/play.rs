//! Cuts a run into ticks, and advances each worker's playback from one to the next.

use std::ops::RangeInclusive;

use phasetop_ledger::import::ImportFact;
use phasetop_ledger::message::{Origin, WorkerName};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Message, Nanos, WorkerId, name};

use super::gauges::GaugePlayback;
use super::jobs::JobPlayback;
use super::output::Output;
use super::playback::Playback;
use super::rss::Rss;
use super::summaries;
use crate::grouping::Grouping;
use crate::import::load::Load;
use crate::import::spans::{Moment, Names, Run, Worker, jobs_of_flows};

/// How many ticks a run is cut into.
const TICKS: RangeInclusive<u64> = 4..=400;
/// Each running worker costs a flush at each tick, which takes as long as dozens of spans. A run
/// with many workers at once gets fewer ticks, to stay near this many flushes.
const FLUSHES: f64 = 16_000.0;
/// Caps the single spans that are sent besides the totals. A larger run sends its longest.
const SINGLE_SPANS: usize = 1_000_000;

pub fn play(mut run: Run, names: &Names, load: &Load) {
    if run.jobs.list.is_empty() {
        run.jobs = jobs_of_flows(&run);
    }
    let lifetimes: Vec<_> = run.workers.iter().map(Worker::lifetime).collect();
    let readings = run.rss.iter().flatten().map(|&(time, _)| time);
    let moments = lifetimes.iter().flatten().flat_map(|&(start, end)| [start, end]).chain(readings);
    let zero = moments.clone().min().unwrap_or_default();
    let length = moments.max().unwrap_or_default().abs_diff(zero);
    let lived: f64 =
        lifetimes.iter().flatten().map(|&(start, end)| end.abs_diff(start) as f64).sum();
    let ticks = ((FLUSHES * length as f64 / lived) as u64).clamp(*TICKS.start(), *TICKS.end());
    let mut rss = Rss::new(run.rss);
    let is_thinned =
        run.workers.iter().map(|worker| worker.spans.len()).sum::<usize>() > SINGLE_SPANS;
    let started =
        run.epoch.and_then(|epoch| u64::try_from(epoch.checked_add(zero)?).ok()).map(Nanos);
    let mut output = Output::new(load.open_stream(Origin::Trace, started), run.notes, names);
    output.send(Message::from(ImportFact::Reading(run.reading)));
    let mut summaries = summaries::includers(&run.workers, names);
    for grouping in Grouping::ALL {
        summaries.extend(summaries::group_totals(&run.workers, names, grouping));
    }
    summaries.push(ImportFact::GroupTotalsEnd);

    let mut jobs = JobPlayback::new(run.jobs, zero, &mut output.outlet);
    let mut gauges = GaugePlayback::new(&mut run.workers, zero, &mut output.outlet);
    let starts = lifetimes.iter().map(|life| Nanos(life.map_or(0, |life| life.0.abs_diff(zero))));
    let mut waiting: Vec<(Nanos, Worker)> = starts.zip(run.workers).collect();
    waiting.sort_by_key(|&(start, _)| start);
    let mut waiting = (1..).map(WorkerId).zip(waiting).peekable();
    let mut unfinished = Vec::new();
    for tick in 1..=ticks {
        let time = Nanos((u128::from(length) * u128::from(tick) / u128::from(ticks)) as u64);
        output.send(Message::Sample(rss.sample(time, zero.saturating_add_unsigned(time.0))));
        let mut running = std::mem::take(&mut unfinished).into_iter();
        let share = SINGLE_SPANS / ticks as usize / running.len().max(1);
        // A playback is made only when its turn comes: most of a folder's end within one tick.
        while let Some(mut playback) = running.next().or_else(|| {
            let (id, (start, worker)) = waiting.next_if(|(_, (start, _))| *start <= time)?;
            if run.workers_are_files {
                output.sum_up_as_file(id, name::bounded(&worker.name).into());
            }
            Some(introduce(id, start, worker, zero, &mut output))
        }) {
            playback.tally.keep_spans(if is_thinned { share.max(16) } else { usize::MAX });
            if playback.advance(time, &mut output) {
                unfinished.push(playback);
            }
        }
        gauges.advance(if tick == ticks { Nanos::MAX } else { time }, &mut output.outlet);
        jobs.advance(if tick == ticks { Nanos::MAX } else { time }, names, &mut output.outlet);
        if tick == ticks {
            // These hold for the whole run, so a replay must not have them before its end.
            for message in summaries.drain(..).map(Message::from).chain(output.notes.warnings()) {
                output.outlet.send(message);
            }
        }
        output.send(Message::Tick(time));
        if !load.report_added_up(tick as f64 / ticks as f64) {
            return;
        }
    }
    if !run.is_cut_off {
        output.send(Message::End(()));
    }
}

fn introduce(
    id: WorkerId,
    started: Nanos,
    mut worker: Worker,
    zero: Moment,
    output: &mut Output<'_>,
) -> Playback {
    let name = name::bounded(&worker.name).into_owned();
    output.send(Message::Worker(WorkerName { id, name, pid: worker.pid, started }));
    let counters = std::mem::take(&mut worker.counters);
    let mut playback = Playback::new(id, started, worker, zero);
    for (name, value) in counters {
        playback.tally.count(output.outlet.counter(&name), value);
    }
    playback
}
