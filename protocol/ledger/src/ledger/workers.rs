//! Each worker's totals, stacks and timeline. Past the caps, totals go to the worker `(other)`.

use std::collections::{BTreeMap, VecDeque};

use super::cpu::CpuMeter;
use super::fine_timeline::FineDraft;
use super::inconsistent::Inconsistent;
use super::timeline::{self, SliceDraft};
use crate::limits::Retention;
use crate::message::{OpenSpans, Slice, Work, WorkerName};
use crate::resource::{WaitPeriod, coarsen_periods, push_period};
use crate::totals::PathTimes;
use crate::{CounterId, Measures, Nanos, PathId, Pid, WorkerId, name};

#[derive(Clone, Debug, Default)]
pub struct WorkerTotals {
    pub name: String,
    pub pid: Option<Pid>,
    pub started: Nanos,
    pub ended: Option<Nanos>,
    /// Time with any span open.
    pub busy: Nanos,
    pub cpu: Option<Nanos>,
    pub cpu_meter: CpuMeter,
    pub measures: Measures,
    pub stacks: OpenSpans,
    pub paths: BTreeMap<PathId, PathTimes>,
    pub counts: BTreeMap<(PathId, CounterId), u64>,
    /// In order, without overlaps.
    pub timeline: Vec<Slice>,
    /// When it waited for resources and conditions, in order.
    pub wait_periods: Vec<WaitPeriod>,
    pub(super) draft: SliceDraft,
    pub(super) fine_draft: FineDraft,
    /// It is in [`Workers::ended`].
    is_queued: bool,
}

pub type WorkerMap = BTreeMap<WorkerId, Box<WorkerTotals>>;

#[derive(Clone, Debug)]
pub(super) struct Workers {
    retention: Retention,
    all: WorkerMap,
    /// In the order of their ending.
    ended: VecDeque<WorkerId>,
    /// Entries in all `paths` and `counts`, besides those of `(other)`.
    cells: usize,
    /// A sum has gone to the worker `(other)`, because the cap on `cells` had been reached.
    pub lacked_cells: bool,
    /// A count has gone to the path `(other)`, because the worker `(other)` had no cell left either.
    pub merged_counts: bool,
}

impl Workers {
    pub fn new(retention: Retention) -> Self {
        Self {
            retention,
            all: BTreeMap::default(),
            ended: VecDeque::new(),
            cells: 0,
            lacked_cells: false,
            merged_counts: false,
        }
    }

    pub fn all(&self) -> &WorkerMap {
        &self.all
    }

    pub fn get(&mut self, id: WorkerId) -> Result<&mut WorkerTotals, Inconsistent> {
        self.all.get_mut(&id).map(Box::as_mut).ok_or(Inconsistent("worker"))
    }

    fn other(&mut self) -> &mut WorkerTotals {
        let other = self.get_or_new(WorkerId::OTHER, Nanos::ZERO);
        if other.name.is_empty() {
            other.name = name::OTHER.into();
        }
        other
    }

    fn get_or_new(&mut self, id: WorkerId, started: Nanos) -> &mut WorkerTotals {
        self.all.entry(id).or_insert_with(|| {
            let mut worker = Box::<WorkerTotals>::default();
            (worker.started, worker.stacks.worker, worker.stacks.changed) = (started, id, started);
            worker
        })
    }

    pub fn introduce(&mut self, &WorkerName { id, ref name, pid, started }: &WorkerName) {
        let worker = self.get_or_new(id, started);
        (worker.pid, worker.ended) = (pid, None);
        if !name.is_empty() {
            worker.name = name.clone();
        } else if worker.name.is_empty() {
            worker.name = format!("thread-{id}");
        }
    }

    /// The worker under which a sum is kept. That is `id`, or `(other)` if the sum needs a new cell
    /// and the cap on cells has been reached.
    fn holder(&mut self, id: WorkerId, has_cell: bool) -> Result<&mut WorkerTotals, Inconsistent> {
        if !has_cell && id != WorkerId::OTHER {
            if self.cells >= self.retention.worker_cells {
                self.lacked_cells = true;
                return Ok(self.other());
            }
            self.cells += 1;
        }
        self.get(id)
    }

    pub fn add_path(
        &mut self,
        id: WorkerId,
        path: PathId,
        times: PathTimes,
    ) -> Result<(), Inconsistent> {
        let worker = self.get(id)?;
        worker.draft.note_path(path, times.cost.self_time);
        match worker.paths.get_mut(&path) {
            Some(cell) => *cell += times,
            None => *self.holder(id, false)?.paths.entry(path).or_default() += times,
        }
        Ok(())
    }

    pub fn add_count(
        &mut self,
        id: WorkerId,
        path: PathId,
        counter: CounterId,
        value: u64,
    ) -> Result<(), Inconsistent> {
        let has_cell = self.get(id)?.counts.contains_key(&(path, counter));
        let most = self.retention.worker_cells;
        self.merged_counts |= self.holder(id, has_cell)?.add_count((path, counter), value, most);
        Ok(())
    }

    /// How many slices of timeline, and how many periods of waiting, each worker keeps.
    fn history_capacity(&self) -> usize {
        let most = self.retention.slices;
        (most / self.all.len().max(1)).clamp(32, (most / 8).min(4096))
    }

    pub fn add_wait_periods(
        &mut self,
        id: WorkerId,
        periods: &[WaitPeriod],
    ) -> Result<(), Inconsistent> {
        let capacity = self.history_capacity();
        let kept = &mut self.get(id)?.wait_periods;
        for &period in periods {
            push_period(kept, period, Nanos::ZERO);
        }
        coarsen_periods(kept, capacity);
        Ok(())
    }

    pub fn add_slice(&mut self, id: WorkerId, slice: Slice) -> Result<(), Inconsistent> {
        let capacity = self.history_capacity();
        let kept = &mut self.get(id)?.timeline;
        timeline::push(kept, slice);
        if kept.len() > capacity {
            timeline::coarsen(kept, capacity);
            kept.shrink_to(capacity);
        }
        Ok(())
    }

    /// Says whether a worker had to be merged to make room.
    pub fn close_interval(&mut self, work: &Work) -> Result<bool, Inconsistent> {
        let worker = self.get(work.worker)?;
        worker.busy += work.busy;
        worker.cpu = work.cpu.or(worker.cpu);
        if !worker.cpu_meter.is_started() {
            worker.cpu_meter.read(work.until, worker.cpu);
        }
        worker.ended = work.ended.then_some(work.until);
        let joins_queue = work.ended && work.worker != WorkerId::OTHER && !worker.is_queued;
        worker.is_queued |= joins_queue;
        if let Some(slice) = std::mem::take(&mut worker.draft).into_slice(work) {
            self.add_slice(work.worker, slice)?;
        }
        if joins_queue {
            self.ended.push_back(work.worker);
        }
        Ok(self.ended.len() > self.retention.ended_workers && self.merge_oldest())
    }

    fn merge_oldest(&mut self) -> bool {
        let oldest = self.ended.pop_front().filter(|id| {
            self.all.get_mut(id).is_some_and(|worker| {
                worker.is_queued = false;
                worker.ended.is_some()
            })
        });
        let Some(worker) = oldest.and_then(|id| self.all.remove(&id)) else { return false };
        self.cells -= worker.paths.len() + worker.counts.len();
        let most = self.retention.worker_cells;
        let other = self.other();
        other.busy += worker.busy;
        other.measures += &worker.measures;
        other.ended = other.ended.max(worker.ended);
        for (&path, &times) in &worker.paths {
            *other.paths.entry(path).or_default() += times;
        }
        let mut merged_counts = false;
        for (&key, &value) in &worker.counts {
            merged_counts |= other.add_count(key, value, most);
        }
        self.merged_counts |= merged_counts;
        true
    }

    pub fn advance_cpu(&mut self, now: Nanos) {
        for worker in self.all.values_mut() {
            let cpu = worker.cpu;
            worker.cpu_meter.read(now, cpu);
        }
    }
}

impl WorkerTotals {
    /// Past `most` cells the value goes to the path `(other)`, so that the counter's own total stays
    /// exact. Says whether it did.
    fn add_count(&mut self, key: (PathId, CounterId), value: u64, most: usize) -> bool {
        let is_merged = self.counts.len() >= most && !self.counts.contains_key(&key);
        let sum =
            self.counts.entry(if is_merged { (PathId::OTHER, key.1) } else { key }).or_default();
        *sum = sum.saturating_add(value);
        is_merged
    }
}
