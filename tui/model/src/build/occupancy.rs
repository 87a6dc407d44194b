//! How many jobs ran at each moment, and what follows from that: weighted time and idle slots.

use std::ops::Range;

use phasetop_ledger::Nanos;

use super::graph::Period;

/// So many of the stretches with the most idle time are kept.
const MOST_STRETCHES: usize = 10;
/// A shorter stretch is only one job handing its slot to the next.
const SHORTEST_STRETCH: Nanos = Nanos::from_millis(20);

/// A period in which some slots had no job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdleStretch {
    pub start: Nanos,
    pub duration: Nanos,
    /// Summed over the slots.
    pub idle: Nanos,
    /// The position of the job after whose end the build went on. `None` if no job was running.
    pub waited_for: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Occupancy {
    /// The number that the build was given, or the most jobs that ran at once if that is more.
    pub slots: u32,
    /// For each job, the sum over its moments of one part in the number of jobs then running.
    pub weighted: Vec<Nanos>,
    /// The time in which any job ran.
    pub busy: Nanos,
    /// In order of time.
    pub idle_stretches: Vec<IdleStretch>,
    /// The position of each job that any stretch has waited for, even one that is not kept.
    pub awaited: Vec<usize>,
}

/// At one moment, jobs end before others start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    End,
    Start,
}

impl Occupancy {
    /// Only the time within `range` counts. The number of slots, and which job a stretch waited for,
    /// still follow from the whole build.
    pub fn of(jobs: &[Period], given_slots: u32, range: &Range<Nanos>) -> Self {
        let lasting = jobs.iter().enumerate().filter(|(_, period)| period.end > period.start);
        let mut turns: Vec<(Nanos, Turn, usize)> = lasting
            .flat_map(|(job, period)| {
                [(period.start, Turn::Start, job), (period.end, Turn::End, job)]
            })
            .collect();
        // Of jobs that end together, as those that still run do, the oldest counts as the last.
        turns.sort_unstable_by_key(|&(time, turn, job)| {
            (time, turn, std::cmp::Reverse(jobs[job].start))
        });
        for (time, ..) in &mut turns {
            *time = range.start.max(*time).min(range.end);
        }
        let weighted = vec![Nanos::ZERO; jobs.len()];
        let mut occupancy = Self { slots: given_slots, weighted, ..Self::default() };
        // The weighted time that a job would have if it had run from the beginning.
        let (mut share_so_far, mut running, mut latest) = (Nanos::ZERO, 0_u32, Nanos::ZERO);
        let mut running_after = Vec::with_capacity(turns.len());
        for &(time, turn, job) in &turns {
            if running > 0 {
                share_so_far += Nanos((time - latest).0 / u64::from(running));
                occupancy.busy += time - latest;
            }
            latest = time;
            // While a job runs, its entry holds `share_so_far` as it was at the job's start.
            occupancy.weighted[job] = share_so_far - occupancy.weighted[job];
            running = if turn == Turn::Start { running + 1 } else { running - 1 };
            occupancy.slots = occupancy.slots.max(running);
            running_after.push(running);
        }
        occupancy.idle_stretches = idle_stretches(&turns, &running_after, occupancy.slots);
        occupancy.awaited.extend(occupancy.idle_stretches.iter().filter_map(|it| it.waited_for));
        keep_most_idle(&mut occupancy.idle_stretches);
        occupancy
    }
}

/// Goes back in time, so that it knows which job's end came last before the next start.
fn idle_stretches(turns: &[(Nanos, Turn, usize)], running: &[u32], slots: u32) -> Vec<IdleStretch> {
    let (mut stretches, mut awaited) = (Vec::<IdleStretch>::new(), None);
    for (pair, &running) in turns.windows(2).zip(running).rev() {
        let (start, (end, turn, job)) = (pair[0].0, pair[1]);
        awaited = if turn == Turn::End { awaited.or(Some(job)) } else { None };
        let duration = end - start;
        let idle = Nanos(duration.0.saturating_mul(u64::from(slots - running)));
        if idle == Nanos::ZERO || (awaited.is_none() && running > 0) {
            continue;
        }
        match stretches.last_mut() {
            Some(later) if later.waited_for == awaited && later.start == end => {
                (later.start, later.duration) = (start, later.duration + duration);
                later.idle += idle;
            }
            _ => stretches.push(IdleStretch { start, duration, idle, waited_for: awaited }),
        }
    }
    stretches.retain(|stretch| stretch.duration >= SHORTEST_STRETCH);
    stretches
}

/// Leaves those with the most idle time, in order of time.
pub fn keep_most_idle(stretches: &mut Vec<IdleStretch>) {
    stretches.sort_by_key(|stretch| std::cmp::Reverse(stretch.idle));
    stretches.truncate(MOST_STRETCHES);
    stretches.sort_by_key(|stretch| stretch.start);
}
