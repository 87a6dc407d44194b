//! Symbols as clang's front end spells functions, without parameters, so that the two add up.

use cpp_demangle::{DemangleOptions, Symbol};
use msvc_demangler::DemangleFlags;

/// `None` if it is no symbol of Rust, or of C++ in the Itanium or Microsoft scheme.
pub fn demangled(symbol: &str) -> Option<String> {
    // LLVM's mark for a name that is to get no prefix.
    let symbol = symbol.trim_start_matches('\u{1}');
    if symbol.starts_with('?') {
        let flags = DemangleFlags::NAME_ONLY
            | DemangleFlags::NO_ACCESS_SPECIFIERS
            | DemangleFlags::NO_FUNCTION_RETURNS
            | DemangleFlags::NO_MEMBER_TYPE
            | DemangleFlags::NO_MS_KEYWORDS
            | DemangleFlags::NO_CLASS_TYPE
            | DemangleFlags::SPACE_AFTER_COMMA;
        return msvc_demangler::demangle(symbol, flags).ok().map(|name| tidy(&name));
    } else if !symbol.starts_with('_') {
        return None;
    } else if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return Some(format!("{rust:#}"));
    }
    // What follows a dot marks a part or a copy of the function: `.cold`, `.llvm.1234`.
    let whole = symbol.split('.').next().filter(|whole| whole.starts_with("_Z"))?;
    let options = DemangleOptions::new().no_params().no_return_type();
    Some(tidy(&Symbol::new(whole).ok()?.demangle_with_options(&options).ok()?))
}

/// Irons out what demanglers and versions of clang spell differently.
pub fn tidy(name: &str) -> String {
    let name = name.replace("[abi:cxx11]", "").replace("std::__cxx11::", "std::");
    // Twice, since matches in `> > >` overlap.
    without_default_arguments(name.replace("> >", ">>").replace("> >", ">>"))
}

/// A symbol spells out the `std::allocator<int>` in `std::vector<int>`, and the front end does not.
fn without_default_arguments(mut name: String) -> String {
    const START: &str = ", std::";
    let defaults = ["allocator<", "char_traits<", "less<", "hash<", "equal_to<", "default_delete<"];
    let mut searched = name.len();
    while let Some(start) = name[..searched].rfind(START) {
        searched = start;
        let argument = &name[start + START.len()..];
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

#[test]
fn each_scheme_gives_a_name_without_parameters() {
    for (symbol, name) in [
        ("_ZN3hot5giantEi.cold", "hot::giant"),
        ("_Z4nameB5cxx11v", "name"),
        ("_Z3maxIiET_S0_S0_", "max<int>"),
        ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int>::push_back"),
        ("?giant@hot@@YAHH@Z", "hot::giant"),
        ("?clear@?$table@H@@QEAAXXZ", "table<int>::clear"),
        ("_ZN3hot5giant17h0123456789abcdefE", "hot::giant"),
        ("_RNvCs6xxl1lAjzDf_3hot5giant", "hot::giant"),
    ] {
        assert_eq!(demangled(symbol).as_deref(), Some(name));
    }
    assert_eq!([demangled("main"), demangled("_start"), demangled("i")], [None, None, None]);
}
