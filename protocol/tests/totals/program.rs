//! Seeded random programs, of several workers that run side by side.

use proptest::prelude::*;

pub const WORKERS: usize = 3;

#[derive(Clone, Debug)]
pub enum Step {
    /// The steps that follow are this worker's.
    Switch(usize),
    Phase(u8),
    Function(u8),
    /// Closes the worker's span that has so many newer ones, even one that a context has set aside.
    PopPhase(usize),
    PopFunction(usize),
    /// Polls one of a few futures, which any worker may do, for so long. It is a phase and a function.
    Poll(u8, u64),
    /// Takes up a path, and perhaps a function, as `Context::in_scope` does.
    EnterContext(Vec<u8>, Option<u8>),
    LeaveContext,
    Count(u64),
    Wait(u64),
    /// Every worker flushes, and then gives up its caches if this is set.
    Flush(bool),
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let place = || prop_oneof![9 => Just(0), 1 => 1..3_usize];
    let context = (prop::collection::vec(0..4_u8, 0..3), prop::option::of(0..12_u8));
    let step = prop_oneof![
        2 => (0..WORKERS).prop_map(Step::Switch),
        6 => (0..4_u8).prop_map(Step::Phase),
        5 => (0..12_u8).prop_map(Step::Function),
        6 => place().prop_map(Step::PopPhase),
        5 => place().prop_map(Step::PopFunction),
        2 => (0..3_u8, 0..50_u64).prop_map(|(future, time)| Step::Poll(future, time)),
        1 => context.prop_map(|(path, function)| Step::EnterContext(path, function)),
        1 => Just(Step::LeaveContext),
        1 => (0..9_u64).prop_map(Step::Count),
        12 => (0..50_u64).prop_map(Step::Wait),
        1 => any::<bool>().prop_map(Step::Flush),
    ];
    prop::collection::vec(step, 0..400)
}

pub fn remove<T>(stack: &mut Vec<T>, place: usize) -> Option<T> {
    stack.len().checked_sub(place + 1).map(|at| stack.remove(at))
}
