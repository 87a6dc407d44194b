//! Turns `tracing`'s spans into phases and functions, and its events into verbose lines.

mod fields;

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::engine::{Activation, Resumable};
use crate::init::is_enabled;
use crate::stack::Stack;
use fields::{FunctionName, Line, SizeField};

/// A `tracing` layer that feeds the probe. The program still calls [`init`](crate::init).
///
/// - A span is a phase of the same name. It is timed while it is entered, and counts once.
/// - A span with a field named `function` also opens that function. Its field `size` is then the
///   function's [`size`](crate::size).
/// - An event is a verbose line, inside a function that has verbose focus.
///
/// A path is the spans that are entered on the thread, and not a span's declared parents. Spans
/// that were made before `init` are not seen.
///
/// It filters nothing, for itself or for other layers. Use `Layer::with_filter` for that.
///
/// ```
/// # use phasetop_probe as probe;
/// use tracing_subscriber::layer::SubscriberExt;
///
/// let _probe = probe::init();
/// let subscriber = tracing_subscriber::registry().with(probe::TracingLayer::new());
/// ```
#[derive(Clone, Debug)]
pub struct TracingLayer {
    function_fields: Vec<String>,
}

impl TracingLayer {
    /// A layer that takes functions from the field `function`.
    pub fn new() -> Self {
        Self { function_fields: vec!["function".into()] }
    }

    /// Takes functions from these fields instead. If a span has several, the first listed wins.
    #[must_use]
    pub fn function_fields(mut self, fields: impl IntoIterator<Item: Into<String>>) -> Self {
        self.function_fields = fields.into_iter().map(Into::into).collect();
        self
    }

    /// Two subscribers may give out the same id.
    fn key(&self, id: &Id) -> (usize, Id) {
        (std::ptr::from_ref(self).addr(), id.clone())
    }

    fn function(&self, record: impl FnOnce(&mut FunctionName<'_>)) -> Option<Resumable> {
        let mut name = FunctionName::among(&self.function_fields);
        record(&mut name);
        name.found
    }
}

impl Default for TracingLayer {
    fn default() -> Self {
        Self::new()
    }
}

/// What the layer keeps with each of `tracing`'s spans.
struct Timers {
    phase: Resumable,
    function: OnceLock<Resumable>,
    /// The function's size, or [`NO_SIZE`].
    size: AtomicU64,
}

const NO_SIZE: u64 = u64::MAX;

impl Timers {
    fn of<S>(id: &Id, context: &Context<'_, S>) -> Option<Arc<Self>>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        context.span(id)?.extensions().get::<Arc<Self>>().cloned()
    }

    fn send_size(&self) {
        let size = self.size.load(Relaxed);
        if size != NO_SIZE {
            crate::function::size(size);
        }
    }
}

/// One entry into a span. It has no activations if that span was the innermost one already.
struct Entered {
    span: Id,
    timers: Arc<Timers>,
    phase: Option<Activation>,
    function: Option<Activation>,
}

/// Finding a span's timers in the registry takes four atomic operations, which cost more than
/// timing the span. So each thread keeps those that it is likely to need.
struct ThreadSpans {
    entered: Vec<Entered>,
    /// The span that was made last, with the address of its layer, until it is entered.
    newest: Option<((usize, Id), Arc<Timers>)>,
}

thread_local! {
    static SPANS: RefCell<ThreadSpans> =
        const { RefCell::new(ThreadSpans { entered: Vec::new(), newest: None }) };
}

/// Does nothing in a thread's last destructors, or if the host's allocator has called back here.
fn with_thread_spans(change: impl FnOnce(&mut ThreadSpans)) {
    let _ = SPANS.try_with(|all| all.try_borrow_mut().map(|mut all| change(&mut all)));
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_enabled().then(|| context.span(id)).flatten() else { return };
        let function = self.function(|name| attributes.record(name));
        let mut size = SizeField::default();
        if attributes.fields().field("size").is_some() {
            attributes.record(&mut size);
        }
        let timers = Arc::new(Timers {
            phase: Resumable::new(Stack::Phases, || attributes.metadata().name().into()),
            function: function.map_or_else(OnceLock::new, OnceLock::from),
            size: size.0.unwrap_or(NO_SIZE).into(),
        });
        // A function ends when its timers are dropped, which must not wait for this thread's next span.
        let newest = timers.function.get().is_none().then(|| (self.key(id), Arc::clone(&timers)));
        with_thread_spans(|spans| spans.newest = newest);
        // `insert` would panic if the subscriber had two of these layers.
        span.extensions_mut().replace(timers);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(timers) = is_enabled().then(|| Timers::of(id, &context)).flatten() else { return };
        let mut size = SizeField::default();
        values.record(&mut size);
        if let Some(size) = size.0 {
            timers.size.store(size, Relaxed);
        }
        let function = self.function(|name| values.record(name));
        if function.is_some_and(|function| timers.function.set(function).is_ok()) {
            with_thread_spans(|ThreadSpans { entered, newest }| {
                *newest = None;
                if let Some(innermost) = entered.last_mut().filter(|entry| entry.span == *id) {
                    innermost.function = timers.function.get().map(|it| it.enter_shared(false));
                }
            });
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if !is_enabled() {
            return;
        }
        with_thread_spans(|ThreadSpans { entered, newest }| {
            let known = newest.take_if(|(key, _)| *key == self.key(id)).map(|(_, timers)| timers);
            let Some(timers) = known.or_else(|| Timers::of(id, &context)) else { return };
            let inner = entered.iter().rev().position(|entry| entry.span == *id);
            let enter =
                |it: &Resumable| (inner != Some(0)).then(|| it.enter_shared(inner.is_some()));
            let function = timers.function.get().and_then(enter);
            if function.is_some() {
                timers.send_size();
            }
            entered.push(Entered {
                span: id.clone(),
                phase: enter(&timers.phase),
                function,
                timers,
            });
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        with_thread_spans(|ThreadSpans { entered, .. }| {
            let Some(at) = entered.iter().rposition(|entry| entry.span == *id) else { return };
            let Entered { timers, phase, function, .. } = entered.remove(at);
            if let Some(activation) = &phase {
                timers.phase.exit(activation);
            }
            if let Some((timer, activation)) = timers.function.get().zip(function) {
                // It may have been recorded since the span was entered.
                if at == entered.len() {
                    timers.send_size();
                }
                timer.exit(&activation);
            }
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        crate::verbose!("{}", Line(event));
    }
}
