//! The layouts of what an importer says of its input, under the same rules as those in `layouts.rs`.

use phasetop_ledger::import::*;

use super::field::{enums, structs};

structs! {
    Reading { format, producer, phase_from, function_from }
    FileTotal { name, times }
    Includers { header, chains, other_count }
    IncludeChain { count, via }
    GroupTotal { grouping, name, total }
}

enums! {
    ImportFact { 0 Reading(reading), 1 File(file), 2 Includers(includers), 3 GroupTotal(group), 4 StackId(id), 5 GroupTotalsEnd }
}
