//! Turns any importer's spans into the messages that a probe would have sent, tick by tick.

mod jobs;
mod playback;
mod rss;

use std::ops::RangeInclusive;

use phasetop_ledger::message::{Origin, WorkerName};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Message, Nanos, WorkerId, name};

use super::load::Load;
use super::spans::{Moment, Names, Run, Worker};
use jobs::JobPlayback;
use playback::{Output, Playback};
use rss::Rss;

/// How many ticks a run is cut into.
const TICKS: RangeInclusive<u64> = 20..=400;
/// Each running worker costs a flush at each tick. A run with thousands of workers at once gets
/// fewer ticks, to stay near this many flushes.
const FLUSHES: f64 = 500_000.0;
/// Caps the single spans that are sent besides the totals. A larger run sends its longest.
const SINGLE_SPANS: usize = 1_000_000;

pub fn play(run: Run, names: &Names, load: &Load) {
    let lives: Vec<_> = run.workers.iter().map(Worker::lifetime).collect();
    let readings = run.rss.iter().flatten().map(|&(time, _)| time);
    let moments = lives.iter().flatten().flat_map(|&(start, end)| [start, end]).chain(readings);
    let zero = moments.clone().min().unwrap_or_default();
    let length = moments.max().unwrap_or_default().abs_diff(zero);
    let lived: f64 = lives.iter().flatten().map(|life| life.1.abs_diff(life.0) as f64).sum();
    let ticks = ((FLUSHES * length as f64 / lived) as u64).clamp(*TICKS.start(), *TICKS.end());
    let mut rss = Rss::new(run.rss);
    let is_thinned =
        run.workers.iter().map(|worker| worker.spans.len()).sum::<usize>() > SINGLE_SPANS;
    let started =
        run.epoch.and_then(|epoch| u64::try_from(epoch.checked_add(zero)?).ok()).map(Nanos);
    let mut output = Output::new(load.open_stream(Origin::Trace, started), run.notes, names);

    let mut jobs = JobPlayback::new(run.jobs, zero, &mut output.outlet);
    let starts = lives.iter().map(|life| Nanos(life.map_or(0, |life| life.0.abs_diff(zero))));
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
            Some(introduce(id, start, worker, zero, &mut output))
        }) {
            playback.tally.keep_spans(if is_thinned { share.max(16) } else { usize::MAX });
            if playback.advance(time, &mut output) {
                unfinished.push(playback);
            }
        }
        jobs.advance(if tick == ticks { Nanos::MAX } else { time }, names, &mut output.outlet);
        if tick == ticks {
            output.notes.warnings().for_each(|warning| output.outlet.send(warning));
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
    worker: Worker,
    zero: Moment,
    output: &mut Output<'_>,
) -> Playback {
    let name = name::bounded(&worker.name).into_owned();
    output.send(Message::Worker(WorkerName { id, name, pid: worker.pid, started }));
    let zero = zero.saturating_sub(worker.shift);
    let mut playback = Playback::new(id, started, worker.spans, zero, worker.repeats_functions);
    for (name, value) in worker.counters {
        playback.tally.count(output.outlet.counter(&name), value);
    }
    playback
}
