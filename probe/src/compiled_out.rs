//! The engine without the feature `enabled`: no data, and no code once it is inlined.

use std::fmt::Arguments;

#[derive(Clone, Copy, Debug)]
pub struct Token;

impl Token {
    pub const NONE: Self = Self;
}

#[derive(Clone, Copy, Debug)]
pub struct CounterId;

#[doc(hidden)]
pub struct PhaseSite;

impl PhaseSite {
    pub const fn new(_name: &'static str, _line: u32, _column: u32) -> Self {
        Self
    }
}

macro_rules! nothing {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty = $value:expr)?;)*) => {
        $(#[doc(hidden)] #[inline(always)] pub fn $name($(_: $argument),*) $(-> $result)? { $($value)? })*
    };
}

nothing! {
    fn start(crate::Builder) -> bool = false;
    fn finish();
    fn is_running() -> bool = false;
    fn name_worker(&str);
    fn push_literal(&PhaseSite) -> Token = Token;
    fn next_literal(Token, &PhaseSite) -> Token = Token;
    fn push_named(&str) -> Token = Token;
    fn pop_phase(Token);
    fn push_manual(&str);
    fn pop_manual();
    fn push_function(&str) -> Token = Token;
    fn push_formatted_function(Arguments<'_>) -> Token = Token;
    fn pop_function(Token);
    fn counter(&str) -> CounterId = CounterId;
    fn count(CounterId, u64);
    fn is_verbose() -> bool = false;
    fn verbose(Arguments<'_>);
}
