//! The two stacks of open spans that each worker has.

/// Which of a worker's stacks a span goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "only `__private` exports it")]
pub enum Stack {
    Phases,
    Functions,
}

/// Makes a guard `!Send`: a span belongs to the thread that opened it.
pub(crate) type NotSend = std::marker::PhantomData<*const ()>;
