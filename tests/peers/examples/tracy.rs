//! Tracy's counterpart of `phasetop.rs`. A wait is a zone, and a count or a size is a point of a plot.

use std::sync::Mutex;
use std::time::Duration;

use phasetop_peers::script::{self, Interface, Player, block_on};
use phasetop_peers::{SPANS, guarded, measure, sites};
use tracing_subscriber::layer::SubscriberExt;
use tracy_client::{Client, plot, span, sys};

macro_rules! literal {
    ($name:expr) => {
        phasetop_peers::guarded!(tracy_client::span!($name));
    };
}

macro_rules! named {
    ($name:expr) => {
        phasetop_peers::guarded!(crate::named_span(std::hint::black_box($name)));
    };
}

/// Each poll is a zone.
macro_rules! future {
    ($name:expr) => {
        pub fn run(player: &mut phasetop_peers::script::Player<'_>) {
            let mut future = std::pin::pin!(player.later());
            phasetop_peers::script::block_on(std::future::poll_fn(|task| {
                let _span = tracy_client::span!($name);
                future.as_mut().poll(task)
            }));
        }
    };
}

/// A zone's text is Tracy's cheapest way to give it a name at run time.
#[inline]
fn named_span(name: &str) -> tracy_client::Span {
    let span = span!("Named");
    span.emit_text(name);
    span
}

fn function(player: &mut Player<'_>, name: &str) {
    let _span = named_span(name);
    player.play();
}

fn timed_function(player: &mut Player<'_>, _name: &str) {
    let _span = span!();
    player.play();
}

fn future_function(player: &mut Player<'_>, name: &str) {
    block_on(async { function(player, name) });
}

/// Gives a closure that takes and releases a lock which Tracy knows. Only its C API has locks.
fn lockable() -> impl Fn() {
    let (name, mutex) = (c"Symbols".as_ptr(), Mutex::new(()));
    let place =
        sys::___tracy_source_location_data { name, function: name, file: name, line: 1, color: 0 };
    // SAFETY: the place and its texts are never freed.
    let context = unsafe { sys::___tracy_announce_lockable_ctx(Box::leak(Box::new(place))) };
    // SAFETY: the context is never freed, and the calls come in the order that Tracy's manual gives.
    move || unsafe {
        sys::___tracy_before_lock_lockable_ctx(context);
        let guard = mutex.lock();
        sys::___tracy_after_lock_lockable_ctx(context);
        sys::___tracy_before_unlock_lockable_ctx(context);
        drop(guard);
    }
}

fn main() {
    let _client = Client::start();
    while std::env::var_os("HAS_READER").is_some() && !Client::is_connected() {
        std::thread::sleep(Duration::from_millis(10));
    }
    let Some(wanted) = script::wanted_interface() else {
        return measure(|| (0..SPANS).for_each(|_| drop(span!("Empty"))));
    };
    guarded!(span!("Input"));
    let base = Interface {
        phases: sites!(literal),
        function,
        wait: run,
        count: &|| plot!("Spills", 3.0),
        size: |size| plot!("Size", size as f64),
        lock: &lockable(),
    };
    script::measure(&match &*wanted {
        "macros" => base,
        "timed" => Interface { function: timed_function, ..base },
        "names" => Interface { phases: sites!(named), ..base },
        "async" => Interface { phases: sites!(future), function: future_function, ..base },
        "tracing" => {
            let subscriber =
                tracing_subscriber::registry().with(tracing_tracy::TracyLayer::default());
            tracing::subscriber::set_global_default(subscriber).unwrap();
            script::through_tracing(base)
        }
        other => panic!("no interface is named {other}"),
    });
}
