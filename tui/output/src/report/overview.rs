//! The run as a whole, and what each worker is in.

use std::cmp::Reverse;

use phasetop_model::findings::findings;
use phasetop_model::model::{Model, Process, Status, Worker};
use phasetop_model::progress::Progress;
use phasetop_model::value::marked;
use phasetop_text::text;
use phasetop_text::units::{bytes, counted, duration};

use super::{build, imported, memory, resources};
use crate::document::{self, Block, Cell, ColumnSpec, Format, Section, Table};

/// A report names so many workers or processes at most; the JSON has all.
const MOST_ROWS: usize = 64;

/// The report's first sections: the run's status, its findings, and the spans that are open.
pub fn opening(model: &Model, format: Format) -> Vec<Section> {
    let title = match model.status() {
        Status::Running => "Running now",
        Status::Finished => "Unfinished at the end",
        // What was open when the run stopped is the answer there, so it comes first.
        Status::CutOff => {
            return [at_cut_off(model, format), vec![findings_section(model)]].concat();
        }
    };
    let mut sections =
        vec![headline(model), build::running_at_kill(model), findings_section(model)];
    sections.extend(resources::deadlocks(model));
    sections.push(open_spans(model, title, format));
    sections
}

/// What a run was doing when it was cut off, and how its RSS had risen.
pub fn post_mortem(model: &Model) -> String {
    document::text::render(&at_cut_off(model, Format::Text))
}

fn at_cut_off(model: &Model, format: Format) -> Vec<Section> {
    let mut sections = vec![headline(model), build::running_at_kill(model)];
    sections.extend(resources::deadlocks(model));
    sections.extend([open_spans(model, "Open when it was cut off", format), memory::rises(model)]);
    sections
}

fn findings_section(model: &Model) -> Section {
    let items: Vec<String> = findings(model).into_iter().map(|finding| finding.text).collect();
    Section::new("findings", "Findings", (!items.is_empty()).then_some(Block::Bullets(items)))
}

pub fn headline(model: &Model) -> Section {
    let facts = standing(model).iter().map(|fact| text::clean(fact).into()).collect();
    let mut blocks = vec![Block::Headline(text::clean(&model.title()).into(), facts)];
    blocks.extend(model.reading().map(|_| Block::Line(imported::reading_text(model))));
    blocks.extend(model.range().map(|_| match model.is_range_empty() {
        true => Block::Paragraph("Nothing ran in this range.".into()),
        false => Block::Paragraph(model.edges().explanation()),
    }));
    Section::new("run", "", blocks)
}

/// How the run stands, and its length, CPU time and memory, in a few words each.
fn standing(model: &Model) -> Vec<String> {
    let (wall, mut parts) = (model.wall().map(duration), Vec::new());
    parts.push(match (model.status(), wall) {
        (_, Some(wall)) if let Some(range) = model.range() => format!("only {range} ({wall})"),
        (Status::Running, Some(wall)) => format!("running for {wall}"),
        (Status::Finished, Some(wall)) => format!("finished in {wall}"),
        (Status::CutOff, Some(wall)) => match model.casualties() {
            Some(casualties) => format!("ended after {wall} · {casualties}"),
            None => format!("cut off at {wall}"),
        },
        (status, None) => status.word().into(),
    });
    parts.extend(model.exit_text());
    parts.extend(
        model.cpu().map(|cpu| format!("CPU {}", marked(model.cpu_quality(), duration(cpu)))),
    );
    let rss = model.rss();
    parts.extend(
        rss.latest
            .filter(|_| model.status() != Status::Finished)
            .map(|rss| format!("RSS {}", bytes(rss))),
    );
    // A command that ends before the first sample has used some memory all the same.
    let peak = rss.peak.filter(|peak| peak.0 > 0);
    parts.extend(peak.map(|peak| format!("peak RSS {}", bytes(peak))));
    // A limit of over twice the peak cannot explain how the run ended, so it is not mentioned.
    let limit = model.memory_limit().filter(|limit| rss.peak >= Some(limit.scaled(0.5)));
    parts.extend(limit.map(|limit| format!("memory limit {}", bytes(limit))));
    parts
}

/// Those that have been in their current span the longest come first.
fn workers_in_spans(model: &Model) -> Vec<Worker<'_>> {
    let mut workers = model.workers();
    workers.retain(|worker| {
        (!worker.is_idle() || worker.waiting_for().is_some()) && worker.is_at_work()
    });
    workers.sort_by_key(|worker| Reverse(worker.elapsed()));
    workers
}

fn open_spans(model: &Model, title: &str, format: Format) -> Section {
    let mut table = Table::new(&["worker", "function", "waiting for", "=phases"]);
    let (workers, most) = (workers_in_spans(model), format.rows(MOST_ROWS));
    for &worker in workers.iter().take(most) {
        let functions = stack(worker.open_functions());
        let phases = stack(
            worker.open_phases().map(|(path, elapsed)| (model.names.leaf_name(path), elapsed)),
        );
        let wait =
            worker.waiting_for().map(|wait| format!("{} {}", wait.subject(), duration(wait.age)));
        let label = Cell::name(&worker.label());
        table.row([label, Cell::Text(functions), wait.map(Cell::Text).into(), Cell::Text(phases)]);
    }
    Section::table("open-spans", title, table).with_rest(workers.len(), most)
}

/// `Codegen 28.1 s › RegAlloc 27.3 s`, without the middle of a deep stack.
fn stack<'a>(open: impl Iterator<Item = (&'a str, phasetop_ledger::Nanos)>) -> String {
    const ENDS: usize = 6;
    let mut spans: Vec<String> =
        open.map(|(name, elapsed)| format!("{} {}", text::name(name), duration(elapsed))).collect();
    if spans.len() > 2 * ENDS {
        spans.splice(ENDS..spans.len() - ENDS, ["…".into()]);
    }
    spans.join(" › ")
}

/// How far a run has come, unless it is over.
pub(super) fn progress_section(progress: Option<Progress>) -> Section {
    Section::lines("progress", progress.filter(|it| !it.is_over()).map(|it| it.text()))
}

/// A few lines for a log, while the run goes on.
pub fn progress(model: &Model, progress: Option<Progress>) -> String {
    let progress = progress.map(|it| format!(" · {}", it.text())).unwrap_or_default();
    let rss = model.rss().latest.map(|rss| format!(" · RSS {}", bytes(rss))).unwrap_or_default();
    let alive = model.workers().into_iter().filter(Worker::is_alive).count() as u64;
    let in_spans = workers_in_spans(model);
    let busy = in_spans.iter().filter(|worker| !worker.is_waiting()).count();
    let title = format!(
        "phasetop: {}{progress}{rss} · {busy} of {} busy",
        duration(model.now()),
        counted(alive, "worker", "workers")
    );
    if in_spans.is_empty() {
        return title + "\n";
    }
    let open = open_spans(model, &title, Format::Text);
    document::text::render(&[vec![open], resources::deadlocks(model)].concat())
}

pub fn workers(model: &Model, format: Format) -> Section {
    let (mut workers, limit) = (model.workers(), format.limit(MOST_ROWS));
    if workers.len() > limit.first {
        workers.sort_by_key(|worker| Reverse(worker.busy()));
    }
    let mut table = Table::new(&["worker", ">busy", ">of run", ">waiting", ">CPU time"]);
    let wall = model.wall().unwrap_or_default();
    for worker in workers.iter().take(limit.candidates()) {
        let busy = model.has_timeline().then_some(worker.busy());
        let waiting = Some(worker.own.busy - worker.busy()).filter(|wait| wait.0 > 0);
        let quality = worker.process.completeness();
        table.row([
            Cell::name(&worker.label()),
            Cell::or_unknown(busy).marked(quality),
            busy.map(|busy| Cell::share(busy, wall, quality)).into(),
            Cell::from(waiting).marked(quality),
            Cell::from(worker.own.cpu).marked(quality),
        ]);
    }
    Section::limited("workers", "Workers", table, (limit, workers.len()))
}

/// The table of processes, largest first. It is empty if there is only one.
pub fn processes(model: &Model, format: Format) -> Section {
    const CLOCKS: &str = "Each source is placed in time by its own machine's clock. \
                          No phase's total depends on that.";
    let (processes, limit) = (model.largest_processes(), format.limit(MOST_ROWS));
    let rows = processes.iter().take(limit.candidates()).filter(|_| processes.len() > 1);
    let table = Table::of(&process_fields(), rows);
    Section::limited("processes", "Processes", table, (limit, processes.len()))
        .with_notes((model.source_count() > 1).then_some(CLOCKS))
}

pub fn process_fields<'a>() -> [ColumnSpec<'a, &'a Process>; 6] {
    [
        ColumnSpec::new(">pid", |row: &&Process| {
            Cell::or_unknown(row.pid().map(|pid| Cell::figure(pid.to_string(), pid.0.into())))
        }),
        ColumnSpec::new(">time", |row: &&Process| row.ledger.now.into()),
        ColumnSpec::new(">RSS", |row: &&Process| row.rss().into()),
        ColumnSpec::new(">peak RSS", |row: &&Process| Cell::or_unknown(row.ledger.sample.rss_peak)),
        ColumnSpec::new("status", |row: &&Process| Cell::Words(row.status().word().into())),
        ColumnSpec::new("name", |row: &&Process| Cell::name(&row.full_label())),
    ]
}
