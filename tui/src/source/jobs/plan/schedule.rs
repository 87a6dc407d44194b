//! Plays the rest of a build on its job slots, with the times that its commands took before.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use phasetop_ledger::Nanos;
use phasetop_ledger::build::JobPool;

/// The ratio of this build's times to the earlier ones is taken for 1 until this share is done.
const WARM_UP: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepState {
    /// It is up to date, or has no command.
    Skipped,
    Waiting,
    /// For so long.
    Running(Nanos),
    /// It took so long, if it was seen to run.
    Done(Option<Nanos>),
}

impl StepState {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Waiting | Self::Running(_))
    }
}

/// One node of a build's graph.
#[derive(Clone, Debug)]
pub struct PlanStep {
    /// Positions in the list of steps.
    pub needs: Vec<usize>,
    /// How long it took in an earlier build.
    pub earlier: Option<Nanos>,
    pub state: StepState,
    pub pool: Option<JobPool>,
}

/// The steps that are ready or running in one of ninja's pools.
#[derive(Default)]
struct PoolQueue {
    /// How many of them run, or wait only for a slot.
    admitted: u32,
    held: BinaryHeap<Reverse<usize>>,
}

/// The positions of the steps, each after all that it needs. A cycle is cut where it closes.
pub fn in_order(steps: &[PlanStep]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; steps.len()]);
    let mut stack = Vec::from_iter((0..steps.len()).rev().map(|step| (step, false)));
    while let Some((step, is_return)) = stack.pop() {
        if is_return {
            order.push(step);
        } else if !std::mem::replace(&mut is_seen[step], true) {
            stack.push((step, true));
            stack.extend(steps[step].needs.iter().map(|&need| (need, false)));
        }
    }
    order
}

/// `None` unless at least half of the unfinished commands have earlier times.
///
/// The build has `slots`, and has been seen to run `most_at_once`. If it leaves commands waiting that
/// are ready, as a limit on the load makes it, it has no more slots than that.
pub fn time_left(steps: &[PlanStep], slots: usize, most_at_once: usize) -> Option<Nanos> {
    let rest = remaining_times(steps)?;
    let mut needed_by = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        for &need in &step.needs {
            needed_by[need].push(index);
        }
    }
    let mut unmet = Vec::from_iter(steps.iter().map(|step| step.needs.len()));
    let (mut ready, mut ends, mut now) = (BinaryHeap::new(), BinaryHeap::new(), Nanos::ZERO);
    let mut released = Vec::from_iter((0..steps.len()).filter(|&step| unmet[step] == 0));
    let mut slots = slots.max(most_at_once).max(1);
    let mut pools = HashMap::<u32, PoolQueue>::default();
    for (index, step) in steps.iter().enumerate() {
        if let StepState::Running(_) = step.state {
            ends.push(Reverse((rest[index], index)));
            if let Some(pool) = step.pool {
                pools.entry(pool.id).or_default().admitted += 1;
            }
        }
    }
    let mut release = |step: usize, released: &mut Vec<usize>| {
        for &next in &needed_by[step] {
            unmet[next] -= 1;
            released.extend((unmet[next] == 0).then_some(next));
        }
    };
    loop {
        while let Some(step) = released.pop() {
            match steps[step].state {
                StepState::Waiting => {
                    if let Some(pool) = steps[step].pool {
                        let queue = pools.entry(pool.id).or_default();
                        if queue.admitted >= pool.depth.max(1) {
                            queue.held.push(Reverse(step));
                            continue;
                        }
                        queue.admitted += 1;
                    }
                    ready.push(Reverse(step));
                }
                StepState::Running(_) => {}
                StepState::Skipped | StepState::Done(_) => release(step, &mut released),
            }
        }
        if now == Nanos::ZERO && ready.len() > most_at_once {
            slots = most_at_once.max(1);
        }
        while ends.len() < slots
            && let Some(Reverse(step)) = ready.pop()
        {
            ends.push(Reverse((now + rest[step], step)));
        }
        let Some(Reverse((end, step))) = ends.pop() else { return Some(now) };
        now = end;
        if let Some(queue) = steps[step].pool.and_then(|pool| pools.get_mut(&pool.id)) {
            match queue.held.pop() {
                Some(next) => ready.push(next),
                None => queue.admitted -= 1,
            }
        }
        release(step, &mut released);
    }
}

/// How long each unfinished step has yet to run, at the pace of those that are done.
fn remaining_times(steps: &[PlanStep]) -> Option<Vec<Nanos>> {
    let unfinished = steps.iter().filter(|step| step.state.is_unfinished());
    let known = Vec::from_iter(unfinished.clone().filter_map(|step| step.earlier));
    if known.is_empty() || 2 * known.len() < unfinished.count() {
        return None;
    }
    let sum: Nanos = known.iter().copied().sum();
    let [mut now, mut earlier] = [sum.scaled(WARM_UP) + Nanos(1); 2];
    for step in steps {
        if let (StepState::Done(Some(took)), Some(before)) = (step.state, step.earlier) {
            (now, earlier) = (now + took, earlier + before);
        }
    }
    let rest = steps.iter().map(|step| {
        let length = step.earlier.unwrap_or(Nanos(sum.0 / known.len() as u64));
        let length = length.scaled(now.share_of(earlier));
        match step.state {
            // One that is overdue is given a little longer, the more so the later it is.
            StepState::Running(age) => (length - age).max((age - length).scaled(0.5)),
            _ => length,
        }
    });
    Some(rest.collect())
}

#[test]
fn the_rest_is_played_with_its_dependencies_at_the_pace_so_far() {
    let seconds = Nanos::from_secs;
    let step = |needs: &[usize], earlier, state| PlanStep {
        needs: needs.into(),
        earlier: Some(seconds(earlier)),
        state,
        pool: None,
    };
    let build = |took| {
        let mut steps = vec![step(&[], 10, StepState::Waiting); 6];
        steps[0] = step(&[], 1000, StepState::Done(Some(seconds(took))));
        steps[1].state = StepState::Running(seconds(4));
        steps.push(step(&[0, 1, 2, 3, 4, 5], 99, StepState::Skipped));
        steps.push(step(&[6], 50, StepState::Waiting));
        steps
    };
    let left = |took, slots, most_at_once| {
        time_left(&build(took), slots, most_at_once).map(|left| left.as_secs_f64().round())
    };
    assert_eq!(left(1000, 2, 2), Some(26.0 + 50.0));
    assert_eq!(left(2000, 2, 2), Some(56.0 + 100.0));
    assert_eq!(left(1000, 8, 1), Some(46.0 + 50.0));
    let untimed = build(1).into_iter().map(|step| PlanStep { earlier: None, ..step });
    assert_eq!(time_left(&Vec::from_iter(untimed), 2, 2), None);
}

#[test]
fn a_pool_holds_back_its_own_steps_and_no_others() {
    let seconds = Nanos::from_secs;
    let link = PlanStep {
        needs: Vec::new(),
        earlier: Some(seconds(10)),
        state: StepState::Waiting,
        pool: Some(JobPool { id: 1, depth: 1 }),
    };
    let mut steps = vec![link.clone(); 4];
    steps[0].state = StepState::Running(seconds(4));
    steps.extend(vec![PlanStep { needs: vec![0, 1, 2, 3], pool: None, ..link }; 4]);
    for most_at_once in [1, 4] {
        assert_eq!(time_left(&steps, 4, most_at_once), Some(seconds(36 + 10)));
    }
}
