//! Turns the value of an event's argument into the name of a row.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use phasetop_text::grouping::{CLASS_PREFIX, HEADER_PREFIX};

use super::producers::Spelling;
use crate::demangle::{demangled, tidy};
use crate::spans::{Name, Names};

/// Demangles each symbol once. That takes microseconds, and a symbol comes again with each of its
/// function's loops and in many of a build's files. Clones share what they know, also between threads.
#[derive(Clone, Default)]
pub struct Demangler(Arc<Mutex<KnownSymbols>>);

#[derive(Default)]
struct KnownSymbols {
    texts: Names,
    /// `None` for a text that is no symbol.
    demangled: foldhash::HashMap<Name, Option<Name>>,
}

impl Demangler {
    fn name_of(&self, symbol: &str) -> Option<String> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut known = lock();
        let key = known.texts.intern(symbol);
        if let Some(name) = known.demangled.get(&key) {
            return name.map(|name| known.texts.text(name).into());
        }
        // Other threads go on meanwhile.
        drop(known);
        let (text, mut known) = (demangled(symbol), lock());
        let name = text.as_ref().map(|text| known.texts.intern(text));
        known.demangled.insert(key, name);
        text
    }
}

/// `None` if the value names no unit of work.
pub fn spell<'a>(
    value: &'a str,
    spelling: Spelling,
    demangler: &Demangler,
) -> Option<Cow<'a, str>> {
    Some(match spelling {
        Spelling::Verbatim | Spelling::ShortName => value.into(),
        Spelling::Header => format!("{HEADER_PREFIX}{}", direct_path(value)).into(),
        Spelling::Class => format!("{CLASS_PREFIX}{}", tidy(value)).into(),
        Spelling::Function => tidy(value).into(),
        Spelling::Symbol => demangler.name_of(value).map_or(value.into(), Cow::from),
        Spelling::Unit => function_of_unit(value, demangler)?.into(),
    })
}

/// One header is reached by many ways, such as `a/../x.h` and `b/../x.h`. The trace may come from
/// another system than ours, so both separators count.
fn direct_path(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match (part, parts.last()) {
            (".", _) | ("", Some(_)) => {}
            ("..", Some(&last)) if !matches!(last, "" | "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The one function in `f`, `(f)` or `loop … in function f`.
fn function_of_unit(unit: &str, demangler: &Demangler) -> Option<String> {
    let in_cycle = unit.strip_prefix('(').and_then(|unit| unit.strip_suffix(')'));
    let symbol = in_cycle.or(unit.rsplit_once(" in function ").map(|(_, symbol)| symbol));
    // Alone, a word with a dot is a file or a block: `add.cpp`, `for.body`.
    let may_have_dots = symbol.is_some();
    let symbol = Some(symbol.unwrap_or(unit)).filter(|symbol| !symbol.contains(", "))?;
    let is_plain =
        |c: char| c.is_alphanumeric() || c == '_' || c == '$' || (c == '.' && may_have_dots);
    let is_mangled = symbol.starts_with("_Z") || symbol.starts_with('?');
    demangler
        .name_of(symbol)
        .or_else(|| (is_mangled || symbol.chars().all(is_plain)).then(|| symbol.into()))
}

#[test]
fn the_optimiser_names_a_function_in_three_ways() {
    let demangler = Demangler::default();
    let function_of_unit = |unit| function_of_unit(unit, &demangler);
    for unit in
        ["_ZN3hot5giantEi", "(_ZN3hot5giantEi)", "loop %for.body in function _ZN3hot5giantEi"]
    {
        assert_eq!(function_of_unit(unit).as_deref(), Some("hot::giant"));
    }
    assert_eq!(function_of_unit("dot").as_deref(), Some("dot"));
    for unit in ["[module]", "add.cpp", "for.body", "<unnamed loop>", "(_Z1fv, _Z1gv)"] {
        assert_eq!(function_of_unit(unit), None);
    }
}

#[test]
fn a_header_has_one_name() {
    let paths = ["/a/b/../c//./x.h", r"C:\a\..\x.h", "./../../x.h"];
    assert_eq!(paths.map(direct_path), ["/a/c/x.h", "C:/x.h", "../../x.h"]);
}
