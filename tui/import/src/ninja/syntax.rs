//! The syntax that ninja's manifests and dyndep files share: lines, paths and variables.

use std::borrow::Cow;
use std::iter::Peekable;

/// A line that is not indented, with the indented `name = value` lines under it. Nothing is expanded.
pub struct Declaration<'a> {
    pub line: Cow<'a, str>,
    indented: Vec<Cow<'a, str>>,
}

impl Declaration<'_> {
    pub fn bindings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.indented.iter().filter_map(|line| binding(line))
    }
}

pub fn binding(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    Some((name.trim(), value.trim_start_matches(' ')))
}

pub fn declarations(text: &str) -> impl Iterator<Item = Declaration<'_>> {
    let mut lines: Peekable<_> = joined_lines(text).peekable();
    std::iter::from_fn(move || {
        let line = lines.next()?;
        let indented = std::iter::from_fn(|| lines.next_if(|it| it.starts_with(' '))).collect();
        Some(Declaration { line, indented })
    })
}

/// Leaves out comments and blank lines, and joins each line that ends in `$` with the next.
fn joined_lines(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut lines = text.lines();
    std::iter::from_fn(move || {
        let mut last = lines.find(|it| !matches!(it.trim().bytes().next(), None | Some(b'#')))?;
        let mut line = Cow::Borrowed(last);
        while (last.len() - last.trim_end_matches('$').len()) % 2 == 1 {
            let joined = line.to_mut();
            joined.pop();
            // An empty variable keeps the name of one before it apart from the text that follows.
            joined.push_str(if joined.ends_with(' ') { "" } else { "${}" });
            last = lines.next()?.trim_start_matches(' ');
            joined.push_str(last);
        }
        Some(line)
    })
}

/// The words of a `build` line, sorted by the `:`, `|`, `||` and `|@` between them.
#[derive(Default)]
pub struct BuildLine<'a> {
    pub outputs: Vec<&'a str>,
    pub implicit_outputs: Vec<&'a str>,
    pub rule: &'a str,
    pub inputs: Vec<&'a str>,
    pub implicit_inputs: Vec<&'a str>,
    pub order_only_inputs: Vec<&'a str>,
    pub validations: Vec<&'a str>,
}

impl<'a> BuildLine<'a> {
    /// `text` is what follows the word `build`.
    pub fn parse(text: &'a str) -> Self {
        let mut line = Self::default();
        let (mut words, mut list) = (words(text), &mut line.outputs);
        while let Some(word) = words.next() {
            match word {
                ":" => (line.rule, list) = (words.next().unwrap_or_default(), &mut line.inputs),
                "|" if line.rule.is_empty() => list = &mut line.implicit_outputs,
                "|" => list = &mut line.implicit_inputs,
                "||" => list = &mut line.order_only_inputs,
                "|@" => list = &mut line.validations,
                path => list.push(path),
            }
        }
        line
    }
}

/// Paths, and the marks between them.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(' ');
        let mark = ["||", "|@", "|", ":"].into_iter().find(|mark| text.starts_with(mark));
        let mut is_escaped = false;
        let ends_path = |byte: u8| {
            let ends = !is_escaped && b" :|".contains(&byte);
            is_escaped = !is_escaped && byte == b'$';
            ends
        };
        let length = mark.map(str::len).or_else(|| text.bytes().position(ends_path));
        let word;
        (word, text) = text.split_at(length.unwrap_or(text.len()));
        Some(word).filter(|word| !word.is_empty())
    })
}

/// Resolves the `$` escapes of `text`. `value_of` gives a variable's value.
pub fn expand(mut text: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let mut expanded = String::new();
    while let Some((plain, rest)) = text.split_once('$') {
        expanded += plain;
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let (name, after) = match rest.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or((braced, "")),
            None => rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())),
        };
        text = after;
        if after.len() == rest.len() {
            let mut characters = rest.chars();
            expanded.extend(characters.next());
            text = characters.as_str();
        } else {
            expanded += &value_of(name);
        }
    }
    expanded + text
}

/// A path as ninja knows it: without `.`, and without the `..` that can be resolved.
pub fn canonical(path: &str) -> Cow<'_, str> {
    if !path.contains("./") && !path.contains("//") && !path.ends_with(['/', '.']) {
        return path.into();
    }
    let mut parts = Vec::new();
    for part in path.split('/').filter(|&part| !part.is_empty() && part != ".") {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    match (path.starts_with('/'), parts.join("/")) {
        (true, joined) => format!("/{joined}").into(),
        (false, joined) if joined.is_empty() => ".".into(),
        (false, joined) => joined.into(),
    }
}

/// A path as ninja puts it into a command.
pub fn quoted(path: &str) -> Cow<'_, str> {
    match path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_+-./".contains(&byte)) {
        true => path.into(),
        false => format!("'{}'", path.replace('\'', r"'\''")).into(),
    }
}
