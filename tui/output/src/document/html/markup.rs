//! Plain text as HTML elements. All text reaches a page through [`escape`].

use std::borrow::Cow;

use phasetop_text::units::counted;

use crate::document::section::split_at_names;

pub(super) fn escape(text: &str) -> Cow<'_, str> {
    html_escape::encode_quoted_attribute(text)
}

/// The names that stand between backticks become code.
fn sentence(text: &str) -> String {
    let piece = |(at, piece): (usize, &str)| match at % 2 {
        0 => escape(piece).into_owned(),
        _ => format!("<code>{}</code>", escape(piece)),
    };
    split_at_names(text).into_iter().enumerate().map(piece).collect()
}

pub(super) fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", sentence(text))
}

pub(super) fn note(text: &str) -> String {
    format!("<p class=note>{}</p>\n", sentence(text))
}

pub(super) fn list(items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| element("li", &item)).collect();
    if items.is_empty() { items } else { format!("<ul>\n{items}</ul>\n") }
}

/// As many of `lines` as fit in `room` bytes, and a note on the rest if there is any.
pub(super) fn within(room: usize, mut lines: impl Iterator<Item = String>) -> (String, String) {
    let mut kept = String::new();
    while let Some(line) = lines.next() {
        if kept.len() + line.len() > room {
            let rest = counted(1 + lines.count() as u64, "more line does", "more lines do");
            return (kept, note(&format!("{rest} not fit on a page. A report in text has all.")));
        }
        kept += &line;
    }
    (kept, String::new())
}
