//! The fields of `tracing`'s spans and events, as a function's name and as a verbose line.

use std::fmt;

use tracing_core::Event;
use tracing_core::field::{Field, Visit};

use crate::engine::Resumable;
use crate::stack::Stack;

/// Makes a function of the value of the best of the `wanted` fields, which come best first.
pub struct FunctionName<'a> {
    wanted: &'a [String],
    pub found: Option<Resumable>,
}

impl<'a> FunctionName<'a> {
    pub fn among(wanted: &'a [String]) -> Self {
        Self { wanted, found: None }
    }

    /// Whether it is the best field so far.
    fn is_best(&mut self, field: &Field) -> bool {
        let rank = self.wanted.iter().position(|name| name == field.name());
        rank.inspect(|&rank| self.wanted = &self.wanted[..rank]).is_some()
    }
}

impl Visit for FunctionName<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        if self.is_best(field) {
            self.found = Some(Resumable::named(Stack::Functions, value));
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.is_best(field) {
            let mut name = String::new();
            // If the host's formatting fails, what it wrote stands. `format!` would panic.
            let _ = fmt::write(&mut name, format_args!("{value:?}"));
            self.found = Some(Resumable::new(Stack::Functions, || name.into()));
        }
    }
}

/// The value of the field `size`, if that is a whole number that is not negative.
#[derive(Default)]
pub struct SizeField(pub Option<u64>);

impl Visit for SizeField {
    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "size" {
            self.0 = Some(value);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        if let Ok(value) = value.try_into() {
            self.record_u64(field, value);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let mut text = String::new();
        if field.name() == "size" && fmt::write(&mut text, format_args!("{value:?}")).is_ok() {
            self.0 = text.parse().ok().or(self.0);
        }
    }
}

/// An event as `LEVEL target: message field=value`.
pub struct Line<'a>(pub &'a Event<'a>);

impl fmt::Display for Line<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let metadata = self.0.metadata();
        let mut result = write!(out, "{} {}:", metadata.level(), metadata.target());
        self.0.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            result = result.and_then(|()| match field.name() {
                "message" => write!(out, " {value:?}"),
                name => write!(out, " {name}={value:?}"),
            });
        });
        result
    }
}
