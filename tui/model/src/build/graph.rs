//! The graph of a build's jobs, with no cycles and in an order in which they could run.

use std::collections::VecDeque;

use phasetop_ledger::Nanos;

/// When a job ran. One that still runs ends at the present moment.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub start: Nanos,
    pub end: Nanos,
}

impl Period {
    pub fn duration(self) -> Nanos {
        self.end - self.start
    }
}

/// Says that node `to` cannot start until node `from` has run for `ready_after`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub ready_after: Nanos,
    pub is_guessed: bool,
}

/// The first nodes are the jobs. The rest are phony nodes, which take no time and no slot. They let
/// many jobs depend on many others without an edge for each pair.
pub struct GraphBuilder<'a> {
    jobs: &'a [Period],
    nodes: usize,
    edges: Vec<Edge>,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(jobs: &'a [Period]) -> Self {
        Self { jobs, nodes: jobs.len(), edges: Vec::new() }
    }

    pub fn add_phony(&mut self) -> usize {
        self.nodes += 1;
        self.nodes - 1
    }

    /// With no `ready_after`, `to` waits for the end of `from`.
    pub fn add_edge(&mut self, from: usize, to: usize, ready_after: Option<Nanos>) {
        let duration = self.duration(from);
        let ready_after = ready_after.unwrap_or(duration).min(duration);
        self.edges.push(Edge { from, to, ready_after, is_guessed: false });
    }

    /// Makes each job in `dependents` wait for every job in `needed` that ended before it started.
    pub fn guess_edges(&mut self, needed: &[usize], dependents: &[usize]) {
        let jobs = self.jobs;
        // The index parts jobs that took no time, so that none of them comes to need itself.
        let rank = |job: usize| (jobs[job].end, jobs[job].start, job);
        let mut needed = Vec::from_iter(needed.iter().map(|&job| rank(job)));
        // Jobs mostly come in order, of which this sort makes use.
        needed.sort();
        self.edges.reserve(2 * needed.len() + dependents.len());
        // The phony node at each position stands for the ends of all the jobs up to that position.
        let first_phony = self.nodes;
        for (position, &(.., job)) in needed.iter().enumerate() {
            let phony = self.add_phony();
            self.add_guess(job, phony);
            if position > 0 {
                self.add_guess(phony - 1, phony);
            }
        }
        for &job in dependents {
            // A job that took no time comes after only those of its moment that rank before it.
            let first_too_late = rank(job).min((jobs[job].start, Nanos::MAX, usize::MAX));
            let has_ended = |other: &(Nanos, Nanos, usize)| *other < first_too_late;
            if let Some(position) = needed.partition_point(has_ended).checked_sub(1) {
                self.add_guess(first_phony + position, job);
            }
        }
    }

    fn add_guess(&mut self, from: usize, to: usize) {
        self.edges.push(Edge { from, to, ready_after: self.duration(from), is_guessed: true });
    }

    fn duration(&self, node: usize) -> Nanos {
        self.jobs.get(node).map_or(Nanos::ZERO, |job| job.duration())
    }

    pub fn finish(mut self) -> JobGraph {
        // A counting sort by `from` leaves only each node's few edges to be compared.
        let mut firsts = first_edges(&self.edges, self.nodes);
        for edge in self.edges.clone().into_iter().rev() {
            firsts[edge.from + 1] -= 1;
            self.edges[firsts[edge.from + 1]] = edge;
        }
        for edges in self.edges.chunk_by_mut(|one, next| one.from == next.from) {
            edges.sort_by_key(|edge| edge.to);
        }
        let durations = (0..self.nodes).map(|node| self.duration(node)).collect();
        let mut graph = JobGraph {
            job_count: self.jobs.len(),
            durations,
            order: Vec::new(),
            first_edges: first_edges(&self.edges, self.nodes),
            edges: self.edges,
            broken_edges: 0,
        };
        graph.order = graph.sorted_nodes(self.jobs);
        let (positions, before) = (graph.positions(), graph.edges.len());
        graph.edges.retain(|edge| positions[edge.from] < positions[edge.to]);
        graph.broken_edges = before - graph.edges.len();
        graph.first_edges = first_edges(&graph.edges, self.nodes);
        graph
    }
}

/// Where each node's edges start once `edges` are sorted, and then where the last one's end.
fn first_edges(edges: &[Edge], nodes: usize) -> Vec<usize> {
    let mut firsts = vec![0; nodes + 1];
    for edge in edges {
        firsts[edge.from + 1] += 1;
    }
    for node in 0..nodes {
        firsts[node + 1] += firsts[node];
    }
    firsts
}

#[derive(Debug)]
pub struct JobGraph {
    job_count: usize,
    pub durations: Vec<Nanos>,
    /// Every edge leads from an earlier node in this list to a later one.
    pub order: Vec<usize>,
    edges: Vec<Edge>,
    first_edges: Vec<usize>,
    /// How many edges were dropped because they closed a cycle.
    pub broken_edges: usize,
}

impl JobGraph {
    pub fn is_job(&self, node: usize) -> bool {
        node < self.job_count
    }

    pub fn edges_from(&self, node: usize) -> &[Edge] {
        &self.edges[self.first_edges[node]..self.first_edges[node + 1]]
    }

    /// Takes so much time off each job. A part of a job that another needs shrinks in proportion.
    pub fn shorten_jobs(&mut self, cuts: &[Nanos]) {
        for edge in self.edges.iter_mut().filter(|edge| edge.from < self.job_count) {
            let (duration, cut) = (self.durations[edge.from], cuts[edge.from]);
            let share = edge.ready_after.share_of(duration);
            edge.ready_after = (edge.ready_after - cut.scaled(share)).min(duration - cut);
        }
        for (duration, &cut) in self.durations.iter_mut().zip(cuts) {
            *duration = *duration - cut;
        }
    }

    /// How many edges lead to each node.
    pub fn in_degrees(&self) -> Vec<usize> {
        let mut degrees = vec![0; self.durations.len()];
        for edge in &self.edges {
            degrees[edge.to] += 1;
        }
        degrees
    }

    /// Each node's position in [`Self::order`].
    pub fn positions(&self) -> Vec<usize> {
        let mut positions = vec![0; self.order.len()];
        for (position, &node) in self.order.iter().enumerate() {
            positions[node] = position;
        }
        positions
    }

    /// Kahn's algorithm. Where a cycle stops it, it goes on with the job that really started first,
    /// since that job evidently did not wait for the others.
    fn sorted_nodes(&self, jobs: &[Period]) -> Vec<usize> {
        let nodes = self.durations.len();
        let mut by_start: Vec<usize> = (0..nodes).collect();
        by_start.sort_by_key(|&node| jobs.get(node).map_or(Nanos::MAX, |job| job.start));
        let mut unmet = self.in_degrees();
        let mut ready: VecDeque<usize> =
            by_start.iter().copied().filter(|&node| unmet[node] == 0).collect();
        let (mut order, mut is_placed) = (Vec::with_capacity(nodes), vec![false; nodes]);
        let mut by_start = by_start.into_iter();
        while let Some(node) = ready.pop_front().or_else(|| by_start.next()) {
            if std::mem::replace(&mut is_placed[node], true) {
                continue;
            }
            order.push(node);
            for edge in self.edges_from(node) {
                unmet[edge.to] -= 1;
                ready.extend((unmet[edge.to] == 0).then_some(edge.to));
            }
        }
        order
    }
}
