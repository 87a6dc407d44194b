//! A condition variable for the named mutex.

use std::sync::{LockResult, WaitTimeoutResult};
use std::time::{Duration, Instant};

use super::mutex::MutexGuard;
use super::outcome::map;

/// [`std::sync::Condvar`], for a [`Mutex`](super::Mutex).
///
/// While a thread waits here it does not hold the mutex. The time counts as a wait of its function,
/// and is blamed on nobody.
#[derive(Debug, Default)]
pub struct Condvar(std::sync::Condvar);

type TimedWait<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

impl Condvar {
    /// A condition variable that nobody waits for.
    #[inline]
    pub const fn new() -> Self {
        Self(std::sync::Condvar::new())
    }

    /// As [`std::sync::Condvar::wait`].
    #[inline]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let MutexGuard { hold, inner } = guard;
        let (hold, result) = hold.wait_for_condition(|| self.0.wait(inner));
        map(result, |inner| MutexGuard { hold, inner })
    }

    /// As [`std::sync::Condvar::wait_while`].
    #[inline]
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// As [`std::sync::Condvar::wait_timeout`].
    #[inline]
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> TimedWait<'a, T> {
        let MutexGuard { hold, inner } = guard;
        let (hold, result) = hold.wait_for_condition(|| self.0.wait_timeout(inner, timeout));
        map(result, |(inner, outcome)| (MutexGuard { hold, inner }, outcome))
    }

    /// As [`std::sync::Condvar::wait_timeout_while`].
    #[inline]
    pub fn wait_timeout_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> TimedWait<'a, T> {
        let start = Instant::now();
        let has_timed_out = loop {
            if !condition(&mut guard) {
                break false;
            }
            let Some(left) = timeout.checked_sub(start.elapsed()) else { break true };
            guard = self.wait_timeout(guard, left)?.0;
        };
        // Only the standard library can make a `WaitTimeoutResult`. With no time to wait, it gives
        // the one that this condition calls for.
        let MutexGuard { hold, inner } = guard;
        let result = self.0.wait_timeout_while(inner, Duration::ZERO, |_| has_timed_out);
        map(result, |(inner, outcome)| (MutexGuard { hold, inner }, outcome))
    }

    /// Wakes one thread that waits.
    #[inline]
    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    /// Wakes every thread that waits.
    #[inline]
    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}
