//! Removes the differences in how demanglers and versions of clang spell one name of C++.

use phasetop_text::symbol;

/// The longest name that is demangled or tidied.
pub const NAME_BYTES: usize = 64 << 10;

/// As [`tidy`], after respelling what only a demangler writes.
pub fn tidy_demangled(name: &str) -> String {
    // The first marks a constrained friend, and the second is left by an empty pack of arguments.
    let name = replaced(name.into(), &[("::friend ", "::"), (", >", ">")]);
    let name = without_microsoft_quotes(name);
    if name.contains('<') { tidy(&with_types_as_in_source(&name)) } else { tidy(&name) }
}

/// Makes each replacement in turn. Few names have any of them, and `contains` tells that many times
/// sooner than `replace` does.
fn replaced(name: String, replacements: &[(&str, &str)]) -> String {
    let replace = |name: String, &(from, to): &(&str, &str)| {
        if name.contains(from) { name.replace(from, to) } else { name }
    };
    replacements.iter().fold(name, replace)
}

/// Microsoft's scheme writes a local scope as `` `f'::`2':: ``, where clang has `f()::`.
fn without_microsoft_quotes(mut name: String) -> String {
    if !name.contains('`') {
        return name;
    }
    name = name.replace("`anonymous namespace'", "(anonymous namespace)");
    while let Some(close) = name.find("'::`")
        && let Some(open) = name[..close].rfind('`')
        && let Some(length) = name[close + 1..].find('\'')
    {
        name.replace_range(close..close + length + 2, "()");
        name.remove(open);
    }
    name
}

/// Turns `f<char const*, (unsigned long)64>` into `f<const char *, 64>`.
fn with_types_as_in_source(name: &str) -> String {
    const CONST: &str = " const";
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut text = String::with_capacity(name.len() + 8);
    // For each bracket that is open, where its latest argument starts in `text`.
    let mut argument_starts: Vec<usize> = Vec::new();
    let mut rest = name;
    while let Some(at) = rest.bytes().position(|byte| b"<>(), *&".contains(&byte)) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let follows_type = text.ends_with(|c| is_word(c) || c == '>');
        let mut copied = 1;
        match (rest.as_bytes()[0], argument_starts.last().copied()) {
            (b'(', Some(start)) if start == text.len() && cast_length(rest) > 0 => {
                rest = &rest[cast_length(rest)..];
                continue;
            }
            (b'<' | b'(', _) => argument_starts.push(text.len() + 1),
            (b'>' | b')', _) => _ = argument_starts.pop(),
            (b',', Some(_)) if rest.starts_with(", ") => {
                copied = 2;
                argument_starts.pop();
                argument_starts.push(text.len() + copied);
            }
            (b' ', Some(start))
                if follows_type
                    && rest
                        .strip_prefix(CONST)
                        .is_some_and(|after| !after.starts_with(is_word)) =>
            {
                text.insert_str(start, "const ");
                rest = &rest[CONST.len()..];
                continue;
            }
            (b'*' | b'&', Some(_)) if follows_type && !text.ends_with("operator") => text.push(' '),
            _ => {}
        }
        text.push_str(&rest[..copied]);
        rest = &rest[copied..];
    }
    text + rest
}

/// The length of the `(unsigned long)` before a number, or 0 if `text` starts with no such cast.
fn cast_length(text: &str) -> usize {
    let types = [
        "unsigned int",
        "unsigned long",
        "unsigned long long",
        "unsigned short",
        "long",
        "long long",
        "short",
    ];
    let number = types.iter().find_map(|name| text[1..].strip_prefix(name)?.strip_prefix(')'));
    let number =
        number.filter(|number| number.starts_with(|c: char| c.is_ascii_digit() || c == '-'));
    number.map_or(0, |number| text.len() - number.len())
}

/// Takes a name from either side, and returns the spelling that both have in common.
pub fn tidy(name: &str) -> String {
    // The search for default arguments is quadratic at worst.
    if name.len() > NAME_BYTES {
        return name.into();
    }
    let namespaces = [("std::__cxx11::", "std::"), ("std::__1::", "std::")];
    let name = with_plain_scopes(replaced(without_abi_tags(name), &namespaces));
    // Twice, since matches in `> > >` overlap.
    without_default_arguments(replaced(name, &[("> >", ">>"); 2]))
}

/// A symbol has tags such as libc++'s `[abi:ne180100]`, which the front end leaves out.
fn without_abi_tags(name: &str) -> String {
    if !name.contains('[') {
        return name.into();
    }
    let mut pieces = name.split("[abi:");
    let start = pieces.next().unwrap_or_default();
    let after_tags = pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, after)| after));
    std::iter::once(start).chain(after_tags).collect()
}

/// Spells the scopes around a lambda or a local class in one way: `f()::(lambda)::operator()`.
///
/// The front end does not number a function's lambdas, and leaves out the function's template
/// arguments. A symbol has both, and spells the function's parameters in its own way.
fn with_plain_scopes(name: String) -> String {
    if !["(", "$_", "lambda"].iter().any(|mark| name.contains(mark)) {
        return name;
    }
    let scopes: Vec<&str> = symbol::scopes(&name).collect();
    let plain = scopes.iter().enumerate().map(|(at, &scope)| {
        let starts = ["(lambda", "{lambda", "<lambda", "$_", "'lambda"];
        // Before version 16, clang does not tell a lambda from other classes with no name.
        let is_old_lambda = scope == "(anonymous class)"
            && scopes.get(at + 1).is_some_and(|next| next.starts_with("operator"));
        match symbol::first_bracket(scope, b'(') {
            _ if is_old_lambda || starts.iter().any(|start| scope.starts_with(start)) => {
                "(lambda)".into()
            }
            Some(open @ 1..) if at + 1 < scopes.len() => {
                let end = symbol::first_bracket(&scope[..open], b'<').unwrap_or(open);
                format!("{}()", &scope[..end])
            }
            // A symbol says whether a member of a local class is `const`, even without parameters.
            _ => scope.trim_end_matches(" const").to_owned(),
        }
    });
    plain.collect::<Vec<String>>().join("::")
}

/// A symbol spells out the `std::allocator<int>` in `std::vector<int>`, and the front end does not.
fn without_default_arguments(mut name: String) -> String {
    const START: &str = ", std::";
    let defaults = ["allocator<", "char_traits<", "less<", "hash<", "equal_to<", "default_delete<"];
    let mut searched = name.len();
    while let Some(start) = name[..searched].rfind(',') {
        searched = start;
        let argument = name[start..].strip_prefix(START).unwrap_or_default();
        if !defaults.iter().any(|default| argument.starts_with(default)) {
            continue;
        }
        let mut depth = 0;
        let close = argument.bytes().position(|byte| {
            depth += i32::from(byte == b'<') - i32::from(byte == b'>');
            byte == b'>' && depth == 0
        });
        if let Some(close) = close.filter(|close| argument[close + 1..].starts_with('>')) {
            name.drain(start..=start + START.len() + close);
        }
    }
    name
}
