//! Functions: the units of work, named at run time, on a stack of their own.

use std::fmt;

use crate::engine::{self, Token};
use crate::stack::NotSend;

/// Opens a function until the guard is dropped: the function being compiled, a file, a query.
///
/// Spans of one name add up, across workers. Any number of distinct names is fine.
#[inline]
pub fn function(name: &str) -> FunctionGuard {
    FunctionGuard(engine::push_function(name), NotSend::default())
}

/// Gives the size of this run of the innermost function, in any unit: instructions, lines, bytes.
///
/// Call it at any time before the function ends; the last call counts. From the sizes the viewer
/// finds how each phase's time grows, and which functions are slow for their size. Outside any
/// function it does nothing. It costs as much as adding to a counter.
///
/// ```
/// # use phasetop_probe as probe;
/// # let instructions = [0u8; 40];
/// let _function = probe::function("parse_expr");
/// probe::size(instructions.len());
/// ```
///
/// The size may have any integer type. A negative one is ignored.
#[inline]
pub fn size(size: impl TryInto<u64>) {
    if let Ok(size) = size.try_into() {
        engine::size(size);
    }
}

/// Says that so many more functions are to come, so that the viewer can show the time left.
///
/// They are those that are outermost on their thread, or directly inside the function that calls
/// this. Further calls add to the number. It takes a lock, so announce work in batches where you can.
///
/// ```
/// # use phasetop_probe as probe;
/// let files = ["a.c", "b.c"];
/// probe::expect(files.len());
/// for file in files {
///     let _function = probe::function(file);
/// }
/// ```
///
/// The number may have any integer type. A negative one is ignored.
#[inline]
pub fn expect(functions: impl TryInto<u64>) {
    if let Ok(functions) = functions.try_into() {
        engine::expect(functions);
    }
}

/// Opens a function with a formatted name. The arguments are evaluated only while probing is on.
///
/// ```
/// # use phasetop_probe as probe;
/// # let (module, name) = ("lex", "ident");
/// let _function = probe::function!("{module}::{name}");
/// ```
#[macro_export]
macro_rules! function {
    ($($format:tt)+) => {
        if $crate::is_enabled() {
            $crate::__private::formatted_function(::core::format_args!($($format)+))
        } else {
            $crate::__private::no_function()
        }
    };
}

/// Ends its function when dropped. It borrows nothing, and stays on its thread.
#[derive(Debug)]
#[must_use = "the function ends when this is dropped: write `let _function = …`"]
pub struct FunctionGuard(Token, NotSend);

impl Drop for FunctionGuard {
    #[inline]
    fn drop(&mut self) {
        engine::pop_function(self.0);
    }
}

#[doc(hidden)]
#[inline]
pub fn formatted_function(name: fmt::Arguments<'_>) -> FunctionGuard {
    FunctionGuard(engine::push_formatted_function(name), NotSend::default())
}

#[doc(hidden)]
#[inline]
pub fn no_function() -> FunctionGuard {
    FunctionGuard(Token::NONE, NotSend::default())
}
