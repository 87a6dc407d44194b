//! One function: its standing, its counters and its tree of phases.

use phasetop_ledger::{PathId, Unit};
use phasetop_model::columns::{self, ALLOCATED, Column, Listing, RSS_PEAK, RSS_RISE, TOTAL};
use phasetop_model::model::{Function, Ranking, RowGrouping, Timer, WorkerNumber};
use phasetop_model::value::{marked, share_text};
use phasetop_output::report::chain_text;
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{bytes, count, duration};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::baseline;
use super::canvas::{Canvas, Scene, as_many_as_fit, below};
use super::columns::Columns;
use super::panels::TABLE_EXTRA_ROWS;
use super::phases;
use super::table::TableColumn;
use super::theme::{BOLD, DIM, GOOD};
use crate::ui::{ListId, RowKey};

/// How many of a group's functions, or of the ways to a header, are listed.
const MOST_LISTED: usize = 4;

pub struct FocusPanel<'a> {
    scene: Scene<'a>,
    name: &'a str,
    /// It has the function as its one row, if that has run.
    ranking: Ranking,
    /// The most important first.
    facts: Vec<Line<'static>>,
    tree: Vec<Timer>,
}

impl<'a> FocusPanel<'a> {
    pub fn new(scene: Scene<'a>, name: &'a str, width: u16) -> Self {
        let (model, width) = (scene.model, usize::from(width.saturating_sub(4)));
        let ranking = model.rank_one(name, scene.ui.functions().query());
        let function = ranking.rows.first();
        let facts = function.map(|it| facts(scene, it, width)).unwrap_or_default();
        let mut tree =
            model.fold_recursion(function.map(|it| model.breakdown_tree(it)).unwrap_or_default());
        // At the end of a long tree, the time outside any phase would be out of sight however large.
        if let Some(outside) = tree.pop_if(|timer| timer.path == PathId::ROOT) {
            let is_lighter =
                |it: &Timer| it.scope.is_empty() && it.times.total < outside.times.total;
            tree.insert(tree.iter().position(is_lighter).unwrap_or(tree.len()), outside);
        }
        let matches = scene.ui.matcher();
        tree.retain(|timer| matches(model.names.leaf_name(timer.path)));
        Self { scene, name, ranking, facts, tree }
    }

    /// The height at which it shows everything.
    pub fn height(&self) -> u16 {
        (self.facts.len() + self.tree.len().clamp(1, 1000)) as u16 + TABLE_EXTRA_ROWS
    }

    /// The workers that ran the function, if all of them are known.
    pub fn workers(&self) -> &[WorkerNumber] {
        self.ranking.rows.first().filter(|it| !it.has_more_workers).map_or(&[], |it| &it.workers)
    }

    pub fn draw(self, area: Rect, canvas: &mut Canvas<'_>) {
        let Self { scene, name, ranking, facts, tree } = self;
        let (model, function) = (scene.model, ranking.rows.first());
        let rank = function
            .map(|it| format!("rank {} of {}", count(it.rank as u64), ranking.of_how_many()));
        let room = usize::from(area.width.saturating_sub(36)).max(12);
        let title = format!("Focus: {}", fit_name(&text::name(name), room));
        let inner = canvas.panel(area, &title, rank.as_slice());
        let Some(function) = function else {
            let nearest = text::no_such("function", name, model.function_names().take(100_000));
            return canvas
                .explain(inner, &format!("It has not run yet: {}.", text::clean(&nearest)));
        };
        // Where rows are short, the tree gets two thirds of them.
        let height = usize::from(inner.height);
        let fact_rows =
            facts.len().min(height.saturating_sub(tree.len() + 1).max(height.div_ceil(3)));
        for (row, line) in facts.into_iter().take(fact_rows).enumerate() {
            canvas.line(inner, row, line);
        }
        let key =
            |timer: &Timer| RowKey::Phase(timer.filter(&model.names, RowGrouping::Complete), None);
        let place = (ListId::PHASES_IN_FOCUS, below(inner, fact_rows as u16));
        canvas.list(scene, place, columns(scene, function, &tree), &tree, key);
    }
}

/// `running in RegAlloc for 27.0 s`, if one worker is at work on the function.
fn present_state(scene: Scene<'_>, function: &Function) -> Option<String> {
    let mut workers = scene.model.workers();
    workers.retain(|worker| worker.is_alive() && worker.function() == Some(&function.name));
    let [worker] = workers[..] else { return None };
    let (path, _) = worker.open_phases().next_back()?;
    let phase = fit_name(&text::name(scene.model.names.leaf_name(path)), 30);
    Some(format!("running in {phase} for {}", duration(worker.elapsed())))
}

fn facts(scene: Scene<'_>, function: &Function, width: usize) -> Vec<Line<'static>> {
    let (model, times) = (scene.model, &function.times);
    let fact = |label: &str, value: String| {
        vec![Span::styled(format!("{label} "), DIM), Span::styled(value, BOLD)]
    };
    let totals = function.totals();
    let state = function.state_word().map(|word| match function.is_running {
        true => vec![Span::styled(
            format!("● {}", present_state(scene, function).unwrap_or(word.into())),
            GOOD,
        )],
        false => vec![Span::styled(word, DIM)],
    });
    let mut sums = Vec::from_iter(state);
    for column in columns::in_text(Listing::Functions) {
        let value = column.value(&totals).filter(|_| column.has_something_in(&totals));
        sums.extend(value.map(|value| fact(column.name, value.text(column.unit))));
    }

    let ran_it =
        model.workers().into_iter().filter(|worker| function.workers.contains(&worker.number));
    let mut workers: Vec<String> =
        ran_it.map(|worker| text::name(&worker.label()).into_owned()).collect();
    workers.extend(
        (function.has_more_workers || workers.len() < function.workers.len())
            .then(|| "others".into()),
    );
    let ran_on =
        (!workers.is_empty()).then(|| fact("ran on", text::fit(&workers.join(", "), width / 2)));
    let mut context = Vec::from_iter(ran_on);
    // In a build these are figures of all jobs together. The jobs view has each job's own peak.
    if let (Some(rise), Some(peak)) = (RSS_RISE.value(&totals), RSS_PEAK.value(&totals))
        && !model.has_only_jobs()
    {
        let rise = marked(rise.quality, format!("+{}", bytes(function.rss.growth)));
        context.push(fact("RSS", format!("{rise}, peak {}", peak.text(Unit::Bytes))));
    }
    context
        .extend(ALLOCATED.value(&totals).map(|value| fact("allocated", value.text(Unit::Bytes))));

    let counters = times.counters.iter().map(|&(counter, value)| {
        fact(
            &text::name(model.names.counter_name(counter)),
            marked(function.count_quality, count(value)),
        )
    });
    let location = model.function_location(&function.name);
    context.extend(location.map(|place| fact("at", fit_name(&text::name(&place), width / 2))));
    let mut lines = Vec::from_iter(
        [sums, counters.collect(), context].into_iter().flat_map(|facts| wrapped(facts, width)),
    );
    let members = function.members.iter().filter(|member| **member != function.name);
    let members = members.map(|member| ("has".into(), text::name(member).into_owned()));
    let chains =
        model.includers(&function.name).into_iter().flat_map(|includers| &includers.chains);
    let chains =
        chains.map(|chain| (format!("{}× included by", count(chain.count)), chain_text(chain)));
    for (label, value) in members.chain(chains).take(MOST_LISTED) {
        let room = width.saturating_sub(text::width(&label) + 1);
        lines.push(Line::from(fact(&label, fit_name(&value, room))));
    }
    lines
}

/// On as many lines as they need.
fn wrapped(mut facts: Vec<Vec<Span<'static>>>, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    while !facts.is_empty() {
        let widths = facts.iter().scan(0, |sum, fact| {
            *sum += fact.iter().map(Span::width).sum::<usize>() + 3;
            Some(*sum)
        });
        let fitting = widths.take_while(|&sum| sum <= width + 3).count().max(1);
        lines.push(as_many_as_fit(facts.drain(..fitting), " · ", usize::MAX));
    }
    lines
}

fn columns<'a>(
    scene: Scene<'a>,
    function: &Function,
    tree: &[Timer],
) -> Vec<TableColumn<'a, Timer>> {
    let whole = function.times.cost.self_time;
    let share = move |timer: &Timer| timer.times.total.share_of(whole);
    let bar = move |timer: &Timer, width: usize| {
        let cells = (share(timer) * width.saturating_sub(1) as f64).round() as usize;
        Line::from(vec![Span::raw(" "), scene.ink(timer.path).cells(cells.min(width))])
    };
    let share_after_total = |column: &Column| {
        let cell = move |timer: &Timer| share_text(timer.times.total, whole, timer.times.quality);
        column.is(&TOTAL).then(|| TableColumn::number("share", 5, cell))
    };
    let mut columns = vec![phases::name_column(scene, tree, RowGrouping::Complete)];
    columns.extend(Columns::new(tree, Timer::totals).all(Listing::Breakdown, share_after_total));
    let function = function.clone();
    let compared = baseline::columns(scene, move |against, timer: &Timer| {
        against.function(&function, Some(timer.filter(&scene.model.names, RowGrouping::Complete)))
    });
    columns.splice(2..2, compared);
    columns.push(TableColumn::new("", 10, bar).growing_to(40).optional(2));
    columns.extend(phases::location_column(scene, tree).map(|column| column.optional(2)));
    columns
}
