//! A script says which spans a program opens, with one byte for each step.
//!
//! Every program of the matrix plays the same scripts, so a shape is described only once. A program
//! takes the arguments `INTERFACE SCRIPT PASSES`. Those in `programs/` repeat the constants below.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// A step below this opens the phase that has its number. Every span lasts until its [`END`].
pub const PHASES: u8 = 200;
/// This step and the next seven each open a function whose name recurs.
pub const RECURRING_FUNCTION: u8 = 200;
pub const NEW_FUNCTION: u8 = 208;
pub const WAIT: u8 = 209;
pub const COUNT: u8 = 210;
pub const SIZE: u8 = 211;
/// Takes a lock that is free, and releases it.
pub const LOCK: u8 = 212;
/// Opens the next of [`POOL`] functions, which take turns.
pub const POOLED_FUNCTION: u8 = 213;
pub const END: u8 = 214;

/// A script has so many units, each of which is one outermost function.
pub const UNITS: usize = 20_000;
const NAME_BYTES: usize = 40;
const POOL: usize = 1000;

/// Opens a span, and calls [`Player::play`] inside it.
pub type Scope = fn(&mut Player<'_>);

/// How one profiler takes each kind of step.
#[derive(Clone, Copy)]
pub struct Interface<'a> {
    pub phases: [[Scope; 10]; 20],
    pub function: fn(&mut Player<'_>, &str),
    pub wait: Scope,
    pub count: &'a dyn Fn(),
    pub size: fn(u64),
    pub lock: &'a dyn Fn(),
}

pub struct Player<'a> {
    interface: &'a Interface<'a>,
    steps: std::slice::Iter<'a, u8>,
    names: &'a str,
    next_name: usize,
    turn: usize,
}

impl<'a> Player<'a> {
    /// Takes the steps up to the end of the current span.
    pub fn play(&mut self) {
        let interface = self.interface;
        while let Some(&step @ ..END) = self.steps.next() {
            match step {
                ..PHASES => interface.phases.as_flattened()[usize::from(step)](self),
                RECURRING_FUNCTION..NEW_FUNCTION => {
                    (interface.function)(self, self.name((step - RECURRING_FUNCTION).into()));
                }
                NEW_FUNCTION => {
                    self.next_name += 1;
                    (interface.function)(self, self.name(self.next_name));
                }
                POOLED_FUNCTION => {
                    self.turn += 1;
                    (interface.function)(self, self.name(self.turn % POOL));
                }
                WAIT => (interface.wait)(self),
                COUNT => (interface.count)(),
                SIZE => (interface.size)(10 + self.steps.len() as u64 % 1000),
                _ => (interface.lock)(),
            }
        }
    }

    fn name(&self, number: usize) -> &'a str {
        &self.names[number * NAME_BYTES..][..NAME_BYTES]
    }

    /// A future that is suspended once, and plays the current span's steps in its second poll.
    pub fn later(&mut self) -> impl Future<Output = ()> {
        let mut is_first = true;
        std::future::poll_fn(move |_| match std::mem::take(&mut is_first) {
            true => Poll::Pending,
            false => {
                self.play();
                Poll::Ready(())
            }
        })
    }
}

#[inline]
pub fn block_on(future: impl Future<Output = ()>) {
    let mut future = pin!(future);
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}

/// The name of the interface that the command line asks for, if any.
pub fn wanted_interface() -> Option<String> {
    std::env::args().nth(1)
}

/// Times the script that the command line names.
pub fn measure(interface: &Interface<'_>) {
    let [_, _, script, passes] = &std::env::args().collect::<Vec<_>>()[..] else {
        panic!("expected the arguments INTERFACE SCRIPT PASSES");
    };
    let (script, passes) = (std::fs::read(script).unwrap(), passes.parse::<usize>().unwrap());
    let new_names = passes * script.iter().filter(|&&step| step == NEW_FUNCTION).count();
    let mut names =
        "compiler::backend::lowering::f0000000000".repeat(new_names + POOL).into_bytes();
    for (number, name) in names.chunks_mut(NAME_BYTES).enumerate() {
        for (digit, place) in name.iter_mut().rev().zip(0..8) {
            *digit += (number >> (3 * place) & 7) as u8;
        }
    }
    let names = String::from_utf8(names).unwrap();
    let mut player =
        Player { interface, steps: script.iter(), names: &names, next_name: POOL - 1, turn: 0 };
    crate::measure_each(passes * UNITS, || {
        for _ in 0..passes {
            player.steps = script.iter();
            player.play();
        }
    });
}

/// An [`Interface::phases`] with a call site for each phase. `$site!(name)` defines its function `run`.
#[macro_export]
macro_rules! sites {
    ($site:ident) => {
        $crate::sites!($site [a b c d e f g h i j k l m n o p q r s t] [a b c d e f g h i j])
    };
    ($site:ident [$($row:ident)*] $columns:tt) => { [$($crate::sites!($site $row $columns)),*] };
    ($site:ident $row:ident [$($column:ident)*]) => {
        [$({
            mod $row {
                pub mod $column {
                    $site!(concat!("Pass_", stringify!($row), stringify!($column)));
                }
            }
            $row::$column::run as $crate::script::Scope
        }),*]
    };
}

/// Defines the function `run` of one of [`sites!`], which plays its steps while it holds a guard.
#[macro_export]
macro_rules! guarded {
    ($guard:expr) => {
        pub fn run(player: &mut $crate::script::Player<'_>) {
            let _guard = $guard;
            player.play();
        }
    };
}

/// `base`, with `tracing`'s spans for its phases and functions.
pub fn through_tracing(base: Interface<'_>) -> Interface<'_> {
    macro_rules! site {
        ($name:expr) => {
            guarded!(tracing::info_span!($name).entered());
        };
    }
    let function = |player: &mut Player<'_>, function: &str| {
        tracing::info_span!("Compile", function).in_scope(|| player.play());
    };
    Interface { phases: sites!(site), function, ..base }
}
