//! Lets the sampler of stacks stop threads through our tracer, since a thread can have only one.
//!
//! Only the tracer's own thread may interrupt a tracee, and that thread sleeps in `waitid`. So it is
//! woken by a signal whose handler does nothing. A signal that comes just before it sleeps is lost,
//! which is why it is sent again until the request has been taken.

use std::os::unix::thread::JoinHandleExt;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::sys::pthread::{Pthread, pthread_kill};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use phasetop_stacks::StopRequest;

/// Nothing else in this program uses it, and by default it is ignored.
const WAKE: Signal = Signal::SIGURG;
const RETRY: Duration = Duration::from_micros(200);

/// The requests that the tracer has not taken yet.
#[derive(Clone, Default)]
pub struct StopQueue(Arc<Mutex<Vec<StopRequest>>>);

impl StopQueue {
    fn with<T>(&self, change: impl FnOnce(&mut Vec<StopRequest>) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn take(&self) -> Vec<StopRequest> {
        self.with(std::mem::take)
    }
}

pub struct SharedTracer(Sender<StopRequest>);

impl SharedTracer {
    pub fn new<T: Send + 'static>(queue: StopQueue, tracer: JoinHandle<T>) -> Self {
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for request in requests {
                handle_wake_signal();
                queue.with(|waiting| waiting.push(request));
                while !tracer.is_finished() && queue.with(|waiting| !waiting.is_empty()) {
                    // The id stays valid for as long as we hold the thread's handle.
                    let _ = pthread_kill(tracer.as_pthread_t() as Pthread, WAKE);
                    thread::sleep(RETRY);
                }
                // Dropping a request tells the sampler that there will be no stack.
                queue.take();
            }
        });
        Self(sender)
    }
}

impl phasetop_stacks::Tracer for SharedTracer {
    fn request_stop(&mut self, request: StopRequest) {
        let _ = self.0.send(request);
    }
}

/// Without `SA_RESTART`, so that the signal makes `waitid` return.
#[allow(unsafe_code)]
fn handle_wake_signal() {
    extern "C" fn do_nothing(_: nix::libc::c_int) {}
    let action = SigAction::new(SigHandler::Handler(do_nothing), SaFlags::empty(), SigSet::empty());
    // SAFETY: the handler touches nothing, and the action that it replaces is not used.
    let _ = unsafe { sigaction(WAKE, &action) };
}
