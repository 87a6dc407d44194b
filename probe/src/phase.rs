//! Phases: named timers that nest.

use crate::engine::{self, PhaseSite, Token};
use crate::stack::NotSend;

/// Opens a phase with a constant name, until the guard is dropped.
///
/// This is the fastest span: in steady state it takes no lock, allocates nothing and makes no
/// system call.
///
/// ```
/// # use phasetop_probe as probe;
/// let _phase = probe::phase!("RegAlloc");
/// ```
#[macro_export]
macro_rules! phase {
    ($name:expr $(,)?) => {
        $crate::__private::literal_phase($crate::__phase_site!($name, false))
    };
}

/// Opens a phase that is waiting and not work, until the guard is dropped.
///
/// Its self time does not count as the worker's busy time, or towards its function's rank. A name is
/// a wait everywhere once it has been used for one. It costs what [`phase!`] does.
///
/// ```
/// # use phasetop_probe as probe;
/// # let (_, input) = std::sync::mpsc::channel::<u8>();
/// let waiting = probe::wait!("Input");
/// let next = input.recv();
/// drop(waiting);
/// ```
#[macro_export]
macro_rules! wait {
    ($name:expr $(,)?) => {
        $crate::__private::literal_phase($crate::__phase_site!($name, true))
    };
}

/// Ends a guard's phase and begins the next, on a single read of the clock.
///
/// ```
/// # use phasetop_probe as probe;
/// let mut phase = probe::phase!("Parse");
/// probe::next_phase!(phase, "Lower");
/// probe::next_phase!(phase, "Emit");
/// ```
#[macro_export]
macro_rules! next_phase {
    ($guard:expr, $name:expr $(,)?) => {
        $crate::__private::next_literal_phase(&mut $guard, $crate::__phase_site!($name, false))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __phase_site {
    ($name:expr, $is_wait:expr) => {{
        static PHASETOP_SITE: $crate::__private::PhaseSite = $crate::__private::PhaseSite::new(
            $name,
            $is_wait,
            ::core::file!(),
            ::core::line!(),
            ::core::column!(),
        );
        &PHASETOP_SITE
    }};
}

/// Ends its phase when dropped. It borrows nothing, and stays on its thread.
///
/// A guard that is dropped out of order ends only its own span, and one that is forgotten stays
/// open. The viewer warns of both.
///
/// ```compile_fail
/// fn needs_send(_: impl Send) {}
/// needs_send(phasetop_probe::phase!("Parse"));
/// ```
#[derive(Debug)]
#[must_use = "the phase ends when this is dropped: write `let _phase = …`"]
pub struct PhaseGuard(pub(crate) Token, pub(crate) NotSend);

impl Drop for PhaseGuard {
    #[inline]
    fn drop(&mut self) {
        engine::pop_phase(self.0);
    }
}

#[doc(hidden)]
#[inline]
pub fn literal_phase(site: &'static PhaseSite) -> PhaseGuard {
    PhaseGuard(engine::push_literal(site), NotSend::default())
}

#[doc(hidden)]
#[inline]
pub fn next_literal_phase(guard: &mut PhaseGuard, site: &'static PhaseSite) {
    guard.0 = engine::next_literal(guard.0, site);
}

/// Opens a phase that is named at run time, until the guard is dropped.
///
/// Phase names are kept for the whole run. For a name that differs each time, use
/// [`function`](crate::function()).
#[inline]
pub fn phase_named(name: &str) -> PhaseGuard {
    PhaseGuard(engine::push_named(name), NotSend::default())
}

/// As [`wait!`], with a name that is known only at run time.
#[inline]
pub fn wait_named(name: &str) -> PhaseGuard {
    PhaseGuard(engine::push_wait(name), NotSend::default())
}

/// Opens a phase named after a type, without its module path, generics or a trailing `Phase`:
/// `passes::LoweringPhase<T>` is `Lowering`.
#[inline]
pub fn phase_of<T: ?Sized>() -> PhaseGuard {
    phase_named(if engine::is_running() { own_name(std::any::type_name::<T>()) } else { "" })
}

/// Opens a phase where a guard does not fit. [`pop`] ends it, on the same thread.
#[inline]
pub fn push(name: &str) {
    engine::push_manual(name);
}

/// Ends the innermost phase that [`push`] opened. It never ends a guard's.
#[inline]
pub fn pop() {
    engine::pop_manual();
}

fn own_name(type_name: &str) -> &str {
    let (mut depth, mut start, mut end, mut before) = (0_usize, 0, None, b' ');
    for (at, byte) in type_name.bytes().enumerate() {
        match byte {
            b'<' | b'(' | b'[' => {
                end = end.or(Some(at).filter(|_| depth == 0));
                depth += 1;
            }
            b'>' if before == b'-' => {}
            b'>' | b')' | b']' => depth = depth.saturating_sub(1),
            b'+' if depth == 0 => {
                end = end.or(Some(at));
                break;
            }
            b':' | b'&' if depth == 0 => (start, end) = (at + 1, None),
            _ => {}
        }
        before = byte;
    }
    let name = type_name.get(start..end.unwrap_or(type_name.len())).unwrap_or_default().trim_end();
    let candidates = [name.strip_suffix("Phase").unwrap_or(name), name];
    candidates.into_iter().find(|name| !name.is_empty()).unwrap_or(type_name)
}

#[cfg(test)]
mod tests {
    use super::own_name;

    #[test]
    fn a_type_gives_its_own_name() {
        for (type_name, phase) in [
            ("a::b::LoweringPhase", "Lowering"),
            ("a::InlinePhase<b::CostPhase, fn() -> c::D>", "Inline"),
            ("a::PhasePhase", "Phase"),
            ("a::Phase", "Phase"),
            ("a::PhaseSuite", "PhaseSuite"),
            ("<a::X as a::Pass>::run::LocalPhase", "Local"),
            ("a::Outer<_>::run::Inner<u8>", "Inner"),
            ("&mut a::GvnPhase", "Gvn"),
            ("dyn a::Pass + core::marker::Send", "Pass"),
            ("(a::B, a::C)", "(a::B, a::C)"),
            ("u32", "u32"),
        ] {
            assert_eq!(own_name(type_name), phase);
        }
    }
}
