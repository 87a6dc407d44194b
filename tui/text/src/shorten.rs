//! Shortens names so that what tells them apart stays.
//!
//! A name first loses its least telling parts: folders, namespaces, modules and what is in brackets.
//! Only then does it lose its middle. Where that would make several names in a list alike, as it does
//! to instances of one template, they show the part in which they differ.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use unicode_segmentation::UnicodeSegmentation;

use crate::symbol::lesser_parts;
use crate::text::{fit, head, tail, width};

/// With less room than this, there is none for a start, a middle and an end.
const FEWEST_COLUMNS: usize = 8;
/// The differing part is widened to whole words by at most this many characters on each side.
const CONTEXT: usize = 6;

/// A file's path, a symbol or any other name, which must be clean text, in at most `columns`.
pub fn fit_name(name: &str, columns: usize) -> String {
    if width(name) <= columns {
        return name.into();
    }
    fit_anyhow(&without_lesser_parts(name, 0..0, columns), columns)
}

/// The last resort. The mark of a lost start is not worth any letter of what is left.
fn fit_anyhow(short: &str, columns: usize) -> String {
    let is_too_wide = width(short) > columns;
    fit(if is_too_wide { short.trim_start_matches(['…', '/', '\\']) } else { short }, columns)
}

/// The fewest columns in which a name keeps its own part whole.
pub fn least_width(name: &str) -> usize {
    width(without_lesser_parts(name, 0..0, 0).trim_start_matches(['…', '/', '\\']))
}

/// Leaves out as few parts as will make the name fit, or else all of them, but never the bytes `kept`.
fn without_lesser_parts(name: &str, kept: Range<usize>, columns: usize) -> String {
    let without = |parts: &[Range<usize>]| {
        let mut is_lost = vec![false; name.len()];
        for part in parts {
            is_lost[part.clone()].fill(true);
        }
        is_lost[kept.clone()].fill(false);
        let shown = name.char_indices().filter_map(|(at, character)| match is_lost[at] {
            false => Some(character),
            true => (at == 0 || !is_lost[at - 1]).then_some('…'),
        });
        shown.collect::<String>()
    };
    let parts = lesser_parts(name);
    let counts = Vec::from_iter(0..parts.len());
    without(&parts[..counts.partition_point(|&count| width(&without(&parts[..count])) > columns)])
}

/// Each of `names`, which must be clean text, in at most `columns`.
pub fn fit_apart(names: &[impl AsRef<str>], columns: usize) -> Vec<String> {
    let mut fitted = Vec::from_iter(names.iter().map(|name| fit_name(name.as_ref(), columns)));
    if columns < FEWEST_COLUMNS {
        return fitted;
    }
    shorten_shared_ends(names, &mut fitted, columns);
    for tell_apart in [keep_differing_word, show_differences] {
        let mut alike: HashMap<String, Vec<usize>> = HashMap::default();
        for (at, short) in fitted.iter().enumerate() {
            alike.entry(short.clone()).or_default().push(at);
        }
        for group in alike.values() {
            let whole: Vec<&str> = group.iter().map(|&at| names[at].as_ref()).collect();
            if whole.iter().any(|name| *name != whole[0]) {
                for (&at, short) in group.iter().zip(tell_apart(&whole, columns)) {
                    fitted[at] = short;
                }
            }
        }
    }
    fitted
}

/// An end that several names share tells little. Where one of them must lose its middle, half of
/// that end gives way to more of its start.
fn shorten_shared_ends(names: &[impl AsRef<str>], fitted: &mut [String], columns: usize) {
    let mut by_end: HashMap<String, Vec<usize>> = HashMap::default();
    for (at, name) in names.iter().enumerate() {
        by_end.entry(tail(name.as_ref(), (columns - 1) / 2)).or_default().push(at);
    }
    let name = |at: usize| names[at].as_ref();
    let is_varied = |group: &&Vec<usize>| group.iter().any(|&at| name(at) != name(group[0]));
    for &at in by_end.values().filter(is_varied).flatten().filter(|&&at| width(name(at)) > columns)
    {
        let short = without_lesser_parts(name(at), 0..0, columns);
        let short = short.trim_start_matches(['…', '/', '\\']);
        if width(short) > columns {
            let end = tail(short, columns / 4);
            fitted[at] = format!("{}…{end}", head(short, columns - 1 - width(&end)));
        }
    }
}

/// How many bytes all of the names begin with, and how many of the others they all end with.
fn common_ends(names: &[&str]) -> (usize, usize) {
    let first = names[0];
    let prefix = names.iter().map(|name| shared(first.graphemes(true), name.graphemes(true))).min();
    let prefix = prefix.unwrap_or(0);
    let backwards = |name| <str as UnicodeSegmentation>::graphemes(name, true).rev();
    let suffix =
        names.iter().map(|name| shared(backwards(&first[prefix..]), backwards(&name[prefix..])));
    (prefix, suffix.min().unwrap_or(0))
}

/// Each name keeps the first word in which the names differ, or the last if that tells more apart.
fn keep_differing_word(names: &[&str], columns: usize) -> Vec<String> {
    let (prefix, suffix) = common_ends(names);
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let keep_word_at = |name: &str, at: usize| {
        let start = name[..at].trim_end_matches(is_in_word).len();
        let end = name.len() - name[at..].trim_start_matches(is_in_word).len();
        fit_anyhow(&without_lesser_parts(name, start..end, columns), columns)
    };
    let first = Vec::from_iter(names.iter().map(|name| keep_word_at(name, prefix)));
    let last = Vec::from_iter(names.iter().map(|name| keep_word_at(name, name.len() - suffix)));
    let distinct = |names: &[String]| HashSet::from_iter(names).len();
    if distinct(&last) > distinct(&first) { last } else { first }
}

/// Each name shows all in which it differs, between a little of its start and its end.
fn show_differences(names: &[&str], columns: usize) -> Vec<String> {
    let (first, (prefix, suffix)) = (names[0], common_ends(names));
    let (start, end) = (&first[..prefix], &first[first.len() - suffix..]);
    let middles = |before: usize, after: usize| -> Vec<&str> {
        names.iter().map(|name| &name[prefix - before..name.len() - suffix + after]).collect()
    };
    // The differing parts get up to two thirds of the room, as whole words if those fit.
    let (room, mut before, mut after) =
        (columns * 2 / 3, word(start.bytes().rev()), word(end.bytes()));
    if middles(before, after).iter().any(|middle| width(middle) > room) {
        (before, after) = (0, 0);
    }
    let (start, end) = (&start[..prefix - before], &end[after..]);
    let around = |middle: String| {
        let left = columns - width(&middle);
        let end = match left / 2 {
            half if width(end) <= half => end.into(),
            half => format!("…{}", tail(end, half - 1)),
        };
        let start = match left - width(&end) {
            rest if width(start) <= rest => start.into(),
            rest => format!("{}…", head(start, rest - 1)),
        };
        (start + &middle + &end).replace("……", "…")
    };
    fit_apart(&middles(before, after), room).into_iter().map(around).collect()
}

/// The bytes in the graphemes with which both begin.
fn shared<'a>(one: impl Iterator<Item = &'a str>, other: impl Iterator<Item = &'a str>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a.len()).sum()
}

/// How many of the first bytes are the rest of a word.
fn word(bytes: impl Iterator<Item = u8>) -> usize {
    bytes.take(CONTEXT).take_while(u8::is_ascii_alphanumeric).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instance(argument: &str) -> String {
        format!("std::collections::hash_map::HashMap<{argument}, alloc::string::String>::insert")
    }

    #[test]
    fn a_name_loses_its_least_telling_parts_first() {
        let object = "CMakeFiles/fmt.dir/src/format.cc.o";
        let method = "std::vector<std::pair<int, llvm::Value *>>::push_back(const value_type &)";
        for (name, columns, short) in [
            (object, 20, "…/src/format.cc.o"),
            (object, 13, "…/format.cc.o"),
            (object, 11, "format.cc.o"),
            (r"C:\work\lib\parser.obj", 14, r"…\parser.obj"),
            ("[header] /usr/include/c++/12/bits/stl_algo.h", 22, "[header] …/stl_algo.h"),
            ("[class] std::vector<int>", 10, "…vector<…>"),
            ("src/front/lexer.rs:120", 15, "…/lexer.rs:120"),
            (method, 45, "…vector<…pair<…>>::push_back(…)"),
            (method, 25, "…vector<…>::push_back(…)"),
            (method, 14, "…push_back(…)"),
            ("<alloc::vec::Vec<u8> as core::ops::Drop>::drop", 20, "<…Vec<u8>…>::drop"),
            ("rayon::iter::plumbing::bridge::{{closure}}", 22, "…bridge::{{closure}}"),
            ("core::ptr::drop_in_place::<syn::Expr>", 24, "…drop_in_place::<…Expr>"),
            ("strsim::levenshtein::<Chars, Chars>", 17, "…levenshtein::<…>"),
            ("black.linegen.LineGenerator.run", 20, "…LineGenerator.run"),
            ("black.linegen.transform_line", 16, "…transform_line"),
            ("measurements_2024.parquet", 15, "measure…parquet"),
            ("serde_derive v1.0.228", 13, "serde_….0.228"),
        ] {
            assert_eq!(fit_name(name, columns), short);
        }
    }

    #[test]
    fn names_that_would_look_alike_show_where_they_differ() {
        let names = [instance("u32"), instance("u64"), instance("u32"), "main".into()];
        let (u32, u64) = ("…HashMap<u32…>::insert", "…HashMap<u64…>::insert");
        assert_eq!(fit_apart(&names, 25), [u32, u64, u32, "main"]);
        let nested = [
            "pair<pair<int, n<1>>, n<2>>",
            "pair<pair<pair<int, n<1>>, n<2>>, n<3>>",
            "pair<pair<pair<pair<int, n<1>>, n<2>>, n<3>>, n<4>>",
        ];
        assert_eq!(fit_apart(&nested, 12), ["pair<…2…>", "pair<…3…>", "pair<…4…>"]);
        let objects = ["fmt", "posix"].map(|target| format!("CMakeFiles/{target}.dir/src/os.cc.o"));
        assert_eq!(fit_apart(&objects, 16), ["…fmt…/os.cc.o", "…posix…/os.cc.o"]);
    }

    #[test]
    fn workers_keep_their_own_names_before_that_of_their_program() {
        let pool = ["site1.py[4101] ForkProcess-1", "site1.py[4102] ForkProcess-2"];
        assert_eq!(fit_apart(&pool, 13), ["ForkProcess-1", "ForkProcess-2"]);
        assert_eq!(fit_name("chibicc[4101] main", 12), "chibicc…main");
        assert_eq!(
            fit_apart(&["mycc[4101] main", "mycc[4102] main"], 12),
            ["…4101…main", "…4102…main"]
        );
        let programs = ["compiler[4101] main", "assembler[4102] main"];
        assert_eq!(fit_apart(&programs, 14), ["compiler…main", "assembler…main"]);
    }

    #[test]
    fn files_lose_a_short_folder_and_a_shared_end_first() {
        assert_eq!(fit_name("md/pyo3-0.30.1-README.md", 21), "pyo3-0.30.1-README.md");
        let files = ["md/pyo3-ffi-0.30.1-CHANGELOG.md", "md/serde_json-1.0.9-CHANGELOG.md"];
        assert_eq!(fit_apart(&files, 22), ["pyo3-ffi-0.30.1-…OG.md", "serde_json-1.0.9…OG.md"]);
    }

    #[test]
    fn names_stay_apart_and_within_their_columns() {
        let long = "a_rather_long_type_name_that_goes_on";
        let names = [
            "",
            "日本語",
            "日本人",
            "e\u{301}",
            &format!("{long}1{long}"),
            &format!("{long}2{long}"),
        ]
        .map(instance);
        for columns in 0..130 {
            let fitted = fit_apart(&names, columns);
            assert!(fitted.iter().all(|name| width(name) <= columns), "{fitted:?}");
            let distinct: HashSet<&String> = fitted.iter().collect();
            assert!(columns < 16 || distinct.len() == names.len(), "{fitted:?}");
        }
    }
}
