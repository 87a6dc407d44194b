//! The section on what made the peak of RSS.

use phasetop_ledger::Bytes;
use phasetop_model::model::{Model, Peak, PeakHolder};
use phasetop_model::profile::short_location;
use phasetop_text::text;
use phasetop_text::units::{bytes, counted, percent};

use crate::document::{Cell, ColumnSpec, Section, Table};

const MOST_HOLDERS: usize = 12;
/// A smaller share of the peak gets no row of its own.
const LEAST_SHARE: f64 = 0.01;
const NAME_WIDTH: usize = 60;

const NOTES: [&str; 2] = [
    "These are first touches, so memory that malloc reuses stays with its first user.",
    "What went back to the system before the peak is left out.",
];
const GUESSED_FALLS: &str = "Whose memory went back is judged by the size of each fall of RSS.";

/// A holder, or the words for some memory that has no row of its own.
pub type PeakRow<'a> = (Bytes, Result<&'a PeakHolder<'a>, String>);

pub fn rows<'a>(peak: &'a Peak<'a>) -> Vec<PeakRow<'a>> {
    let is_notable = |size: Bytes| size.share_of(peak.rss) >= LEAST_SHARE;
    let notable = peak.holders.iter().take_while(|holder| is_notable(holder.bytes)).count();
    let (listed, rest) = peak.holders.split_at(notable.min(MOST_HOLDERS));
    let unknown = if peak.is_sampled { "not sampled" } else { "no span, or not known" };
    let remainders = [
        (
            rest.iter().map(|holder| holder.bytes).sum(),
            Err(counted(rest.len() as u64, "other place", "other places")),
        ),
        (peak.rss - peak.explained(), Err(unknown.into())),
    ];
    let listed = listed.iter().map(|holder| (holder.bytes, Ok(holder)));
    listed.chain(remainders.into_iter().filter(|&(size, _)| is_notable(size))).collect()
}

pub fn title(model: &Model, peak: &Peak<'_>) -> String {
    let size = bytes(peak.rss);
    let rss = model.rss();
    match rss.peak_of_streams.map_or(1.0, |whole| peak.rss.share_of(whole)) {
        ..0.9 => format!("What made the peak of {size} while stacks were sampled"),
        // Several sources each have a peak of their own.
        1.1.. => format!("What made the peaks, {size} in all"),
        _ if rss.peak > rss.peak_of_streams => {
            format!("What made the probed program's peak of {size}")
        }
        // The sampler's own reading differs a little from the one that the rest of the report gives.
        _ => format!("What made the peak of {}", bytes(rss.peak.unwrap_or(peak.rss))),
    }
}

/// The third to the fifth are blank unless the peak was sampled.
pub fn fields<'a>(peak: &'a Peak<'a>) -> [ColumnSpec<'a, PeakRow<'a>>; 6] {
    [
        ColumnSpec::new(">≈held", |row: &PeakRow<'_>| row.0.into()),
        ColumnSpec::new(">share", |row: &PeakRow<'_>| {
            Cell::figure(percent(row.0.share_of(peak.rss)), row.0.share_of(peak.rss))
        }),
        ColumnSpec::new("symbol", |row: &PeakRow<'_>| match &row.1 {
            Ok(holder) => holder.code.map(|code| Cell::name(&code.name)).into(),
            Err(words) => Cell::Words(words.clone()),
        })
        .at_most(NAME_WIDTH),
        ColumnSpec::new("where", |row: &PeakRow<'_>| {
            let code = row.1.as_ref().ok().and_then(|holder| holder.code);
            code.map(|code| Cell::Text(short_location(code))).into()
        }),
        ColumnSpec::new("called by", |row: &PeakRow<'_>| {
            let callers = row.1.iter().flat_map(|holder| &holder.callers);
            Cell::Text(Vec::from_iter(callers.map(|name| text::name(name))).join(" ‹ "))
        })
        .at_most(NAME_WIDTH / 2),
        ColumnSpec::new(if peak.is_sampled { "mostly in" } else { "in" }, |row: &PeakRow<'_>| {
            match &row.1 {
                Ok(PeakHolder { function, phases, thread, .. }) => {
                    Cell::Text(text::path(thread.iter().chain(function).chain(phases).copied()))
                }
                Err(_) if peak.is_sampled => Cell::Blank,
                Err(words) => Cell::Words(words.clone()),
            }
        }),
    ]
}

pub fn section(model: &Model) -> Section {
    let Some(peak) = model.peak() else { return Section::default() };
    let mut fields = Vec::from(fields(&peak));
    if !peak.is_sampled {
        fields.drain(2..5);
    }
    let notes = NOTES.into_iter().chain((!peak.is_sampled).then_some(GUESSED_FALLS));
    Section::table("rss-peak", title(model, &peak), Table::of(&fields, &rows(&peak)))
        .with_notes(notes)
}
