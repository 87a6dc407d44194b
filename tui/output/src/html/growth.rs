//! The page's plots of time against size. They are plain SVG, and need no script.
//!
//! Each phase is a `<details>`, of which one is open at a time. Each outlier is a link to its
//! function's breakdown, which the style shows only while it is the target.

use html_escape::encode_quoted_attribute as escape;
use phasetop_ledger::Nanos;
use phasetop_model::growth::{Outlier, Plot};
use phasetop_model::model::{Function, Model};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{count, duration, percent, short_count};

use crate::report::growth::verdict;

/// These keep the plots to a small part of the page's size.
const MOST_PLOTS: usize = 30;
const MOST_POINTS: usize = 600;
const NAME_COLUMNS: usize = 120;
const PHASES_OF_OUTLIER: usize = 8;

fn name(name: &str) -> String {
    escape(&fit_name(&text::name(name), NAME_COLUMNS)).into()
}

/// Empty if the run has no sizes.
pub fn plots(model: &Model) -> String {
    let (suspects, mut html) = (model.slow_for_size(), String::new());
    for (number, phase) in model.growth().phases().iter().take(MOST_PLOTS).enumerate() {
        let outliers = model.outliers(&suspects, phase);
        let Some(plot) = Plot::new(phase, &outliers) else { continue };
        let id = |at: usize| format!("outlier-{number}-{at}");
        let items = outliers.iter().enumerate().filter_map(|(at, outlier)| {
            let function = suspects.iter().find(|function| function.name == outlier.function)?;
            Some(item(model, &id(at), outlier, function))
        });
        html += &format!(
            "<details name=plot{}><summary><code>{}</code> {}</summary>\n{}<ol>{}</ol></details>\n",
            if html.is_empty() { " open" } else { "" },
            name(phase.name(&model.names)),
            verdict(phase),
            svg(&plot, &outliers, id),
            items.collect::<String>(),
        );
    }
    html
}

fn item(model: &Model, id: &str, outlier: &Outlier, function: &Function) -> String {
    let phases = model.breakdown_flat(&function.times.paths).into_iter().take(PHASES_OF_OUTLIER);
    let rows = phases.map(|(path, cost)| {
        let (time, share) =
            (cost.self_time, cost.self_time.share_of(function.times.cost.self_time));
        let phase = name(model.names.leaf_name(path));
        format!("<p>{} ({}) in <code>{phase}</code></p>", duration(time), percent(share))
    });
    format!(
        "<li id={id}><a href=#{id}><code>{}</code></a> took {}, where a size of {} predicts ≈{}\
         <div>{}</div></li>\n",
        name(&outlier.function),
        duration(outlier.time),
        count(outlier.size),
        duration(outlier.predicted),
        rows.collect::<String>(),
    )
}

fn svg(plot: &Plot, outliers: &[Outlier], id: impl Fn(usize) -> String) -> String {
    let pixel = |(x, y): (f64, f64)| ((70.0 + 620.0 * x).round(), (310.0 - 300.0 * y).round());
    let mut svg = String::from("<svg viewBox=\"0 0 700 350\" aria-label=\"Time against size\">");
    for (size, place) in plot.sizes.ticks(9) {
        let (x, size) = (pixel((place, 0.0)).0, short_count(size));
        svg += &format!("<path d=\"M{x} 10V310\"/><text x={x} y=326>{size}</text>");
    }
    for (time, place) in plot.times.ticks(9) {
        let (y, time) = (pixel((0.0, place)).1, duration(Nanos(time)));
        svg += &format!("<path d=\"M70 {y}H690\"/><text x=36 y={y}>{time}</text>");
    }
    svg += "<text x=380 y=343>size</text>";
    for &(place, runs) in plot.points.iter().step_by(plot.points.len().div_ceil(MOST_POINTS)) {
        let ((x, y), radius) = (pixel(place), (2.5 + runs.log10()).min(6.0));
        svg += &format!("<circle cx={x} cy={y} r={radius:.1} />");
    }
    let curve = plot.curve.iter().map(|&place| pixel(place)).map(|(x, y)| format!("{x},{y} "));
    svg += &format!("<polyline points=\"{}\"/>", curve.collect::<String>());
    for (at, (outlier, &place)) in outliers.iter().zip(&plot.outliers).enumerate() {
        let ((x, y), id, function) = (pixel(place), id(at), name(&outlier.function));
        svg += &format!(
            "<a href=#{id}><title>{function}</title><circle cx={x} cy={y} r=8 /><text x={x} y={y}>{}</text></a>",
            at + 1
        );
    }
    svg + "</svg>\n"
}
