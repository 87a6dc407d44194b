//! Stops a thread that nothing else traces, by attaching to it for that one stop.

use std::io::ErrorKind;
use std::sync::mpsc::{self, Receiver, SendError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use phasetop_ledger::Pid;

use super::calls::{self, TraceeEvent};
use super::request::StopRequest;
use crate::locking::lock;

/// At most this many threads are being stopped at one moment. Further requests are dropped.
const MOST_STOPS: usize = 256;

/// Traces a thread only for the few microseconds of each stop.
///
/// In between, signals and job control do not pass through us, and a debugger can attach. If we are
/// killed during a stop, the kernel lets the thread go on. Each stop is waited for by a thread of
/// ours that does nothing else, because a tracee may take any time to stop, and must then be let go
/// at once.
#[derive(Default)]
pub struct BriefTracer {
    /// The way to reach each of our threads that has no stop to wait for.
    idle: Arc<Mutex<Vec<Sender<StopRequest>>>>,
}

/// The process of each thread that is being traced.
static TRACED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Calls `wait`, unless one of the process's threads is being stopped for a sample.
///
/// Any `wait` call for a child of ours that may be sampled must be made through this, and must not
/// block. It would otherwise be notified of our ptrace stops, and take them for job control.
pub fn unless_traced<T>(process: Pid, wait: impl FnOnce() -> T) -> Option<T> {
    let traced = lock(&TRACED);
    (!traced.contains(&process)).then(wait)
}

/// Calls `suspend`, which stops our own process, at a moment when no thread is stopped for a sample.
/// That thread would otherwise stay stopped for as long as we do.
pub fn between_stops<T>(suspend: impl FnOnce() -> T) -> T {
    /// A thread that is stuck in the kernel may never come to its stop.
    const PATIENCE: Duration = Duration::from_secs(1);
    let start = Instant::now();
    loop {
        let traced = lock(&TRACED);
        if traced.is_empty() || start.elapsed() > PATIENCE {
            return suspend();
        }
        drop(traced);
        thread::sleep(Duration::from_micros(200));
    }
}

impl BriefTracer {
    pub(super) fn request_stop(&mut self, request: StopRequest) {
        let idle = lock(&self.idle).pop();
        let unsent = match idle {
            Some(idle) => idle.send(request),
            None => Err(SendError(request)),
        };
        let Err(SendError(request)) = unsent else { return };
        if lock(&TRACED).len() < MOST_STOPS {
            let idle = Arc::downgrade(&self.idle);
            let become_idle = move || {
                let (sender, receiver) = mpsc::channel();
                lock(&*idle.upgrade()?).push(sender);
                Some(receiver)
            };
            // If no thread can be started, the request is dropped, which the sampler hears of.
            let _ =
                thread::Builder::new().name("tracer".into()).spawn(|| serve(request, become_idle));
        }
    }
}

/// Serves requests until the tracer is dropped, or a tracee ends in our hands. Ending this thread
/// is then what hands the tracee back to its parent, with its exit status unread.
fn serve(mut request: StopRequest, become_idle: impl Fn() -> Option<Receiver<StopRequest>>) {
    loop {
        let process = request.task.process;
        lock(&TRACED).push(process);
        let is_let_go = stop_once(request);
        let mut traced = lock(&TRACED);
        if let Some(at) = traced.iter().position(|&other| other == process) {
            traced.swap_remove(at);
        }
        drop(traced);
        match is_let_go.then(&become_idle).flatten().and_then(|next| next.recv().ok()) {
            Some(next) => request = next,
            None => return,
        }
    }
}

/// Says whether the calling thread is left with no tracee.
fn stop_once(request: StopRequest) -> bool {
    if let Err(error) = calls::seize(request.task.thread) {
        (request.on_stop)(Err(error));
        return true;
    }
    if calls::interrupt(request.task.thread).is_err() {
        return false;
    }
    loop {
        match calls::next_event() {
            // A thread that has called `exec` has its process's id, not the one it was seized by.
            Ok(Some((thread, TraceeEvent::Stopped(stop)))) => {
                request.fulfil();
                return calls::detach(thread, stop).is_ok();
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => return false,
        }
    }
}
