//! Takes apart a demangled name of C++ or Rust, such as `std::vector<int>::push_back`.

use std::cmp::Reverse;
use std::ops::Range;

/// The name's scopes and its last part: what lies between the `::` that are in no brackets.
pub fn scopes(name: &str) -> impl Iterator<Item = &str> {
    let mut separators = outside_brackets(name).filter(|&at| name[at..].starts_with("::"));
    let mut start = Some(0);
    std::iter::from_fn(move || {
        let from = start?;
        let end = separators.find(|&at| at >= from);
        start = end.map(|end| end + 2);
        Some(&name[from..end.unwrap_or(name.len())])
    })
}

/// Replaces what is in each outermost pair of angle brackets by `$`.
pub fn without_template_arguments(name: &str) -> String {
    let mut text = String::with_capacity(name.len().min(128));
    let mut copied = 0;
    for arguments in template_arguments(name) {
        text.push_str(&name[copied..arguments.start]);
        text.push('$');
        copied = arguments.end;
    }
    text + &name[copied..]
}

/// What is in each outermost pair of angle brackets.
pub fn template_arguments(name: &str) -> impl Iterator<Item = Range<usize>> {
    let mut brackets = Brackets::new(name);
    std::iter::from_fn(move || {
        // A name that starts with one is Rust's `<T as Trait>::method`.
        let (open, _) = brackets.find(|&(at, bracket)| bracket == b'<' && at > 0)?;
        Some(open + 1..brackets.closing()?)
    })
}

/// The offset of the first `bracket` that is in no other, and is not part of an operator's name.
pub fn first_bracket(name: &str, bracket: u8) -> Option<usize> {
    let mut brackets = Brackets::new(name);
    loop {
        match brackets.next()? {
            (at, own) if own == bracket => return Some(at),
            (_, b'<' | b'(' | b'{' | b'[') => _ = brackets.closing()?,
            _ => {}
        }
    }
}

/// The parts that a symbol or a file's path can do without, in the order in which they should go:
/// the qualifiers within brackets, the outer ones but the last, what is in brackets, the last
/// qualifier, the arguments of Rust's `::<…>`, and a kind such as `[class]` or the process
/// before a worker's name, as in `make[41] main`.
/// A later part may contain earlier ones.
pub(crate) fn lesser_parts(name: &str) -> Vec<Range<usize>> {
    let mut brackets = Brackets::new(name).filter(|&(_, mark)| mark != b':').peekable();
    let has_dotted_scopes = !name.contains(['/', '\\']) && !name.contains("::");
    let (mut inner, mut outer) = (Vec::new(), Vec::new());
    let (mut contents, mut turbofish) = (Vec::new(), Vec::new());
    // Where the current qualified name began, and the same for each bracket that is open.
    let (mut start, mut open) = (0, Vec::new());
    for (at, character) in name.char_indices() {
        let qualifiers = if open.is_empty() { &mut outer } else { &mut inner };
        let rest = &name[at + character.len_utf8()..];
        match (brackets.next_if(|&(own, _)| own == at), character) {
            (Some(_), '<' | '(' | '{' | '[') => {
                open.push((at, start));
                start = at + 1;
            }
            (Some(_), _) => {
                let Some((opening, outer_start)) = open.pop() else { continue };
                start = outer_start;
                let from = match name[opening..at].rfind(" as ") {
                    Some(of_trait) if opening == start => opening + of_trait,
                    // As in `[header]` and `{{closure}}`, the brackets hold the name itself.
                    _ if opening == start || name[..opening].ends_with('.') => continue,
                    _ if name[..opening].ends_with(':') => {
                        turbofish.extend((character == '>').then_some(opening + 1..at));
                        continue;
                    }
                    _ => opening + 1,
                };
                contents.push((open.len(), from..at));
            }
            (_, ' ' | ',') => start = at + 1,
            (_, '/') if !rest.is_empty() => qualifiers.push(start..at),
            // A backslash that leads to no file's name is more likely an escape.
            (_, '\\') if rest.contains('.') => qualifiers.push(start..at),
            (_, ':') if rest.strip_prefix(':').is_some_and(starts_with_word) => {
                qualifiers.push(start..at + 2)
            }
            (_, '.') if has_dotted_scopes && is_dotted_name(rest) => qualifiers.push(start..at + 1),
            _ => {}
        }
    }
    contents.sort_by_key(|(depth, part)| Reverse((*depth, part.start)));
    let last = outer.pop();
    let contents = contents.into_iter().map(|(_, part)| part);
    let kind = name.strip_prefix('[').and_then(|rest| Some(0..rest.find("] ")? + 3));
    let process = name.split_once("] ").and_then(|(before, _)| {
        let (program, id) = before.rsplit_once('[').filter(|(program, _)| !program.is_empty())?;
        id.parse::<u32>().ok().map(|_| [program.len()..before.len() + 2, 0..program.len()])
    });
    // The mark that stands for a part takes room too. A first folder can go without one.
    inner
        .into_iter()
        .chain(outer)
        .chain(contents)
        .chain(last)
        .chain(turbofish)
        .chain(kind)
        .chain(process.into_iter().flatten())
        .filter(|it| {
            it.len() > 2 || (it.start == 0 && it.end > 0 && name[it.end..].starts_with('/'))
        })
        .collect()
}

fn starts_with_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '~'))
}

/// Whether what follows a dot is a name in a module or a class, and not a file's extension.
fn is_dotted_name(rest: &str) -> bool {
    let word = rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
    let longest_extension = if rest[word.len()..].starts_with('.') { 3 } else { 7 };
    starts_with_word(word) && (word.len() > longest_extension || word.contains('_'))
}

/// The offsets of the colons that are in no brackets.
fn outside_brackets(name: &str) -> impl Iterator<Item = usize> {
    let mut brackets = Brackets::new(name);
    std::iter::from_fn(move || {
        loop {
            match brackets.next()? {
                (at, b':') => return Some(at),
                (_, b'<' | b'(' | b'{' | b'[') => _ = brackets.closing()?,
                _ => {}
            }
        }
    })
}

/// Gives the brackets and colons of a name with their offsets, but not those of `operator<`,
/// `operator()` or `->`.
struct Brackets<'a> {
    name: &'a [u8],
    at: usize,
}

impl<'a> Brackets<'a> {
    fn new(name: &'a str) -> Self {
        Self { name: name.as_bytes(), at: 0 }
    }

    /// The offset of the bracket that closes the one that was given last.
    fn closing(&mut self) -> Option<usize> {
        let mut depth = 1_usize;
        self.find_map(|(at, byte)| {
            match byte {
                b'<' | b'(' | b'{' | b'[' => depth += 1,
                b'>' | b')' | b'}' | b']' => depth -= 1,
                _ => {}
            }
            (depth == 0).then_some(at)
        })
    }
}

impl Iterator for Brackets<'_> {
    type Item = (usize, u8);

    fn next(&mut self) -> Option<Self::Item> {
        const OPERATORS: [&str; 11] =
            ["<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "()", "[]", "<", ">"];
        // Most bytes are no marks, and a table tells that with one branch.
        const IS_MARK: [bool; 256] = {
            let (marks, mut table, mut at) = (b"<>(){}[]:", [false; 256], 0);
            while at < marks.len() {
                table[marks[at] as usize] = true;
                at += 1;
            }
            table
        };
        let is_mark = |&byte: &u8| IS_MARK[usize::from(byte)];
        loop {
            let at = self.at + self.name[self.at..].iter().position(is_mark)?;
            let (before, rest) = self.name.split_at(at);
            self.at = at + 1;
            if before.ends_with(b"operator")
                && let Some(operator) =
                    OPERATORS.iter().find(|own| rest.starts_with(own.as_bytes()))
            {
                // `operator<<int>` is `operator<` with an argument.
                let has_argument =
                    *operator == "<<" && rest.get(2).is_some_and(u8::is_ascii_alphabetic);
                self.at = at + if has_argument { 1 } else { operator.len() };
            } else if !(rest[0] == b'>' && before.ends_with(b"-")) {
                return Some((at, rest[0]));
            }
        }
    }
}

#[test]
fn brackets_are_told_from_operators() {
    let name = "a::b<c::d, e<(f::g)>>::operator<::(lambda at x:1)::operator()<int>";
    let parts = ["a", "b<c::d, e<(f::g)>>", "operator<", "(lambda at x:1)", "operator()<int>"];
    assert_eq!(scopes(name).collect::<Vec<_>>(), parts);
    for (name, set) in [
        ("std::operator<<<std::char_traits<char>>", "std::operator<<<$>"),
        ("std::operator<<int>", "std::operator<<$>"),
        ("p<int>::operator->", "p<$>::operator->"),
        ("<Vec<u8> as Drop>::drop::<fn() -> u8>", "<Vec<$> as Drop>::drop::<$>"),
        ("cut<short", "cut<short"),
    ] {
        assert_eq!(without_template_arguments(name), set);
    }
}
