//! The data for `assets/flames.js`. It comes from the totals and the samples, so thinning does not affect it.

use phasetop_ledger::{Nanos, PathId, Quality};
use phasetop_model::model::{CodeScope, FunctionQuery, Model, RowGrouping, Timer};
use phasetop_model::profile::{Libraries, Samples, TreeDirection, TreeRow, short_location};
use phasetop_model::value::{marked, share_text};
use phasetop_text::text;
use phasetop_text::units::duration;
use serde::Serialize;

use super::timeline::PathColours;

/// The other functions share one box.
const MOST_FUNCTIONS: usize = 300;
/// A box with less of the whole than this is left out.
const LEAST_SHARE: f64 = 0.0001;

#[derive(Serialize)]
pub(super) struct FlameGraph {
    title: &'static str,
    /// Each comes before those inside it. The first is the whole.
    boxes: Vec<FlameBox>,
}

#[derive(Serialize)]
struct FlameBox {
    name: String,
    /// Its time and its share, as text.
    figures: String,
    depth: usize,
    /// Where it begins and how wide it is, in nanoseconds.
    start: u64,
    time: u64,
    colour: Option<usize>,
}

struct FlameBuilder<'a> {
    model: &'a Model,
    colours: &'a PathColours,
    whole: Nanos,
    boxes: Vec<FlameBox>,
    /// Where the next box at each depth begins.
    edges: Vec<Nanos>,
}

impl<'a> FlameBuilder<'a> {
    fn new(model: &'a Model, colours: &'a PathColours, (whole, quality): (Nanos, Quality)) -> Self {
        let mut builder = Self { model, colours, whole, boxes: Vec::new(), edges: Vec::new() };
        builder.add("all", 0, (whole, quality), None);
        builder
    }

    fn add(
        &mut self,
        name: &str,
        depth: usize,
        (time, quality): (Nanos, Quality),
        colour: Option<usize>,
    ) {
        self.edges.resize(depth + 1, self.edges.last().copied().unwrap_or_default());
        let start = self.edges[depth];
        self.edges[depth] += time;
        self.edges.push(start);
        if time.share_of(self.whole) >= LEAST_SHARE {
            let figures = format!(
                "{}, {} of all",
                marked(quality, duration(time)),
                share_text(time, self.whole, quality)
            );
            let name = text::name(name).into();
            self.boxes.push(FlameBox {
                name,
                figures,
                depth,
                start: start.0,
                time: time.0,
                colour,
            });
        }
    }

    /// `tree` must be in the order of a tree, and goes below the latest box at `depth`.
    fn add_phases(&mut self, tree: &[Timer], depth: usize) {
        for timer in tree.iter().filter(|timer| timer.path != PathId::ROOT) {
            let (name, colour) =
                (self.model.names.leaf_name(timer.path), self.colours.of(timer.path));
            self.add(
                name,
                depth + 1 + timer.scope.len(),
                (timer.times.total, timer.times.quality),
                colour,
            );
        }
    }

    fn finish(self, title: &'static str) -> Option<FlameGraph> {
        (self.boxes.len() > 1).then_some(FlameGraph { title, boxes: self.boxes })
    }
}

/// `query` gives the kind or the grouping of the functions.
pub(super) fn graphs(
    model: &Model,
    query: FunctionQuery<'_>,
    colours: &PathColours,
) -> Vec<FlameGraph> {
    let graphs =
        [by_phase(model, colours), by_function(model, query, colours), by_code(model, colours)];
    graphs.into_iter().flatten().collect()
}

/// The call tree of the samples that were on a CPU.
fn by_code(model: &Model, colours: &PathColours) -> Option<FlameGraph> {
    let (set, profile) = (model.samples(&CodeScope::default()), model.profile());
    let time = |samples: Samples| Nanos(profile.period().0.saturating_mul(samples.running));
    let whole = time(set.total());
    let is_open = |row: &TreeRow| time(row.total).share_of(whole) >= LEAST_SHARE;
    let mut builder = FlameBuilder::new(model, colours, (whole, Quality::Estimated));
    for row in set.tree(TreeDirection::Callees, Libraries::Folded, is_open) {
        let frame = profile.frame(row.frame);
        let name = format!("{}  {}", frame.name, short_location(frame));
        builder.add(name.trim_end(), row.depth + 1, (time(row.total), Quality::Estimated), None);
    }
    builder.finish("By code")
}

fn by_phase(model: &Model, colours: &PathColours) -> Option<FlameGraph> {
    let tree = model.timers(RowGrouping::Complete);
    let outermost =
        tree.iter().filter(|timer| timer.scope.is_empty() && timer.path != PathId::ROOT);
    let whole = model.busy().max(outermost.map(|timer| timer.times.total).sum());
    let mut builder = FlameBuilder::new(model, colours, (whole, model.completeness()));
    builder.add_phases(&tree, 0);
    builder.finish("By phase")
}

fn by_function(
    model: &Model,
    query: FunctionQuery<'_>,
    colours: &PathColours,
) -> Option<FlameGraph> {
    let FunctionQuery { kind, group, .. } = query;
    let query =
        FunctionQuery { kind, group, top: Some(MOST_FUNCTIONS), ..FunctionQuery::default() };
    let functions = model.rank_functions(query).rows;
    let listed: Nanos = functions.iter().map(|function| function.times.cost.self_time).sum();
    let whole = model.busy().max(listed);
    let mut builder = FlameBuilder::new(model, colours, (whole, model.completeness()));
    for function in &functions {
        builder.add(
            &function.name,
            1,
            (function.times.cost.self_time, function.times.quality),
            None,
        );
        builder.add_phases(&model.breakdown_tree(function), 1);
    }
    builder.add("(other functions, or none)", 1, (whole - listed, model.completeness()), None);
    builder.finish("By function").filter(|_| !functions.is_empty())
}
