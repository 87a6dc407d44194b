//! Passes requests for stops to the thread that is attached to a command's processes.
//!
//! Only that thread may interrupt a tracee, and it sleeps in `waitid`. It has one alarm, which wakes
//! it both for a request and when the timeout of a restarted system call is due.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::request::StopRequest;
use crate::os::Alarm;

#[derive(Clone, Default)]
pub struct StopQueue(Arc<Mutex<QueueState>>);

#[derive(Default)]
struct QueueState {
    requests: Vec<StopRequest>,
    /// `None` until the tracer first takes requests.
    alarm: Option<Alarm>,
    is_closed: bool,
}

impl StopQueue {
    fn lock(&self) -> MutexGuard<'_, QueueState> {
        crate::locking::lock(&self.0)
    }

    pub(super) fn push(&self, request: StopRequest) {
        let mut waiting = self.lock();
        if !waiting.is_closed {
            waiting.requests.push(request);
            if let Some(alarm) = &mut waiting.alarm {
                alarm.ring();
            }
        }
    }

    /// The tracer calls this before each wait. That wait then ends at `deadline`, or when there is
    /// a new request.
    pub(crate) fn take(&self, deadline: Option<Instant>) -> Vec<StopRequest> {
        let mut waiting = self.lock();
        waiting.alarm.get_or_insert_with(Alarm::for_this_thread).set(deadline);
        std::mem::take(&mut waiting.requests)
    }

    /// The tracer calls this when it ends. Requests are dropped from then on.
    pub(crate) fn close(&self) {
        *self.lock() = QueueState { is_closed: true, ..QueueState::default() };
    }
}
