//! The parts of a report that only another tool's file has: how it was read, and who includes what.

use phasetop_ledger::import::{ImportMethod, IncludeChain, Includers};
use phasetop_model::model::{FunctionQuery, Model};
use phasetop_text::text;
use serde::Serialize;

use crate::document::{Cell, Section, Table};

/// One sentence, or nothing for a run that was not imported.
pub fn reading_text(model: &Model) -> String {
    let Some(ImportMethod { format, producer, phase_from, function_from }) = model.reading() else {
        return String::new();
    };
    let producer = match &**producer {
        "" => " of an unknown producer".into(),
        producer if format.contains(producer) => String::new(),
        producer => format!(" from {producer}"),
    };
    let functions = match &**function_from {
        "" => "no functions (--function-from chooses a field for them)".into(),
        field => format!("{} from {field}", model.function_words().1),
    };
    text::clean(&format!("Read as {format}{producer}: phases from {phase_from}, {functions}."))
        .into()
}

/// The headers through which a source file came to include a header.
pub fn chain_text(chain: &IncludeChain) -> String {
    if chain.via.is_empty() {
        "the source file itself".into()
    } else {
        text::path(chain.via.iter().map(String::as_str))
    }
}

/// For each header among the functions that `query` lists.
pub(super) fn includers(model: &Model, query: FunctionQuery<'_>) -> Section {
    let mut table = Table::new(&["header", ">times", "included by"]).in_fixed_order();
    for function in model.rank_functions(query).rows {
        let Some(Includers { header, chains, other_count }) = model.includers(&function.name)
        else {
            continue;
        };
        let mut file = Cell::name(header.rsplit(['/', ' ']).next().unwrap_or(header));
        let others = (*other_count > 0).then(|| (*other_count, "other ways".into()));
        for (times, way) in
            chains.iter().map(|chain| (chain.count, chain_text(chain))).chain(others)
        {
            table.row([std::mem::take(&mut file), times.into(), Cell::Text(way)]);
        }
    }
    Section::table("includers", "Who includes them", table)
}

#[derive(Serialize)]
pub(super) struct JsonReading<'a> {
    format: &'a str,
    producer: Option<&'a str>,
    phase_from: &'a str,
    function_from: Option<&'a str>,
}

pub(super) fn json_reading(model: &Model) -> Option<JsonReading<'_>> {
    let ImportMethod { format, producer, phase_from, function_from } = model.reading()?;
    let [producer, function_from] =
        [producer, function_from].map(|text| (!text.is_empty()).then_some(text.as_str()));
    Some(JsonReading { format, producer, phase_from, function_from })
}

#[derive(Serialize)]
pub(super) struct JsonChain<'a> {
    count: u64,
    /// `None` in the last row, which counts all the rarer ways together.
    via: Option<&'a [String]>,
}

pub(super) fn json_includers<'a>(model: &'a Model, header: &str) -> Option<Vec<JsonChain<'a>>> {
    let Includers { chains, other_count, .. } = model.includers(header)?;
    let chains = chains.iter().map(|chain| JsonChain { count: chain.count, via: Some(&chain.via) });
    let others = (*other_count > 0).then_some(JsonChain { count: *other_count, via: None });
    Some(chains.chain(others).collect())
}
