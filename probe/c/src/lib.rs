//! The probe for C and C++. `include/phasetop.h` is the API and its documentation.
//!
//! # Safety
//!
//! Every text is null, or else points to a C string, or to `length` bytes where it has a length.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "one rule covers every function, and is above")]

mod sites;
mod text;
mod waits;

use std::ffi::c_char;

use phasetop_probe as probe;
use probe::__private::raw::{self, CounterId, SpanHandle};
use probe::{Builder, ProbeGuard};
use sites::Span;
use text::{HostText, contained};
use waits::{Gauge, Resource};

/// A [`CounterId`]. It is 16 bits wide so that no value can spill out of its place in an event.
#[derive(Default)]
#[repr(C)]
pub struct Counter(u16);

/// Defines exported functions whose first parameter is a text, with or without a length.
macro_rules! with_text {
    ($(fn $name:ident($text:ident $(, $length:ident)?) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($text: *const c_char $(, $length: usize)?) $(-> $result)? {
            // SAFETY: the caller keeps the crate's rule until this call returns.
            let $text = unsafe { HostText::new($text, None$(.or(Some($length)))?) };
            $body
        }
    )*};
}

with_text! {
    fn phasetop_init(label) { init(label, Builder::init) }
    fn phasetop_init_when_asked(label) { init(label, |builder| builder.only_when_asked(true).init()) }
    fn phasetop_init_in_child(label) { init(label, Builder::init_in_child) }
    fn phasetop_name_worker(name) { name.read_if_enabled(probe::name_worker) }
    fn phasetop_begin_phase(name) -> Span { name.read_if_enabled(begin_phase) }
    fn phasetop_begin_phase_n(name, length) -> Span { name.read_if_enabled(begin_phase) }
    fn phasetop_begin_function(name) -> Span { name.read_if_enabled(begin_function) }
    fn phasetop_begin_function_n(name, length) -> Span { name.read_if_enabled(begin_function) }
    fn phasetop_needs(function) { function.read_if_enabled(probe::needs) }
    fn phasetop_begin_wait(name) -> Span { name.read_if_enabled(begin_wait) }
    fn phasetop_resource_named(name) -> Resource { name.read(waits::resource) }
    fn phasetop_gauge_named(name) -> Gauge { name.read(waits::gauge) }
    fn phasetop_push(name) { name.read_if_enabled(probe::push) }
    fn phasetop_counter_named(name) -> Counter { name.read(counter) }
    fn phasetop_verbose(line) { line.read_if_enabled(|line| probe::verbose!("{line}")) }
}

fn init(label: HostText, start: fn(Builder) -> ProbeGuard) {
    let is_labelled = !label.is_null();
    label.read(|label| {
        let builder = probe::builder();
        let builder = if is_labelled { builder.label(label) } else { builder };
        // `phasetop_finish` or the process's exit ends the run.
        std::mem::forget(start(builder));
    });
}

fn begin_phase(name: &str) -> Span {
    Span(SpanHandle::begin_phase(name))
}

fn begin_wait(name: &str) -> Span {
    Span(SpanHandle::begin_wait(name))
}

fn begin_function(name: &str) -> Span {
    Span(SpanHandle::begin_function(name))
}

fn counter(name: &str) -> Counter {
    u16::try_from(raw::counter(name).0).map(Counter).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_finish() {
    contained(raw::finish);
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_is_enabled() -> bool {
    probe::is_enabled()
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_end(Span(handle): Span) {
    contained(|| handle.end());
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_pop() {
    contained(probe::pop);
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_count(Counter(id): Counter, value: u64) {
    contained(|| raw::count(CounterId(id.into()), value));
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_size(size: u64) {
    contained(|| probe::size(size));
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_expect(functions: u64) {
    contained(|| probe::expect(functions));
}

#[unsafe(no_mangle)]
pub extern "C" fn phasetop_is_verbose() -> bool {
    contained(probe::is_verbose)
}
