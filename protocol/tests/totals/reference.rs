//! Applies the manual's definitions to each moment of a program, with no cleverness.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{Step, WORKERS, remove};

/// Every figure, under a key such as `phase p1 total`. Zeros are left out.
#[derive(Debug, Default, PartialEq)]
pub struct Figures(pub BTreeMap<String, u64>);

impl Figures {
    pub fn add(&mut self, key: String, value: u64) {
        if value > 0 {
            *self.0.entry(key).or_default() += value;
        }
    }

    pub fn max(&mut self, key: String, value: u64) {
        let old = self.0.get(&key).copied().unwrap_or(0);
        self.add(key, value.saturating_sub(old));
    }
}

struct Span {
    /// The number of the step that opened it.
    id: usize,
    name: String,
    length: u64,
    /// It is a run of a function that began inside another run of the same function.
    is_recursive: bool,
}

#[derive(Default)]
struct Worker {
    phases: Vec<Span>,
    functions: Vec<Span>,
    /// Each context that is entered, and the phases that it has set aside.
    contexts: Vec<(usize, Vec<Span>)>,
    /// The spans that the program has a guard for.
    phase_guards: Vec<usize>,
    function_guards: Vec<usize>,
}

fn dotted(phases: &[Span]) -> String {
    phases.iter().map(|span| &*span.name).collect::<Vec<_>>().join(".")
}

impl Worker {
    fn push_phase(&mut self, span: Span, count: u64, figures: &mut Figures) {
        self.phases.push(span);
        let path = dotted(&self.phases);
        figures.add(format!("path {path} count"), count);
        if let Some(function) = self.functions.last() {
            figures.add(format!("function {} in {path} count", function.name), count);
        }
    }

    fn push_function(&mut self, span: Span, count: u64, figures: &mut Figures) {
        figures.add(format!("function {} count", span.name), count);
        let is_recursive = count > 0 && self.functions.iter().any(|outer| outer.name == span.name);
        self.functions.push(Span { is_recursive, ..span });
    }

    fn end(&mut self, id: usize) {
        let set_aside = self.contexts.iter_mut().map(|(_, spans)| spans);
        for spans in set_aside.chain([&mut self.phases, &mut self.functions]) {
            spans.retain(|span| span.id != id);
        }
    }

    fn pass(&mut self, number: usize, time: u64, figures: &mut Figures) {
        for (kind, stack) in [("phase", &mut self.phases), ("function", &mut self.functions)] {
            for span in stack.iter_mut() {
                span.length += time;
                figures.max(format!("{kind} {} max", span.name), span.length);
            }
            for name in stack.iter().map(|span| &span.name).collect::<BTreeSet<_>>() {
                figures.add(format!("{kind} {name} total"), time);
            }
        }
        for span in self.functions.iter().filter(|span| span.is_recursive) {
            figures.add(format!("function {} recursive", span.name), time);
        }
        for depth in 1..=self.phases.len() {
            figures.add(format!("path {} total", dotted(&self.phases[..depth])), time);
        }
        let path = dotted(&self.phases);
        if let Some(function) = self.functions.last() {
            figures.add(format!("function {} self", function.name), time);
            figures.add(format!("function {} in {path} self", function.name), time);
        }
        if !self.phases.is_empty() || !self.functions.is_empty() {
            figures.add(format!("path {path} self"), time);
            figures.add(format!("worker {number} busy"), time);
        }
    }
}

fn pass(workers: &mut [Worker], time: u64, figures: &mut Figures) {
    for (number, worker) in workers.iter_mut().enumerate() {
        worker.pass(number, time, figures);
    }
}

pub fn reference(steps: &[Step]) -> Figures {
    let figures = &mut Figures::default();
    let mut workers: [Worker; WORKERS] = Default::default();
    let (mut current, mut futures) = (0, BTreeMap::new());
    for (id, step) in steps.iter().enumerate() {
        let (worker, span) =
            (&mut workers[current], |name| Span { id, name, length: 0, is_recursive: false });
        let mut passes = None;
        match *step {
            Step::Switch(next) => current = next,
            Step::Phase(name) => {
                worker.push_phase(span(format!("p{name}")), 1, figures);
                worker.phase_guards.push(id);
            }
            Step::Function(name) => {
                worker.push_function(span(format!("f{name}")), 1, figures);
                worker.function_guards.push(id);
            }
            Step::Poll(future, time) => {
                let count = u64::from(!futures.contains_key(&future));
                let ran = futures.entry(future).or_insert(0);
                let span = || Span { length: *ran, ..span(format!("future{future}")) };
                worker.push_function(span(), count, figures);
                worker.push_phase(span(), count, figures);
                *ran += time;
                passes = Some(time);
            }
            Step::PopPhase(place) => {
                remove(&mut worker.phase_guards, place).into_iter().for_each(|id| worker.end(id));
            }
            Step::PopFunction(place) => {
                remove(&mut worker.function_guards, place)
                    .into_iter()
                    .for_each(|id| worker.end(id));
            }
            Step::EnterContext(ref path, function) => {
                let path: Vec<String> = path.iter().map(|name| format!("p{name}")).collect();
                let pairs = worker.phases.iter().zip(&path);
                let shared = pairs.take_while(|(own, name)| own.name == **name).count();
                worker.contexts.push((id, worker.phases.split_off(shared)));
                worker.phases.extend(path[shared..].iter().cloned().map(span));
                worker.functions.extend(function.map(|name| span(format!("f{name}"))));
            }
            Step::LeaveContext => {
                if let Some((id, set_aside)) = worker.contexts.pop() {
                    worker.end(id);
                    worker.phases.extend(set_aside);
                }
            }
            Step::Count(value) => {
                figures.add(format!("counter in {}", dotted(&worker.phases)), value);
                if let Some(function) = worker.functions.last() {
                    figures.add(format!("function {} counter", function.name), value);
                }
            }
            Step::Wait(time) => passes = Some(time),
            Step::Flush(_) => {}
        }
        if let Some(time) = passes {
            pass(&mut workers, time, figures);
            workers[current].end(id);
        }
    }
    std::mem::take(figures)
}
