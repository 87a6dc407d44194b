//! Futures whose polls are timed, on whichever worker runs them.

use std::pin::Pin;
use std::task::{self, Poll};

use pin_project_lite::pin_project;

use crate::context::Context;
use crate::engine::{Activation, Resumable};
use crate::stack::Stack;

/// Times a future, where a guard cannot be held across an `.await`.
///
/// Each poll is charged to the worker that runs it, and the span counts once. Time spent waiting
/// between polls is charged to nothing. The span's length is the sum of its polls, and a phase that
/// took several polls has no percentiles.
///
/// ```
/// # use phasetop_probe as probe;
/// use probe::FutureExt as _;
/// # async fn parse(_: &str) {}
///
/// async fn load(file: &str) {
///     parse(file).in_phase("Parse").in_function(file).await;
/// }
/// ```
pub trait FutureExt: Future + Sized {
    /// Runs each poll in a function of this name.
    #[inline]
    fn in_function(self, name: &str) -> InSpan<Self> {
        InSpan::new(self, Resumable::named(Stack::Functions, name))
    }

    /// Runs each poll in a phase of this name.
    #[inline(always)]
    fn in_phase(self, name: &str) -> InSpan<Self> {
        InSpan::new(self, Resumable::named(Stack::Phases, name))
    }

    /// Runs each poll in a context, so that a spawned task is charged to what spawned it.
    #[inline]
    fn in_context(self, context: Context) -> InContext<Self> {
        InContext { future: self, context }
    }
}

impl<F: Future> FutureExt for F {}

pin_project! {
    /// The future of [`FutureExt::in_function`] and [`FutureExt::in_phase`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless they are polled"]
    pub struct InSpan<F> {
        #[pin]
        future: F,
        span: Resumable,
    }
}

impl<F> InSpan<F> {
    #[inline]
    pub(crate) fn new(future: F, span: Resumable) -> Self {
        Self { future, span }
    }
}

impl<F: Future> Future for InSpan<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let mut polling = Polling { span: this.span, activation: this.span.enter(), is_last: true };
        let poll = this.future.poll(task);
        polling.is_last = poll.is_ready();
        poll
    }
}

/// Ends the activation when dropped, so also when the poll panics.
struct Polling<'a> {
    span: &'a Resumable,
    activation: Activation,
    is_last: bool,
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_last {
            self.span.finish(&self.activation)
        } else {
            self.span.exit(&self.activation)
        }
    }
}

pin_project! {
    /// The future of [`FutureExt::in_context`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless they are polled"]
    pub struct InContext<F> {
        #[pin]
        future: F,
        context: Context,
    }
}

impl<F: Future> Future for InContext<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.context.in_scope(|| this.future.poll(task))
    }
}
