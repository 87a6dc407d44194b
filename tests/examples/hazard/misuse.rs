//! Stacks and names that are used wrongly, or to excess.

use phasetop_probe as probe;

use crate::{bystander, work};

/// The outer spans end 20 ms before the inner ones, and before the bystander.
pub fn out_of_order() {
    let outer = (probe::function("outer"), probe::phase!("Outer"));
    let inner = (probe::function("inner"), probe::phase!("Inner"));
    drop(outer);
    work(20);
    drop(inner);
    bystander();
}

/// `outer` and `Outer` end properly, around guards that never do.
pub fn forgotten(count: usize) {
    let outer = (probe::function("outer"), probe::phase!("Outer"));
    for _ in 0..count {
        std::mem::forget((probe::function("leaked"), probe::phase!("Leaked")));
    }
    drop(outer);
    bystander();
}

/// A vector drops its guards in the order in which they were opened.
pub fn first_in_first_out(count: usize) {
    let open = |_| (probe::function("queued"), probe::phase_named("Queued"));
    drop((0..count).map(open).collect::<Vec<_>>());
    bystander();
}

/// Three pops that have no push, one of them inside a guard's phase.
pub fn stray_pops() {
    probe::pop();
    let guarded = probe::phase!("Guarded");
    probe::pop();
    bystander();
    drop(guarded);
    probe::pop();
}

pub fn recursion(depth: usize) {
    fn descend(left: usize) {
        let _function = probe::function("descend");
        let _phase = probe::phase!("Descend");
        if left > 1 { descend(left - 1) } else { work(5) }
    }
    let thread = std::thread::Builder::new().stack_size((1 << 20) + depth * 512).spawn(move || {
        descend(depth);
        bystander();
    });
    thread.unwrap().join().unwrap();
}

/// Every kind of name: empty, and two of 1 MB that differ only in their last byte.
pub fn odd_names() {
    let stem = "語".repeat(350_000);
    for name in [String::new(), format!("{stem}a"), format!("{stem}b")] {
        probe::name_worker(&name);
        drop(probe::function(&name));
        let _function = probe::function!("{name}");
        drop(probe::phase_named(&name));
        probe::push(&name);
        probe::counter(&name).add(1);
        probe::pop();
    }
    // Every length of a name's last word in the ring, with characters that straddle two words.
    (1..=24).for_each(|len| drop(probe::function(&format!("{}é", "x".repeat(len)))));
}

/// Takes up a context on the thread that took it, with two more phases open, and ends one in there.
pub fn own_context() {
    let context = probe::context();
    let waits = probe::phase!("Waits");
    let dropped = probe::phase!("Dropped");
    context.in_scope(|| {
        bystander();
        drop(dropped);
    });
    drop(waits);
}
