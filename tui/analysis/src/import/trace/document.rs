//! The JSON around the events: a list of them, or an object with that list and a few facts.

use std::fmt;
use std::io::Read;

use anyhow::{Result, bail};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::event::{Event, Field};
use super::json::{self, CutOff, Scanner};
use crate::import::spans::{Moment, Note, Notes};

/// A list with so many items and no event among them is something else.
const TRIAL_ITEMS: u64 = 64;

/// The JSON is sound, but holds nothing to show.
#[derive(Debug)]
pub struct NoTrace(pub String);

impl fmt::Display for NoTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoTrace {}

#[derive(Debug, Default)]
pub struct Document {
    /// LLVM's `beginningOfTime`.
    pub epoch: Option<Moment>,
    pub cut_off: Option<CutOff>,
    /// The text ended in the list, between two events.
    pub is_list_open: bool,
    pub notes: Notes,
    events: u64,
}

impl Document {
    /// Calls `take` with each event's `ph`, the event, and its text.
    pub fn read(
        text: impl Read,
        line_number: u64,
        mut take: impl FnMut(&str, &Event<'_>, &[u8]),
    ) -> Result<Self> {
        let mut document = Self::default();
        match document.whole(&mut Scanner::new(text, line_number), &mut take) {
            Err(error) => document.cut_off = Some(error.downcast()?),
            Ok(()) if document.events == 0 => bail!(no_events()),
            Ok(()) => {}
        }
        Ok(document)
    }

    /// Closing brackets may be missing: a program that is killed never writes them.
    fn whole(
        &mut self,
        json: &mut Scanner<impl Read>,
        take: &mut impl FnMut(&str, &Event<'_>, &[u8]),
    ) -> Result<()> {
        if json.eat(b'{')? {
            while !json.eat(b'}')? && json.peek()?.is_some() {
                let key: String = json.value()?;
                if !json.eat(b':')? {
                    return Err(json.expected("`:`"));
                }
                match &*key {
                    "traceEvents" => self.list(json, take)?,
                    "beginningOfTime" => json.step(|text| {
                        let (time, len) = json::first_value::<Field<'_>>(text)?;
                        // A number that reaches the end of the text may have lost digits.
                        self.epoch = time.time().filter(|_| len < text.len());
                        Ok(len)
                    })?,
                    "otherData" => self.keep_own_warnings(&json.value()?),
                    _ => _ = json.value::<IgnoredAny>()?,
                }
                separator(json, b'}')?;
            }
        } else {
            self.list(json, take)?;
        }
        match json.peek()? {
            Some(_) if self.events > 0 => Err(json.expected("the end of the trace")),
            _ => Ok(()),
        }
    }

    fn list(
        &mut self,
        json: &mut Scanner<impl Read>,
        take: &mut impl FnMut(&str, &Event<'_>, &[u8]),
    ) -> Result<()> {
        if !json.eat(b'[')? {
            return Err(json.expected("a list of events"));
        }
        let mut items = 0;
        while !json.eat(b']')? {
            if json.peek()?.is_none() {
                self.is_list_open = true;
                break;
            }
            if json.peek()? == Some(b'{') {
                json.step(|text| {
                    let (event, len) = json::first_value::<Event<'_>>(text)?;
                    if let Field::Text(ph) = &event.ph {
                        self.events += 1;
                        take(ph, &event, &text[..len]);
                    // Some producers end the list with `{}`, to spare themselves the last comma.
                    } else if !text[1..len - 1].trim_ascii().is_empty() {
                        self.notes.add(Note::Malformed);
                    }
                    Ok(len)
                })?;
            } else {
                json.value::<IgnoredAny>()?;
                self.notes.add(Note::Malformed);
            }
            items += 1;
            if items == TRIAL_ITEMS && self.events == 0 {
                bail!(no_events());
            }
            separator(json, b']')?;
        }
        Ok(())
    }

    /// Our export says there which spans it lacks, and that still qualifies the totals.
    fn keep_own_warnings(&mut self, data: &Value) {
        let warnings = data["warnings"].as_array().filter(|_| data["producer"] == "phasetop");
        let warnings = warnings.into_iter().flatten().filter_map(Value::as_str);
        self.notes
            .details
            .extend(warnings.map(|warning| format!("when it was exported: {warning}")));
    }
}

/// Steps over the comma after an item, unless the item was the last.
fn separator(json: &mut Scanner<impl Read>, closer: u8) -> Result<()> {
    if json.eat(b',')? || json.peek()?.is_none_or(|next| next == closer) {
        return Ok(());
    }
    Err(json.expected(&format!("`,` or `{}`", char::from(closer))))
}

fn no_events() -> NoTrace {
    let wanted = "a list of objects with a `ph`, at the top or under `traceEvents`";
    NoTrace(format!("it is JSON, but has no trace events: {wanted}"))
}
