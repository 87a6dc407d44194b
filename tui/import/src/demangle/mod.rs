//! Gives a function one name, whether clang's front end has spelled it or a symbol stands for it.
//!
//! Symbols are demangled to the names that clang's front end gives functions, without parameters,
//! so that a function's time in the front end and in the optimiser adds up in one row.
//!
//! A symbol can refer back to its own parts, so a short one can stand for gigabytes of text. Such a
//! symbol is left as it is.
//!
//! The time that `cpp_demangle` takes to parse is not bounded. It backtracks, and has no limit on its
//! steps, so a forged symbol such as `_Z1fIXnwnwnw…` doubles that time with each level of nesting.

mod simplify;
mod tidy;

use std::fmt::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use msvc_demangler::DemangleFlags;

use simplify::{initialized_module, simplified};
pub use tidy::tidy;
use tidy::{NAME_BYTES, tidy_demangled};

/// MSVC and clang replace a longer symbol by its hash, so no real one is longer.
const MICROSOFT_SYMBOL_BYTES: usize = 4096;

/// Returns `None` if it is no symbol of Rust, or of C++ in the Itanium or Microsoft scheme, or if
/// its name would be too long.
pub fn demangled(symbol: &str) -> Option<String> {
    // LLVM's mark for a name that is to get no prefix.
    let symbol = symbol.trim_start_matches('\u{1}');
    let mut name = BoundedName::default();
    if symbol.starts_with('?') {
        name.write_str(&microsoft(symbol)?).ok()?;
    } else if !symbol.starts_with('_') {
        return None;
    } else if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return write!(name, "{rust:#}").ok().map(|()| name.0);
    } else {
        // What follows a dot marks a part or a copy of the function: `.cold`, `.llvm.1234`.
        let whole = symbol.split('.').next().filter(|whole| whole.starts_with("_Z"))?;
        if let Some(module) = initialized_module(whole) {
            return Some(format!("initializer for module {module}"));
        }
        name = itanium(whole, None).or_else(|| itanium_simplified(whole))?;
    }
    Some(tidy_demangled(&name.0))
}

/// `most_depth` replaces the crate's own limits on its recursion.
fn itanium(symbol: &str, most_depth: Option<u32>) -> Option<BoundedName> {
    let mut parsing = ParseOptions::default();
    let mut printing = DemangleOptions::new().no_params().no_return_type();
    if let Some(depth) = most_depth {
        (parsing, printing) = (parsing.recursion_limit(depth), printing.recursion_limit(depth));
    }
    let mut name = BoundedName::default();
    let symbol = Symbol::new_with_options(symbol, &parsing).ok()?;
    symbol.structured_demangle(&mut name, &printing).ok().map(|()| name)
}

/// For a symbol that the crate does not know, or whose types nest too deeply for its limits.
fn itanium_simplified(symbol: &str) -> Option<BoundedName> {
    const MOST_DEPTH: u32 = 512;
    on_large_stack(|| {
        // With its references spelled out, a symbol is about as long as its name.
        let simpler = simplified(symbol).filter(|simpler| simpler.len() <= 2 * NAME_BYTES)?;
        itanium(&simpler, Some(MOST_DEPTH))
    })
}

/// The stack has 16 KiB for each byte of the longest Microsoft symbol. Only what is used is touched.
fn on_large_stack<T: Send>(demangle: impl FnOnce() -> Option<T> + Send) -> Option<T> {
    const STACK_BYTES: usize = MICROSOFT_SYMBOL_BYTES * (16 << 10);
    let builder = thread::Builder::new().stack_size(STACK_BYTES);
    thread::scope(|scope| builder.spawn_scoped(scope, demangle).ok()?.join().ok()?)
}

/// Stops a demangler, with an error, when its output passes [`NAME_BYTES`].
#[derive(Default)]
struct BoundedName(String);

impl Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > NAME_BYTES {
            Err(fmt::Error)
        } else {
            self.0.write_str(text)
        }
    }
}

/// The Microsoft demangler limits neither its recursion nor its memory, so both are limited here.
fn microsoft(symbol: &str) -> Option<String> {
    /// It recurses at most once for each byte. A symbol of this length fits on any thread's stack.
    const SHALLOW_BYTES: usize = 128;
    // The demangler does not know the mark of a deduced return type, which every lambda of clang's
    // has. A class of that name takes its place, and is left out as any return type is.
    let symbol =
        &symbol.replace("?<auto>@", "V<auto>@").replace("?<decltype-auto>@", "V<decltype-auto>@");
    let flags = DemangleFlags::NAME_ONLY
        | DemangleFlags::NO_ACCESS_SPECIFIERS
        | DemangleFlags::NO_FUNCTION_RETURNS
        | DemangleFlags::NO_MEMBER_TYPE
        | DemangleFlags::NO_MS_KEYWORDS
        | DemangleFlags::NO_CLASS_TYPE
        | DemangleFlags::SPACE_AFTER_COMMA;
    let demangle =
        || (!expands_too_far(symbol)).then(|| msvc_demangler::demangle(symbol, flags))?.ok();
    match symbol.len() {
        ..SHALLOW_BYTES => demangle(),
        SHALLOW_BYTES..=MICROSOFT_SYMBOL_BYTES => on_large_stack(demangle),
        _ => None,
    }
}

/// Whether a Microsoft symbol's references to its own parts make it too large to parse.
///
/// A reference is a digit, and the parser copies what it refers to, so each digit can double the
/// memory. The parser does not tell how much it has built, so this is a guess from its speed: we
/// parse ever longer starts of the symbol, and give up at the first that is slow.
fn expands_too_far(symbol: &str) -> bool {
    /// Real symbols take microseconds.
    const SLOW: Duration = Duration::from_millis(10);
    /// From one trial to the next, the work can grow by two to the power of this.
    const DIGITS_PER_TRIAL: usize = 4;
    let is_slow = |start: &str| {
        let began = Instant::now();
        drop(msvc_demangler::parse(start));
        began.elapsed() > SLOW
    };
    let digits = symbol.match_indices(|letter: char| letter.is_ascii_digit());
    let mut ends = digits.map(|(index, _)| index).step_by(DIGITS_PER_TRIAL).skip(1);
    // One slow trial may only mean that the machine was busy.
    ends.any(|end| (0..3).all(|_| is_slow(&symbol[..end])))
}

#[test]
fn each_scheme_gives_a_name_without_parameters() {
    for (symbol, name) in [
        ("_ZN3hot5giantEi.cold", "hot::giant"),
        ("_Z4nameB5cxx11v", "name"),
        ("_Z3maxIiET_S0_S0_", "max<int>"),
        ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int>::push_back"),
        ("_ZN1BIPKcLi4ELm64EE1fEv", "B<const char *, 4, 64>::f"),
        ("_ZN1BIRKN2ns1SELin1ELm2EE1fEv", "B<const ns::S &, -1, 2>::f"),
        ("?giant@hot@@YAHH@Z", "hot::giant"),
        ("?clear@?$table@H@@QEAAXXZ", "table<int>::clear"),
        ("_ZN3hot5giant17h0123456789abcdefE", "hot::giant"),
        ("_RNvCs6xxl1lAjzDf_3hot5giant", "hot::giant"),
    ] {
        assert_eq!(demangled(symbol).as_deref(), Some(name));
    }
    assert_eq!([demangled("main"), demangled("_start"), demangled("i")], [None, None, None]);
}

/// The symbols are clang 22's, and the names agree with those of its `llvm-cxxfilt`.
#[test]
fn modules_constraints_and_tags_are_no_part_of_a_name() {
    for (symbol, name) in [
        ("_ZNK3geoW3geoW6shapes5Point4normEv", "geo::Point::norm"),
        ("_ZN3geoW3geoW6shapes5PointC2Ei", "geo::Point::Point"),
        ("_ZNK3geoW3geoW6shapes3BoxINS_S1_5PointEE3getEv", "geo::Box<geo::Point>::get"),
        ("_ZW3geoW6shapesL6hiddenv", "hidden"),
        ("_ZGIW3geoW6shapesWP4part", "initializer for module geo.shapes:part"),
        ("_ZN1n2a2ITk4SameIiEiEEiT_", "n::a2<int>"),
        ("_ZN1n1eITnDk5SmallLi3EEEiv", "n::e<3>"),
        ("_ZN1n1SIiEC2ITk5SmalliEET_", "n::S<int>::S<int>"),
        ("_ZN1n1SIiEF2frES1_Q5SmallIT_E", "n::S<int>::fr"),
        ("_ZZN1n3lamEvENKUlTyTniT_E_clIiLi3EEEDaS0_", "n::lam()::(lambda)::operator()<int, 3>"),
        ("_ZN1n3TagB2v2B1x1fEv", "n::Tag::f"),
        (
            "_ZNKSt3__16vectorIN3geoW3geoW6shapes5PointENS_9allocatorIS4_EEE11__recommendB9nqe220102Em",
            "std::vector<geo::Point>::__recommend",
        ),
        (
            "_ZNKSt3__16ranges6__nextclB9nqe220102ITkNS_24input_or_output_iteratorENS_11__wrap_iterIPiEE\
             TkNS_12sentinel_forIT_EES5_EES7_S7_T0_",
            "std::ranges::__next::operator()<std::__wrap_iter<int *>, std::__wrap_iter<int *>>",
        ),
        (
            "_ZNKSt3__16ranges5views5__all4__fnclB9nqe220102IRNS_12basic_stringIcNS_11char_traitsIcEE\
             NS_9allocatorIcEEEEQaantsr6rangesE4viewIu7__decayIT_EErQOSC__XtlNS0_8ref_viewEclsr3stdE\
             7forwardISC_EfL0p_EEEEEDaSE_",
            "std::ranges::views::__all::__fn::operator()<std::basic_string<char> &>",
        ),
    ] {
        assert_eq!(demangled(symbol).as_deref(), Some(name));
        // Whatever is cut off gives a name or none, and no panic.
        for end in 0..symbol.len() {
            simplified(&symbol[..end]);
        }
    }
    let deep = format!("_Z1fI{}i{}Evv", "N1a1AI".repeat(40), "EE".repeat(40));
    assert_eq!(demangled(&deep), Some(format!("f<{}int{}", "a::A<".repeat(40), ">".repeat(41))));
}

#[test]
fn a_symbol_that_expands_without_bound_is_left_as_it_is() {
    let doubling = |start: &str, level: &dyn Fn(u32) -> String, end: &str| {
        format!("{start}{}{end}", (1..35).map(level).collect::<String>())
    };
    let digit = |level| char::from_digit(level, 36).unwrap().to_ascii_uppercase();
    let itanium = doubling("_Z1fI1AIiiE", &|level| format!("S0_IS{0}_S{0}_E", digit(level)), "Evv");
    let start = format!("??$f@{}V?$A@HH@@", "V?$A@".repeat(34));
    let microsoft = doubling(&start, &|_| "V1@@@".into(), "@@YAXXZ");
    let too_deep = format!("??$f@{}H{}@@YAXXZ", "V?$A@".repeat(1000), "@@".repeat(1000));
    // Only `simplified` can read these two.
    let declared = itanium.replacen("I1A", "ITy1A", 1);
    let nested = format!("_ZW1m1fI{}iEvv", "P".repeat(100_000));
    for symbol in [itanium, declared, nested, microsoft, too_deep] {
        assert_eq!(demangled(&symbol), None, "{symbol}");
    }
    let small = "??$f@V?$A@V?$A@HH@@V1@@@@@YAXXZ";
    assert_eq!(demangled(small).as_deref(), Some("f<A<A<int, int>, A<int, int>>>"));
    let deepest = format!("??$f@{}H@@YAXXZ", "PA".repeat(2040));
    assert!(demangled(&deepest).is_some_and(|name| name.starts_with("f<int")));
}

#[test]
fn a_lambda_has_one_name_in_the_front_end_and_the_optimiser() {
    for (front_end, symbol) in [
        ("one()::(lambda)::operator()", "_ZZ3onevENK3$_0clEi"),
        ("one()::(anonymous class)::operator()", "_ZZ3onevENKUliE_clEi"),
        ("one()::(lambda)::operator()", "??R<lambda_0>@?0??one@@YAHXZ@QEBA?A?<auto>@@H@Z"),
        ("one()::(lambda at a.cpp:1:9)::operator()", "??R<lambda_1>@?0??one@@YAHXZ@QEBAHH@Z"),
        ("(lambda)::operator()", "_ZNK3$_3clEi"),
        ("tpl(int, const char *)::(lambda)::operator()", "_ZZ3tplIiET_S0_PKcENKUliE_clEi"),
        ("ns::S::m(int)::(lambda)::operator()<int>", "_ZZNK2ns1S1mEiENK3$_1clIiEEDaT_"),
        ("ns::S::operator()(int)::L::f", "_ZZN2ns1SclEiEN1L1fEv"),
    ] {
        assert_eq!(demangled(symbol), Some(tidy(front_end)), "{symbol}");
    }
}
