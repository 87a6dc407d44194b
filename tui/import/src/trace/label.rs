//! What an event says about its span, kept until the producer is known and the span can be named.
//!
//! The producer often shows only at the end of a file. Until then, each span holds two small ids:
//! that of its [`Label`], and that of the few arguments that may name its unit of work.

use std::borrow::Cow;
use std::num::NonZeroU32;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use xxhash_rust::xxh3::xxh3_128;

use super::event::TraceEvent;
use super::json::JsonValue;
use crate::options::{EventField, ImportOptions};
use crate::spans::{Name, Names};

/// The keys of `args` that are known to name a unit of work, the best first.
const KNOWN_KEYS: [&str; 10] = [
    "detail", "path", "fileName", "mnemonic", "location", "file", "filename", "url", "module",
    "target",
];
/// Of an event with none of those, this many short strings are kept, for the general rule.
const MOST_OTHER_ARGUMENTS: usize = 6;
const OTHER_ARGUMENT_BYTES: usize = 512;
/// ASCII's unit separator, which follows each key and each value in a list of arguments.
const SEPARATOR: char = '\u{1f}';

/// What all spans of one kind have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: Name,
    cat: Option<Name>,
    /// A position in [`KNOWN_KEYS`].
    known_key: Option<u8>,
}

/// A position in [`SpanLabels::all`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelId(u32);

impl LabelId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Identifies a list of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArgumentsId(NonZeroU32);

impl ArgumentsId {
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A [`Label`] with its texts, as the producers' rules see it.
#[derive(Clone, Copy, Debug)]
pub struct LabelText<'a> {
    pub name: &'a str,
    /// Empty if the event has none.
    pub cat: &'a str,
    /// The best of the known keys that its `args` have.
    pub key: Option<&'static str>,
}

#[derive(Debug, Default)]
pub struct SpanLabels {
    /// The labels of the file that is being read.
    pub all: IndexSet<Label, RandomState>,
    /// Events' texts as they are written. They are kept from file to file, which mostly share them.
    pub texts: Names,
    /// Each distinct list of arguments, also kept from file to file.
    lists: Vec<Box<str>>,
    /// By a hash of 128 bits, which is too long for two lists to share. A build has more lists than fit
    /// in the processor's cache, and fetching one to compare it took a fifth of a report's time.
    list_ids: HashMap<[u8; 16], ArgumentsId>,
    /// The keys of `args` that the user has named.
    chosen_keys: Vec<String>,
    buffer: String,
}

impl SpanLabels {
    pub fn new(options: &ImportOptions) -> Self {
        let chosen_keys = options.fields().filter_map(|field| match field {
            EventField::Argument(key) => Some(key.clone()),
            EventField::Name | EventField::Category => None,
        });
        Self { chosen_keys: chosen_keys.collect(), ..Self::default() }
    }

    /// Returns the event's label and its list of arguments, or `None` if either has a bad escape.
    #[inline]
    pub fn of_event(
        &mut self,
        event: &TraceEvent<'_>,
        name: &str,
    ) -> Option<(LabelId, Option<ArgumentsId>)> {
        let name = self.texts.intern(if name.is_empty() { "(unnamed)" } else { name });
        let cat = Some(event.cat.text()?).filter(|cat| !cat.is_empty());
        let cat = cat.map(|cat| self.texts.intern(&cat));
        let known_key = self.list_arguments(event)?;
        let arguments = (!self.buffer.is_empty()).then(|| {
            let hash = xxh3_128(self.buffer.as_bytes()).to_ne_bytes();
            *self.list_ids.entry(hash).or_insert_with(|| {
                let id = ArgumentsId(NonZeroU32::MIN.saturating_add(self.lists.len() as u32));
                self.lists.push(self.buffer.as_str().into());
                id
            })
        });
        Some((LabelId(self.all.insert_full(Label { name, cat, known_key }).0 as u32), arguments))
    }

    /// Writes the arguments that are worth keeping to the buffer, and returns the known key.
    #[inline]
    fn list_arguments(&mut self, event: &TraceEvent<'_>) -> Option<Option<u8>> {
        self.buffer.clear();
        let mut push = |key: &str, value: Cow<'_, str>| {
            let value = if memchr::memchr(SEPARATOR as u8, value.as_bytes()).is_some() {
                value.replace(SEPARATOR, " ").into()
            } else {
                value
            };
            for text in [key, without_quotes(&value)] {
                self.buffer.push_str(text);
                self.buffer.push(SEPARATOR);
            }
        };
        let strings = event.args.iter().filter_map(|&(key, value)| match value {
            JsonValue::Text(text) if !text.raw.is_empty() => Some((key.raw, text)),
            _ => None,
        });
        let known = strings.clone().filter_map(|(key, text)| {
            Some((KNOWN_KEYS.iter().position(|&known| known == key)?, text))
        });
        let best = known.min_by_key(|&(rank, _)| rank);
        for key in &self.chosen_keys {
            push(key, event.argument_at(key).unwrap_or_default().text()?);
        }
        if let Some((rank, text)) = best {
            push(KNOWN_KEYS[rank], text.decode()?);
        } else {
            let short = strings.filter(|(_, text)| text.raw.len() <= OTHER_ARGUMENT_BYTES);
            let decoded = short.filter_map(|(key, text)| Some((key, text.decode()?)));
            for (key, value) in decoded.take(MOST_OTHER_ARGUMENTS) {
                push(key, value);
            }
        }
        Some(best.map(|(rank, _)| rank as u8))
    }

    /// Whether any span of the file has a value in `field`. `argument_lists` are those of its spans.
    pub fn any_has(
        &self,
        field: &EventField,
        mut argument_lists: impl Iterator<Item = ArgumentsId>,
    ) -> bool {
        match field {
            EventField::Name => true,
            EventField::Category => self.all.iter().any(|label| label.cat.is_some()),
            EventField::Argument(key) => {
                argument_lists.any(|list| self.arguments(list).any(|(own, _)| own == key))
            }
        }
    }

    pub fn name_of(&self, label: LabelId) -> Name {
        self.all[label.index()].name
    }

    /// The file's labels, in the order of their ids.
    pub fn texts_of_all(&self) -> Vec<LabelText<'_>> {
        let text = |label: &Label| LabelText {
            name: self.texts.text(label.name),
            cat: label.cat.map_or("", |cat| self.texts.text(cat)),
            key: label.known_key.map(|rank| KNOWN_KEYS[usize::from(rank)]),
        };
        self.all.iter().map(text).collect()
    }

    /// The keys and values in a list of arguments. No value is empty.
    pub fn arguments(&self, list: ArgumentsId) -> impl Iterator<Item = (&str, &str)> {
        let mut texts = self.lists[list.index()].split(SEPARATOR);
        std::iter::from_fn(move || texts.next().zip(texts.next()))
            .filter(|(_, value)| !value.is_empty())
    }
}

/// Rust's `tracing` writes a string's `Debug` form, which has quotes of its own.
fn without_quotes(value: &str) -> &str {
    value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value)
}
