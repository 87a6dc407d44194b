//! Seeded random programs, of several workers that run side by side.

use proptest::prelude::*;

pub const WORKERS: usize = 3;

#[derive(Clone, Debug)]
pub enum Step {
    /// The steps that follow are this worker's.
    Switch(usize),
    Phase(u8),
    Function(u8),
    /// A phase that lasts so long, with nothing inside it.
    Leaf(u8, u64),
    /// A function with only such phases in it, and then so much time of its own.
    FlatFunction(u8, Vec<(u8, u64)>, u64),
    /// The same for a phase.
    FlatParent(u8, Vec<(u8, u64)>, u64),
    /// Such phases with no span around them, each after a pause of so long.
    FlatPhases(Vec<(u8, u64)>, u64),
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
    let leaves = || proptest::collection::vec((0..4_u8, 0..50_u64), 0..5);
    let step = prop_oneof![
        2 => (0..WORKERS).prop_map(Step::Switch),
        4 => (0..4_u8).prop_map(Step::Phase),
        2 => (0..4_u8, 0..50_u64).prop_map(|(name, time)| Step::Leaf(name, time)),
        2 => (0..4_u8, leaves(), 0..50_u64)
            .prop_map(|(name, phases, time)| Step::FlatParent(name, phases, time)),
        2 => (leaves(), 0..3_u64).prop_map(|(phases, pause)| Step::FlatPhases(phases, pause)),
        3 => (0..12_u8, leaves(), 0..50_u64)
            .prop_map(|(name, phases, time)| Step::FlatFunction(name, phases, time)),
        3 => (0..12_u8).prop_map(Step::Function),
        4 => place().prop_map(Step::PopPhase),
        3 => place().prop_map(Step::PopFunction),
        2 => (0..3_u8, 0..50_u64).prop_map(|(future, time)| Step::Poll(future, time)),
        1 => context.prop_map(|(path, function)| Step::EnterContext(path, function)),
        1 => Just(Step::LeaveContext),
        1 => (0..9_u64).prop_map(Step::Count),
        6 => (0..50_u64).prop_map(Step::Wait),
        1 => any::<bool>().prop_map(Step::Flush),
    ];
    prop::collection::vec(step, 0..200)
}

pub fn remove<T>(stack: &mut Vec<T>, place: usize) -> Option<T> {
    stack.len().checked_sub(place + 1).map(|at| stack.remove(at))
}
