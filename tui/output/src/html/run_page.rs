//! `export --format html`: puts the page together, within its limit of size.

use std::io::Write;

use anyhow::Result;
use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use phasetop_ledger::Nanos;
use phasetop_model::model::{FunctionQuery, Model};
use phasetop_text::units::{counted, duration};
use serde::Serialize;

use super::flames::{self, FlameGraph};
use super::growth;
use super::timeline::{PathColours, TimelineJson};
use super::views::{self, FunctionView};
use crate::document::html::HtmlPage;
use crate::document::{Block, Format, Section};
use crate::report::{Contents, ReportPlan, overview};

/// What the sections and the data may take together, so that with its scripts a page is under 10 MB.
const CONTENT_BYTES: usize = 9_800_000;
/// The most that the packed data may take, before base64 adds a third. It gets the least however
/// large the tables are.
const DATA_BYTES: std::ops::RangeInclusive<usize> = 500_000..=6_300_000;
/// How many functions the lists by kind and group may go through in all. This bounds the time that they
/// add to about a second.
const REGROUPED_ROWS: usize = 500_000;

const SCRIPT: &str = concat!(
    include_str!("assets/format.js"),
    include_str!("assets/spans.js"),
    include_str!("assets/describe.js"),
    include_str!("assets/chart.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/timeline-keys.js"),
    include_str!("assets/timeline-pointer.js"),
    include_str!("assets/flames.js"),
    include_str!("assets/views.js"),
    include_str!("assets/main.js"),
);
const TIMELINE: &str = include_str!("assets/timeline.html");
const FLAME_GRAPH: &str = include_str!("assets/flames.html");
const SPAN_KEYS: &str =
    "A click or Enter shows a span in the timeline. The keys ↑ and ↓ go from row to row.";

#[derive(Serialize)]
struct Data<'a> {
    timeline: Option<&'a TimelineJson>,
    flames: &'a [FlameGraph],
    views: &'a [FunctionView],
}

/// The page's data, and what it had to leave out to stay within its size.
pub(super) struct Packed {
    pub gzip: Vec<u8>,
    pub remark: Option<String>,
    has_timeline: bool,
    has_flames: bool,
}

/// The page, and the warnings that are on it.
pub fn page(model: &Model, contents: &Contents) -> Result<(String, Vec<String>)> {
    let plan = ReportPlan::new(model, contents, Format::Page)?;
    let mut sections = plan.sections();
    let views = views::all(model, &plan, &sections, REGROUPED_ROWS);
    sections.retain(|section| section.id != "run");
    if let Some(path) = sections.iter_mut().find(|it| it.id == "critical-path" && !it.is_empty()) {
        path.blocks
            .push(Block::Note("In the timeline, its jobs have a red line above them.".into()));
    }
    // Warnings come first, since few readers scroll to the end of a page. The pictures stand above the
    // single spans, whose rows lead into the timeline.
    let warnings = Vec::from_iter(sections.extract_if(.., |section| section.id == "warnings"));
    let above = sections.iter().position(|section| section.id == "slowest-single-spans");
    if let Some(spans) = above.map(|at| &mut sections[at]).filter(|spans| !spans.is_empty()) {
        spans.blocks.insert(0, Block::Note(SPAN_KEYS.into()));
    }
    let (above, below) = sections.split_at(above.unwrap_or(sections.len()));
    let mut page = HtmlPage::default();
    page.add(&[overview::headline(model)]);
    page.add(&warnings);
    let after_growth = above.iter().position(|it| it.id == "growth").map_or(0, |at| at + 1);
    page.add(&above[..after_growth]);
    page.add_markup("plots", "", &growth::plots(model));
    page.add(&above[after_growth..]);

    let mut rest = HtmlPage::default();
    rest.add(below);
    let room = CONTENT_BYTES.saturating_sub(page.body().len() + rest.body().len()) / 4 * 3;
    let packed =
        pack(model, plan.query, &views, room.clamp(*DATA_BYTES.start(), *DATA_BYTES.end()))?;
    page.add_markup("flame-graph", "Flame graph", if packed.has_flames { FLAME_GRAPH } else { "" });
    page.add_markup("timeline", "Timeline", if packed.has_timeline { TIMELINE } else { "" });
    page.add(&[Section::warnings(packed.remark.as_slice())]);
    page.add(below);

    // No name can end the element, since base64 has no `<`.
    let data = base64::engine::general_purpose::STANDARD.encode(packed.gzip);
    let scripts =
        format!("<script id=data type=text/plain>{data}</script>\n<script>\n{SCRIPT}</script>\n");
    let warnings = model.warnings().into_iter().chain(packed.remark).collect();
    Ok((page.finish(&scripts), warnings))
}

/// Leaves out the shortest spans until the data fits in `most_bytes`.
pub(super) fn pack(
    model: &Model,
    query: FunctionQuery<'_>,
    views: &[FunctionView],
    most_bytes: usize,
) -> Result<Packed> {
    let colours = PathColours::new(model);
    let flames = flames::graphs(model, query, &colours);
    let has_timeline = model.has_timeline() && !model.extent().is_empty();
    let mut shortest = Nanos::ZERO;
    loop {
        let timeline = has_timeline.then(|| TimelineJson::new(model, &colours, shortest));
        let mut gzip = GzEncoder::new(Vec::new(), Compression::new(3));
        gzip.write_all(&serde_json::to_vec(&Data {
            timeline: timeline.as_ref(),
            flames: &flames,
            views,
        })?)?;
        let gzip = gzip.finish()?;
        let (spans, left_out) =
            timeline.map_or((0, 0), |timeline| (timeline.spans, timeline.left_out));
        if gzip.len() <= most_bytes || spans == 0 {
            let which = match shortest {
                Nanos::ZERO => "that are nested too deeply".into(),
                _ => format!("that are shorter than {} or nested too deeply", duration(shortest)),
            };
            let spans = counted(left_out as u64, "span", "spans");
            let remark = (left_out > 0).then(|| {
                format!("the page's timeline leaves out {spans} {which}; the totals include them")
            });
            return Ok(Packed { gzip, remark, has_timeline, has_flames: !flames.is_empty() });
        }
        let kept = spans as f64 * 0.85 * most_bytes as f64 / gzip.len() as f64;
        shortest = length_at_rank(model, kept as usize).max(shortest) + Nanos(1);
    }
}

/// The length of the span that `rank` others are at least as long as, or the most there is if there
/// is no such span.
fn length_at_rank(model: &Model, rank: usize) -> Nanos {
    let spans =
        model.workers().into_iter().flat_map(|worker| worker.spans(Nanos::ZERO..Nanos::MAX));
    let mut lengths: Vec<Nanos> = spans.map(|span| span.duration).collect();
    if rank == 0 || rank >= lengths.len() {
        return Nanos::MAX;
    }
    *lengths.select_nth_unstable_by_key(rank, |&length| std::cmp::Reverse(length)).1
}
