//! The section that quotes the lines of the program's own source with the most CPU time.

use indexmap::IndexMap;
use phasetop_model::model::{CodeScope, Model};
use phasetop_model::profile::short_location;
use phasetop_text::text;

use super::source_text::SourceText;
use super::stacks::cpu_share;
use crate::document::{Cell, Section, Table};

const MOST_LINES: usize = 8;
/// A line with less of the CPU time than this is not worth quoting.
const LEAST_SHARE: f64 = 0.01;
const SOURCE_WIDTH: usize = 72;

/// A line's time includes that of the libraries that it calls.
pub fn hottest_lines(model: &Model, scope: &CodeScope) -> Section {
    let (set, profile) = (model.samples(scope), model.profile());
    let (hottest, whole) = (set.own_lines(), set.total());
    let mut files = IndexMap::new();
    let mut table = Table::new(&[">cpu", "where", "symbol", "=source"]);
    for line in hottest.iter().take(MOST_LINES) {
        if line.own.on_cpu().share_of(whole.on_cpu()) < LEAST_SHARE {
            break;
        }
        let frame = profile.frame(line.frame);
        let file = files.entry(&frame.file).or_insert_with(|| SourceText::of(profile, frame));
        let quoted = frame.line.and_then(|number| file.line(number));
        table.row([
            cpu_share(line.own, whole),
            Cell::Text(short_location(frame)),
            Cell::name(&frame.name),
            quoted.map(|line| Cell::Text(text::fit(line.trim_start(), SOURCE_WIDTH))).into(),
        ]);
    }
    Section::table("hottest-lines", model.code_title("Hottest lines", scope), table)
        .with_notes(files.into_values().filter_map(|file| file.remark))
}
