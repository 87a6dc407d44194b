//! What LLVM's events mean: which name a pass, a function, a header or a class in their `detail`.

use foldhash::{HashMap, HashSet};

use super::demangle::{demangled, tidy};
use crate::import::spans::{Name, Names, Span, Worker};

/// The event for an `#include`.
pub const HEADER: &str = "Source";

/// What an event's `detail` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum DetailKind {
    /// The name of a pass of code generation.
    Pass,
    Header,
    Class,
    /// A function as the source spells it, with its scope.
    Function,
    /// The same without its scope, which does not tell one `size` from another.
    ShortName,
    Symbol,
    /// What the optimiser ran a pass on: a function, a loop, a cycle of calls or a module.
    Unit,
    Other,
}

impl DetailKind {
    fn of(event: &str) -> Self {
        let is_front_end = ["Parse", "Debug", "Evaluate", "Instantiate"];
        match event {
            "RunPass" => Self::Pass,
            HEADER => Self::Header,
            "ParseClass" | "InstantiateClass" | "DebugType" => Self::Class,
            "CodeGen Function" | "InstantiateFunction" | "DebugFunction" => Self::Function,
            "ParseFunctionDefinition" => Self::ShortName,
            "OptFunction" => Self::Symbol,
            "OptModule" | "RunLoopPass" => Self::Other,
            _ if is_front_end.iter().any(|start| event.starts_with(start)) => Self::Other,
            // Passes are named after C++ types, whose only spaces are among template arguments.
            _ if event.split('<').next().is_some_and(|name| name.contains(' ')) => Self::Other,
            _ => Self::Unit,
        }
    }

    fn function(self, detail: &str) -> Option<String> {
        match self {
            Self::Header => Some(format!("[header] {}", direct_path(detail))),
            Self::Class => Some(format!("[class] {}", tidy(detail))),
            Self::Function => Some(tidy(detail)),
            Self::Symbol => Some(demangled(detail).unwrap_or_else(|| detail.into())),
            Self::Unit => function_of_unit(detail),
            Self::Pass | Self::ShortName | Self::Other => None,
        }
    }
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
fn function_of_unit(unit: &str) -> Option<String> {
    let in_cycle = unit.strip_prefix('(').and_then(|unit| unit.strip_suffix(')'));
    let symbol = in_cycle.or(unit.rsplit_once(" in function ").map(|(_, symbol)| symbol));
    // Alone, a word with a dot is a file or a block: `add.cpp`, `for.body`.
    let may_have_dots = symbol.is_some();
    let symbol = Some(symbol.unwrap_or(unit)).filter(|symbol| !symbol.contains(", "))?;
    let is_plain =
        |c: char| c.is_alphanumeric() || c == '_' || c == '$' || (c == '.' && may_have_dots);
    let is_mangled = symbol.starts_with("_Z") || symbol.starts_with('?');
    demangled(symbol)
        .or_else(|| (is_mangled || symbol.chars().all(is_plain)).then(|| symbol.into()))
}

/// Whether LLVM wrote these. A trace that is cut off lacks the metadata that would say so.
pub fn is_author<'a>(spans: impl Iterator<Item = &'a Span>, names: &Names) -> bool {
    let mut seen = HashSet::default();
    let with_detail = spans.filter(|span| span.function.is_some()).filter_map(|span| span.phase);
    with_detail.filter(|&event| seen.insert(event)).any(|event| {
        let event = names.text(event);
        !matches!(DetailKind::of(event), DetailKind::Unit | DetailKind::Other)
            || event.starts_with("PassManager<")
    })
}

/// Replaces each span's event and `detail` by its phase and function.
pub fn name_work(workers: &mut [Worker], names: &mut Names) {
    let mut kinds: HashMap<Name, DetailKind> = HashMap::default();
    let mut functions: HashMap<(DetailKind, Name), Option<Name>> = HashMap::default();
    let mut short_names = Vec::new();
    for span in workers.iter_mut().flat_map(|worker| &mut worker.spans) {
        let (Some(event), Some(detail)) = (span.phase, span.function) else { continue };
        let kind = *kinds.entry(event).or_insert_with(|| DetailKind::of(names.text(event)));
        span.function = *functions.entry((kind, detail)).or_insert_with(|| {
            kind.function(names.text(detail)).map(|function| names.intern(&function))
        });
        match kind {
            DetailKind::Pass => span.phase = Some(detail),
            DetailKind::ShortName => short_names.push((span, detail)),
            _ => {}
        }
    }
    let known: HashSet<Name> = functions.into_values().flatten().collect();
    for (span, name) in short_names {
        span.function = known.contains(&name).then_some(name);
    }
}

#[test]
fn the_optimiser_names_a_function_in_three_ways() {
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
