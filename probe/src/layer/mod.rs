//! Turns `tracing`'s spans into phases and functions, and its events into verbose lines.

mod fields;

use std::cell::RefCell;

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

    fn function(&self, record: impl FnOnce(&mut FunctionName<'_>)) -> Option<Resumable> {
        let mut name = FunctionName::among(&self.function_fields);
        record(&mut name);
        name.found.map(|name| Resumable::new(Stack::Functions, || name.into()))
    }
}

impl Default for TracingLayer {
    fn default() -> Self {
        Self::new()
    }
}

/// What the layer keeps with each of `tracing`'s spans. Its function is set at most once.
struct Timers {
    phase: Resumable,
    function: Option<Resumable>,
    size: SizeField,
}

/// One entry into a span. It has no activations if that span was the innermost one already.
struct Entered {
    span: Id,
    phase: Option<Activation>,
    function: Option<Activation>,
}

thread_local! {
    static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) };
}

/// Does nothing in a thread's last destructors, or if the host's allocator has called back here.
fn with_entered(change: impl FnOnce(&mut Vec<Entered>)) {
    let _ = ENTERED.try_with(|all| all.try_borrow_mut().map(|mut all| change(&mut all)));
}

fn with_timers<S>(
    id: &Id,
    context: &Context<'_, S>,
    change: impl FnOnce(&Timers, &mut Vec<Entered>),
) where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let Some(span) = is_enabled().then(|| context.span(id)).flatten() else { return };
    if let Some(timers) = span.extensions().get::<Timers>() {
        with_entered(|entered| change(timers, entered));
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_enabled().then(|| context.span(id)).flatten() else { return };
        let phase = Resumable::new(Stack::Phases, || span.name().into());
        let function = self.function(|name| attributes.record(name));
        let mut size = SizeField::default();
        if attributes.fields().field("size").is_some() {
            attributes.record(&mut size);
        }
        // `insert` would panic if the subscriber had two of these layers.
        span.extensions_mut().replace(Timers { phase, function, size });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = is_enabled().then(|| context.span(id)).flatten() else { return };
        // The host's formatting may open spans, so it runs before the span is locked.
        let (function, mut size) =
            (self.function(|name| values.record(name)), SizeField::default());
        values.record(&mut size);
        let mut extensions = span.extensions_mut();
        if let Some(timers) = extensions.get_mut::<Timers>().filter(|_| size.0.is_some()) {
            timers.size = size;
        }
        let Some(function) = function else { return };
        let Some(Timers { function: slot @ None, .. }) = extensions.get_mut() else { return };
        let function = slot.insert(function);
        with_entered(|entered| {
            if let Some(innermost) = entered.last_mut().filter(|entry| entry.span == *id) {
                innermost.function = Some(function.enter());
            }
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        with_timers(id, &context, |timers, entered| {
            let enter = |timer: &Resumable| match entered
                .iter()
                .rev()
                .position(|entry| entry.span == *id)
            {
                None => Some(timer.enter()),
                Some(0) => None,
                Some(_) => Some(timer.enter_within_itself()),
            };
            let function = timers.function.as_ref().and_then(enter);
            if let (Some(_), Some(size)) = (&function, timers.size.0) {
                crate::size(size);
            }
            let phase = enter(&timers.phase);
            entered.push(Entered { span: id.clone(), phase, function });
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        with_timers(id, &context, |timers, entered| {
            let Some(at) = entered.iter().rposition(|entry| entry.span == *id) else { return };
            let Entered { phase, function, .. } = entered.remove(at);
            phase.iter().for_each(|activation| timers.phase.exit(activation));
            if let (Some(timer), Some(activation)) = (&timers.function, &function) {
                // It may have been recorded since the span was entered.
                if let Some(size) = timers.size.0.filter(|_| at == entered.len()) {
                    crate::size(size);
                }
                timer.exit(activation);
            }
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        crate::verbose!("{}", Line(event));
    }
}
