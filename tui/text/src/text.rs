//! Makes users' text safe to print, and fits it to a width.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Whether a character would act on a terminal, or on the text around it, instead of showing.
pub fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters written as escapes, such as `\n`.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut cleaned = String::new();
    for character in text.chars() {
        match character {
            active if is_active(active) => cleaned.extend(active.escape_default()),
            plain => cleaned.push(plain),
        }
    }
    cleaned.into()
}

/// A name as it is shown: clean, and visible even if it is empty.
pub fn name(name: &str) -> Cow<'_, str> {
    if name.is_empty() { "\"\"".into() } else { clean(name) }
}

/// Clean text between backticks, as a name stands in a sentence. As in Markdown, a name that has
/// backticks of its own, or a space at an end, gets a longer run of them and a space on each side.
pub fn quoted(text: &str) -> String {
    let longest = longest_backticks(text);
    if longest == 0 && !text.is_empty() && text.trim() == text {
        return format!("`{text}`");
    }
    let fence = "`".repeat(longest.max(1) + 1);
    format!("{fence} {text} {fence}")
}

/// The length of the longest run of backticks.
pub fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// A line of a program's output as a terminal would leave it, less its colours and other sequences.
pub fn output_line(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let shown = line.trim_end_matches(['\r', '\n']).rsplit('\r').next().unwrap_or_default();
    let mut expanded = String::new();
    for (at, piece) in shown.split('\t').enumerate() {
        if at > 0 {
            expanded.push_str(&" ".repeat(8 - expanded.width() % 8));
        }
        expanded.push_str(&clean(&strip_ansi_escapes::strip_str(piece)));
    }
    expanded
}

/// A program's own text with its tabs and line breaks, but without the sequences that set colours or
/// otherwise act on a terminal. Any other control character is written as an escape.
pub fn as_written(text: &str) -> Cow<'_, str> {
    let is_spacing = |character| matches!(character, '\t' | '\n');
    if !text.contains(|character| is_active(character) && !is_spacing(character)) {
        return text.into();
    }
    let mut written = String::new();
    // Each piece is stripped by itself, so a sequence that never ends cannot swallow the lines after it.
    for piece in text.split_inclusive(is_spacing) {
        let (words, spacing) = piece.split_at(piece.trim_end_matches(is_spacing).len());
        let words = if spacing == "\t" { words } else { words.trim_end_matches('\r') };
        if words.contains('\x1b') {
            written += &clean(&strip_ansi_escapes::strip_str(words));
        } else {
            written += &clean(words);
        }
        written += spacing;
    }
    written.into()
}

/// One line [`as_written`], with its tabs as spaces, in rows of at most so many columns. If that takes
/// more than `most_rows`, the last of them ends in `…`.
pub fn wrapped_as_written(line: &str, columns: usize, most_rows: usize) -> Vec<String> {
    let (mut rows, mut row) = (Vec::new(), String::new());
    let (mut in_line, mut in_row) = (0, 0);
    for grapheme in as_written(line).graphemes(true) {
        let shown = if grapheme == "\t" { &"        "[in_line % 8..] } else { grapheme };
        if in_row > 0 && in_row + shown.width() > columns {
            if rows.len() + 1 >= most_rows {
                row = head(&row, columns.saturating_sub(1)) + "…";
                break;
            }
            rows.push(std::mem::take(&mut row));
            in_row = 0;
        }
        row += shown;
        (in_line, in_row) = (in_line + shown.width(), in_row + shown.width());
    }
    rows.push(row);
    rows
}

pub fn width(text: &str) -> usize {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.len();
    }
    text.graphemes(true).map(UnicodeWidthStr::width).sum()
}

fn take_columns<'a>(graphemes: impl Iterator<Item = &'a str>, mut columns: usize) -> Vec<&'a str> {
    let fits = |grapheme: &&str| {
        columns.checked_sub(grapheme.width()).map(|left| columns = left).is_some()
    };
    graphemes.take_while(fits).collect()
}

/// Clean text in at most so many columns. It loses its middle, since names differ at both ends.
pub fn fit(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    let Some(room) = columns.checked_sub(1) else { return String::new() };
    let head = head(text, room.div_ceil(2));
    format!("{head}…{}", tail(text, room - width(&head)))
}

/// As much of the start of a text as fits in `columns`.
pub(crate) fn head(text: &str, columns: usize) -> String {
    take_columns(text.graphemes(true), columns).concat()
}

/// As much of the end of a text as fits in `columns`.
pub(crate) fn tail(text: &str, columns: usize) -> String {
    take_columns(text.graphemes(true).rev(), columns).into_iter().rev().collect()
}

/// Clean text in exactly so many columns, flush left.
pub fn pad(text: &str, columns: usize) -> String {
    let fitted = fit(text, columns);
    let gap = " ".repeat(columns.saturating_sub(width(&fitted)));
    fitted + &gap
}

/// Names as a path: `Codegen › RegAlloc`.
pub fn path<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<Cow<'_, str>> = names.into_iter().map(name).collect();
    if names.is_empty() { phasetop_ledger::name::NO_PHASE.into() } else { names.join(" › ") }
}

/// A source file's path, with only the file's name and that of its folder.
pub fn end_of_file_path(file: &str) -> &str {
    file.rmatch_indices(['/', '\\']).nth(1).map_or(file, |(slash, _)| &file[slash + 1..])
}

/// A sentence that `wanted` names nothing, with the nearest of `names`.
pub fn no_such<'a>(kind: &str, wanted: &str, names: impl Iterator<Item = &'a str>) -> String {
    let lower = wanted.to_lowercase();
    let mut scored: Vec<(f64, &str)> = names
        .map(|name| {
            let candidate = name.to_lowercase();
            let bonus = f64::from(u8::from(candidate.contains(&lower)));
            (strsim::sorensen_dice(&lower, &candidate) + bonus, name)
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.truncate(50);
    // Edit distance is the better judge of a slip, but too slow for every name.
    scored.sort_by_cached_key(|&(score, name)| {
        (score < 1.0, strsim::osa_distance(&lower, &name.to_lowercase()))
    });
    let nearest: Vec<String> = scored.iter().take(3).map(|(_, name)| format!("`{name}`")).collect();
    if nearest.is_empty() {
        format!("no {kind} is named `{wanted}`: the run has none")
    } else {
        format!("no {kind} is named `{wanted}`; the nearest: {}", nearest.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(clean("a\tb\x1b[2J\u{9b}\u{202e}語"), r"a\tb\u{1b}[2J\u{9b}\u{202e}語");
        assert_eq!(output_line(b"10%\r\x1b[31mdone\x1b[0m\tok\x1b]0;title\x07\r\n"), "done    ok");
    }

    #[test]
    fn a_programs_text_keeps_its_layout_and_loses_its_escapes() {
        let text = "\x1b[1;31m\tadd\x1b[0m r1\r\n\x1b]0;title\nnext\rline\u{9b}\n\n";
        assert_eq!(as_written(text), "\tadd r1\n\nnext\\rline\\u{9b}\n\n");
        assert_eq!(wrapped_as_written("a\tb語語c", 10, 5), ["a       b", "語語c"]);
        assert_eq!(wrapped_as_written("abcdefghij", 4, 2), ["abcd", "efg…"]);
    }

    #[test]
    fn padding_goes_by_columns() {
        for text in ["plain_name", "日本語の名前", "e\u{301}e\u{301}e\u{301}", "👩‍💻👩‍💻 x"]
        {
            (0..14).for_each(|columns| assert_eq!(width(&pad(text, columns)), columns));
        }
        assert_eq!(fit("module::function", 9), "modu…tion");
    }

    #[test]
    fn the_nearest_names_come_first() {
        let names = ["emit", "lex_ident", "parse_expr", "parse_stmt"].into_iter();
        assert!(
            no_such("function", "prase_expr", names)
                .contains("nearest: `parse_expr`, `parse_stmt`")
        );
    }
}
