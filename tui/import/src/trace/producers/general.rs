//! The rule for a producer that is not in the table, which is worked out from the whole file.
//!
//! Phases are few and recur; units of work are many and each is rare. So names that are many and
//! rare are taken for functions. If that finds none, the argument that varies most names them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::rule::{NameSource, NamingRule, Spelling};
use super::stages::{self, Shape};
use crate::trace::label::{ArgumentsId, LabelText, SpanLabels};
use crate::trace::thread::UnnamedSpan;

/// A name with at most this many spans is rare.
const RARE_SPANS: u64 = 8;
/// Rare names are split, as `Compile a.c` is, if this many share their stem with a few others.
const SPLIT_NAMES: usize = 32;
const NAMES_PER_STEM: usize = 4;
/// Other rare names are functions if their category has this many, and they are a quarter of its spans.
const CATEGORY_NAMES: usize = 100;
/// With this many names in one category, all are functions, however often each comes.
const FLOOD_OF_NAMES: usize = 1000;
/// Where categories say nothing, so many files or rare signatures show that names are data.
const DATA_NAMES: usize = 16;
/// An argument names the unit of work if it has this many values, or one for every few spans.
const ARGUMENT_VALUES: usize = 16;
const SPANS_PER_VALUE: usize = 8;

pub struct GeneralRule<'a> {
    /// One for each label, in the order of their ids.
    pub rules: Vec<NamingRule<'a>>,
    pub phase_from: &'static str,
    /// Empty if no span has a function.
    pub function_from: String,
}

impl<'a> GeneralRule<'a> {
    pub fn of<'s>(
        texts: &[LabelText<'a>],
        labels: &'a SpanLabels,
        threads: impl Iterator<Item = &'s [UnnamedSpan]> + Clone,
    ) -> Self {
        let spans = threads.clone().flatten();
        let mut counts = vec![0; texts.len()];
        for span in spans.clone() {
            counts[span.label.index()] += 1;
        }
        let mut keys: Vec<&str> = texts.iter().filter_map(|label| label.key).collect();
        keys.sort_unstable();
        keys.dedup();
        let keys: Vec<String> = keys.iter().map(|key| format!("args.{key}")).collect();
        let rules = texts.iter().map(|&label| NamingRule::plain(label)).collect();
        let mut general = Self { rules, phase_from: "name", function_from: keys.join(" or ") };

        let mut rare: Vec<usize> =
            (0..texts.len()).filter(|&at| counts[at] <= RARE_SPANS).collect();
        if general.split_names(texts, &mut rare) {
            (general.phase_from, general.function_from) =
                ("the start of name", "the rest of name".into());
        }
        general.find_functions(texts, &counts, &rare, threads);
        if general.function_from.is_empty()
            && let Some(key) = most_varied_argument(labels, spans)
        {
            let function = NameSource::Argument(key, Spelling::Verbatim);
            general.rules =
                texts.iter().map(|label| NamingRule::work(label.name, function)).collect();
            general.function_from = format!("args.{key}");
        }
        general
    }

    /// Takes the labels that it splits out of `rare`, and says whether there were any.
    fn split_names(&mut self, texts: &[LabelText<'a>], rare: &mut Vec<usize>) -> bool {
        let mut names_by_stem: HashMap<&str, usize> = HashMap::default();
        for (stem, _) in rare.iter().filter_map(|&at| split(texts[at].name)) {
            *names_by_stem.entry(stem).or_default() += 1;
        }
        names_by_stem.retain(|_, names| *names >= NAMES_PER_STEM);
        if names_by_stem.values().sum::<usize>() < SPLIT_NAMES {
            return false;
        }
        // A name that is not rare goes with the rare ones that have its stem.
        let shared =
            |at: usize| split(texts[at].name).filter(|(stem, _)| names_by_stem.contains_key(stem));
        for (at, rule) in self.rules.iter_mut().enumerate() {
            if let Some((stem, subject)) = shared(at) {
                *rule = NamingRule::work(stem, NameSource::Text(subject));
            }
        }
        rare.retain(|&at| shared(at).is_none());
        true
    }

    /// Takes names for functions, in each category that has too many for them to be phases.
    fn find_functions<'s>(
        &mut self,
        texts: &[LabelText<'a>],
        counts: &[u64],
        rare: &[usize],
        threads: impl Iterator<Item = &'s [UnnamedSpan]> + Clone,
    ) {
        let is_rare: HashSet<usize> = rare.iter().copied().collect();
        let mut by_category: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for at in (0..texts.len()).filter(|&at| self.rules[at] == NamingRule::plain(texts[at])) {
            by_category.entry(texts[at].cat).or_default().push(at);
        }
        let has_one_category = texts.iter().all(|label| label.cat == texts[0].cat);
        for (category, all) in by_category {
            let mut functions = too_many_for_phases(&all, counts, &is_rare);
            let mut has_stages = false;
            if category.is_empty() || has_one_category {
                functions = without_stages(texts, &all, functions, &is_rare, threads.clone());
                has_stages = category.is_empty() || functions.len() < all.len();
            }
            let (rule, phase_from, function_from): (fn(_) -> _, _, _) = if has_stages {
                (NamingRule::function_only, "the names of stages", "the other names")
            } else {
                (NamingRule::by_category, "cat", "name")
            };
            for &at in &functions {
                self.rules[at] = rule(texts[at]);
            }
            if !functions.is_empty() {
                (self.phase_from, self.function_from) = (phase_from, function_from.into());
            }
        }
    }
}

/// Those of one category's labels that are functions, to judge by their numbers alone.
fn too_many_for_phases(all: &[usize], counts: &[u64], is_rare: &HashSet<usize>) -> Vec<usize> {
    let spans_of = |members: &[usize]| members.iter().map(|&at| counts[at]).sum::<u64>();
    let rare: Vec<usize> = all.iter().copied().filter(|at| is_rare.contains(at)).collect();
    match rare.len() {
        FLOOD_OF_NAMES.. => rare,
        _ if all.len() >= FLOOD_OF_NAMES => all.into(),
        CATEGORY_NAMES.. if 4 * spans_of(&rare) >= spans_of(all) => rare,
        _ => Vec::new(),
    }
}

/// Corrects the `functions` among `all`, where no category can serve as their phase: it adds the
/// names that are shaped like data, and takes out the stages.
fn without_stages<'s>(
    texts: &[LabelText<'_>],
    all: &[usize],
    functions: Vec<usize>,
    is_rare: &HashSet<usize>,
    threads: impl Iterator<Item = &'s [UnnamedSpan]>,
) -> Vec<usize> {
    let names: Vec<&str> = all.iter().map(|&at| texts[at].name).collect();
    let (mut data, mut words, mut plainly_data) = (Vec::new(), Vec::new(), 0);
    for (&at, shape) in all.iter().zip(stages::shapes(&names)) {
        // A span that has its function in an argument is named after its step, whatever the shape.
        if shape == Shape::Words || texts[at].key.is_some() {
            words.push(at);
        } else {
            data.push(at);
            // A program that times its own functions has a few signatures, which recur.
            let is_plain = shape == Shape::File || (shape == Shape::Code && is_rare.contains(&at));
            plainly_data += usize::from(is_plain);
        }
    }
    if functions.is_empty() && plainly_data < DATA_NAMES && data.len() < CATEGORY_NAMES {
        return functions;
    }
    if functions.is_empty() || words.len() <= stages::MOST_STAGES {
        return data;
    }
    let mut is_function = vec![false; texts.len()];
    for at in functions.into_iter().chain(data) {
        is_function[at] = true;
    }
    for at in stages::enclosing_data(&words, &is_function, threads) {
        is_function[at] = false;
    }
    all.iter().copied().filter(|&at| is_function[at]).collect()
}

/// Splits `Compile: a.c`, `Compile a.c` and `Compile(a.c)` into a stem and a subject.
fn split(name: &str) -> Option<(&str, &str)> {
    let (stem, subject) = name.split_once(": ").or_else(|| {
        let (stem, rest) = name.split_at(name.find([' ', '('])?);
        let rest = rest.trim_start();
        Some((stem, rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(rest)))
    })?;
    (!stem.is_empty() && !subject.is_empty() && !stages::starts_data(stem))
        .then_some((stem, subject))
}

/// The key whose values are the most, if they are enough to be units of work.
fn most_varied_argument<'s>(
    labels: &SpanLabels,
    spans: impl Iterator<Item = &'s UnnamedSpan>,
) -> Option<&str> {
    let mut spans_by_list: HashMap<ArgumentsId, usize> = HashMap::default();
    for list in spans.filter_map(|span| span.arguments) {
        *spans_by_list.entry(list).or_default() += 1;
    }
    let mut by_key: HashMap<&str, (HashSet<&str>, usize)> = HashMap::default();
    for (&list, &spans) in &spans_by_list {
        for (key, value) in labels.arguments(list).filter(|&(_, value)| !is_number_or_id(value)) {
            let (values, spans_with_key) = by_key.entry(key).or_default();
            values.insert(value);
            *spans_with_key += spans;
        }
    }
    let counted = by_key.into_iter().map(|(key, (values, spans))| (values.len(), key, spans));
    let enough = counted.filter(|&(values, _, spans)| {
        values >= ARGUMENT_VALUES || (values > 1 && values * SPANS_PER_VALUE >= spans)
    });
    enough.max().map(|(_, key, _)| key)
}

/// Numbers, addresses and UUIDs vary most of all, and name nothing that a person could fix.
fn is_number_or_id(value: &str) -> bool {
    let digits = value.strip_prefix("0x").unwrap_or(value);
    digits.contains(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_hexdigit() || matches!(c, '-' | '.' | ':'))
}
