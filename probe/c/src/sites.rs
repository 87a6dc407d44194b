//! Spans, and the call sites that the header's macros make. One whose name is a string literal looks its phase
//! up only once, and notes its file and line.

use std::ffi::{CStr, c_char};

use phasetop_probe::__private::raw::{SiteTag, SpanHandle};

use crate::text::{HostText, contained};

/// The header's `phasetop_span`.
#[derive(Default)]
#[repr(C)]
pub struct Span(pub SpanHandle);

/// The header's `phasetop_site_`.
#[repr(C)]
pub struct CallSite {
    /// The source text of the expression that gives the name.
    spelling: *const c_char,
    file: *const c_char,
    line: u32,
    tag: SiteTag,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn phasetop_begin_at_(
    site: &CallSite,
    is_wait: bool,
    name: *const c_char,
) -> Span {
    Span(match site.tag.get() {
        Some(tag) => contained(|| SpanHandle::begin_literal(tag)),
        // SAFETY: the caller keeps the crate's rule, for the site's texts too.
        None => unsafe { begin_by_name(site, is_wait, name) },
    })
}

#[inline(never)]
unsafe fn begin_by_name(site: &CallSite, is_wait: bool, name: *const c_char) -> SpanHandle {
    // SAFETY: the caller vouches for all three texts, and the header gives no null spelling.
    let (name, file, is_literal) = unsafe {
        let is_quoted = *site.spelling == b'"' as c_char;
        let is_literal = is_quoted && is_literal(CStr::from_ptr(site.spelling).to_bytes());
        (HostText::new(name, None), HostText::new(site.file, None), is_literal)
    };
    name.read_if_enabled(|name| {
        if is_literal {
            file.read(|file| {
                site.tag.register(name, is_wait, Default::default(), (file, site.line))
            });
        }
        if is_wait { SpanHandle::begin_wait(name) } else { SpanHandle::begin_phase(name) }
    })
}

/// Whether source text is nothing but string literals, so that it always gives the same name. It
/// says no to those with an escaped quote in them.
fn is_literal(spelling: &[u8]) -> bool {
    let mut outside_quotes = spelling.split(|&byte| byte == b'"').step_by(2);
    outside_quotes.all(|text| text.trim_ascii().is_empty())
        && !spelling.windows(2).any(|pair| pair == br#"\""#)
}
