//! The sections on the samples of native stacks.

use std::cmp::Reverse;

use phasetop_ledger::sampling::{FrameId, SampleContext};
use phasetop_ledger::{Nanos, Quality};
use phasetop_model::model::{CodeScope, Model};
use phasetop_model::profile::{
    Libraries, Profile, SampleSet, Samples, SymbolPart, SymbolRow, context_text, short_location,
};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;

use crate::document::{Cell, ColumnSpec, Format, RowLimit, RowRole, Section, Table};

/// How wide a symbol's name may be in a table of text. JSON has it whole.
const NAME_WIDTH: usize = 72;
/// The phases or threads that are listed, and the symbols under each.
const MOST_CONTEXTS: usize = 12;
const SYMBOLS_OF_CONTEXT: usize = 3;
/// A symbol's largest part is listed there if it has this share of the phase or the thread.
const LEAST_PART_SHARE: f64 = 0.1;
/// The places in which threads have waited that are listed.
const MOST_WAITS: usize = 5;

/// A symbol, or one of its parts.
pub struct CodeRow<'a> {
    pub symbol: &'a SymbolRow,
    pub frame: FrameId,
    pub own: Samples,
    pub is_part: bool,
}

impl<'a> CodeRow<'a> {
    fn of(symbol: &'a SymbolRow) -> Self {
        Self { symbol, frame: symbol.frame, own: symbol.own, is_part: false }
    }

    fn label(&self, profile: &Profile, name_width: usize) -> String {
        let frame = profile.frame(self.frame);
        let prefix = match (self.is_part, frame.is_inlined) {
            (false, _) => "",
            (true, true) => "  inlined: ",
            (true, false) => "  under it: ",
        };
        format!("{prefix}{}", fit_name(&text::name(&frame.name), name_width))
    }
}

/// Each symbol, followed by those of its parts that have a notable share of `whole`.
pub fn code_rows<'a>(
    symbols: impl IntoIterator<Item = &'a SymbolRow>,
    whole: Samples,
) -> Vec<CodeRow<'a>> {
    let mut rows = Vec::new();
    for symbol in symbols {
        rows.push(CodeRow::of(symbol));
        rows.extend(symbol.notable_parts(whole).map(|SymbolPart { frame, own }| CodeRow {
            symbol,
            frame,
            own,
            is_part: true,
        }));
    }
    rows
}

pub fn code_fields(profile: &Profile, whole: Samples) -> [ColumnSpec<'_, CodeRow<'_>>; 5] {
    [
        ColumnSpec::new(">self", move |row: &CodeRow<'_>| cpu_share(row.own, whole)),
        ColumnSpec::new(">total", move |row: &CodeRow<'_>| {
            (!row.is_part).then(|| cpu_share(row.symbol.total, whole)).into()
        }),
        ColumnSpec::new(">waiting", |row: &CodeRow<'_>| waiting_time(profile, row.own)),
        ColumnSpec::new("symbol", |row: &CodeRow<'_>| Cell::Text(row.label(profile, usize::MAX)))
            .at_most(NAME_WIDTH),
        ColumnSpec::new("where", |row: &CodeRow<'_>| {
            let frame = if row.is_part { row.frame } else { row.symbol.hottest_frame() };
            Cell::Text(short_location(profile.frame(frame)))
        }),
    ]
}

/// The share of the time on a CPU. It is blank if `part` has none.
pub fn cpu_share(part: Samples, whole: Samples) -> Cell {
    let (part, whole) = (part.on_cpu(), whole.on_cpu());
    (part.running > 0).then(|| Cell::figure(part.share_text(whole), part.share_of(whole))).into()
}

/// The time that the blocked samples stand for. It is blank if there are none.
pub fn waiting_time(profile: &Profile, samples: Samples) -> Cell {
    let time = Nanos(profile.period().0.saturating_mul(samples.blocked));
    Cell::from((samples.blocked > 0).then_some(time)).marked(Quality::Estimated)
}

/// Empty, if no sample in the scope is on a CPU.
pub fn hottest_code(model: &Model, scope: &CodeScope, limit: RowLimit) -> Section {
    let set = model.samples(scope);
    let title = format!("{} ({})", model.code_title("Hottest code", scope), set.summary());
    let mut symbols: Vec<SymbolRow> = running_rows(&set).collect();
    let all = symbols.len();
    limit.apply(&mut symbols, 1, |symbol, _| Some(symbol.total.running as f64));
    let [own, total, _, symbol, place] = code_fields(model.profile(), set.total());
    let fields = [own, total, symbol, place];
    let mut table = Table::of(&fields, []);
    for row in code_rows(&symbols, set.total()) {
        table.row_as(row.is_part.then_some(RowRole::Part), fields.iter().map(|it| it.cell(&row)));
    }
    Section::table("hottest-code", title, table).with_notes(limit.note(symbols.len(), all))
}

fn running_rows(set: &SampleSet<'_>) -> impl Iterator<Item = SymbolRow> {
    set.symbols(Libraries::Folded).into_iter().filter(|row| row.own.running > 0)
}

/// Where threads were blocked while they had a span open, the longest wait first.
pub fn waiting_code(model: &Model, scope: &CodeScope) -> Section {
    let mut set = model.samples(scope);
    set.counts.retain_mut(|(.., samples)| {
        samples.running = 0;
        samples.blocked > 0
    });
    let symbols = set.symbols(Libraries::Folded);
    let waits = symbols.iter().filter(|row| row.own.blocked > 0).take(MOST_WAITS);
    let [_, _, waiting, symbol, place] = code_fields(model.profile(), set.total());
    let inner = ColumnSpec::new("blocked in", |row: &CodeRow<'_>| {
        let part = row.symbol.parts.first();
        part.map(|part| Cell::name(&model.profile().frame(part.frame).name)).into()
    });
    let rows = Vec::from_iter(waits.map(CodeRow::of));
    let table = Table::of(&[waiting, symbol, place, inner], &rows);
    Section::table("waiting-code", model.code_title("Code that waits", scope), table)
}

/// The hottest few symbols of each phase path, or of each thread where there is no probe.
pub fn code_by_phase(model: &Model, format: Format) -> Section {
    let all = model.samples(&CodeScope::default());
    let has_phases = all.total_in(|context| !matches!(context, SampleContext::Thread(_))).all() > 0;
    let what = if has_phases { "phase" } else { "thread" };
    let mut groups: Vec<_> = all.group_by(context_text).into_iter().collect();
    groups.sort_by_key(|(_, set)| Reverse(set.total().rank()));
    let headings = [what, ">on a cpu", ">waiting", ">self", "symbol", "where"];
    let (mut table, profile) = (Table::new(&headings).in_fixed_order(), model.profile());
    let most = format.rows(MOST_CONTEXTS);
    for (name, set) in groups.iter().take(most) {
        let on_cpu = Nanos(profile.period().0.saturating_mul(set.total().running));
        let on_cpu = Cell::from(on_cpu).marked(Quality::Estimated);
        let mut lead = [Cell::Text(name.clone()), on_cpu, waiting_time(profile, set.total())];
        if set.total().running == 0 {
            table.row(lead.clone());
        }
        let mut symbols = Vec::from_iter(running_rows(set).take(SYMBOLS_OF_CONTEXT));
        for symbol in &mut symbols {
            // Where one call into a library runs several phases, only its parts tell them apart.
            symbol.parts.truncate(1);
            symbol
                .parts
                .retain(|it| it.own.on_cpu().share_of(set.total().on_cpu()) >= LEAST_PART_SHARE);
        }
        let [own, .., place] = code_fields(profile, set.total());
        for row in code_rows(&symbols, set.total()) {
            let cells =
                [own.cell(&row), Cell::Text(row.label(profile, NAME_WIDTH)), place.cell(&row)];
            table.row(std::mem::take(&mut lead).into_iter().chain(cells));
        }
    }
    Section::table("code-by-phase", format!("Hottest code by {what}"), table)
        .with_rest(groups.len(), most)
}
