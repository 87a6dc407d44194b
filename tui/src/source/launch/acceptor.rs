//! Takes each probe's connection as soon as it comes, on a thread that does nothing else.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use phasetop_analysis::event::Sender;
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Listener};
use phasetop_protocol::{Message, Pid, StreamId};

use crate::source::attach::{Connections, peer};

/// How long to wait after a failure, such as having no descriptor left for a connection.
const RETRY: Duration = Duration::from_millis(10);

/// What the command's supervisor hears of the probes.
pub enum Notice {
    /// A probe has connected, from this process if the system tells. The thread reads its stream.
    Connected(JoinHandle<()>, Option<Pid>),
    /// A probe has said `Hello`, from this process as we number them, if that can be known.
    Greeted(StreamId, Option<Pid>),
    /// The stream has reached its `End`.
    Finished(StreamId),
}

pub struct Acceptor {
    /// Locked until a connection has been announced, so that none is ever between two hands.
    turn: Mutex<()>,
    listener: Listener,
    connections: Arc<Connections>,
    sender: Sender,
    notices: mpsc::Sender<Notice>,
}

impl Acceptor {
    /// `listener` must not block. Accepting goes on until the result is dropped.
    pub fn start(
        listener: Listener,
        connections: Arc<Connections>,
        sender: Sender,
    ) -> (Arc<Self>, mpsc::Receiver<Notice>) {
        let (notices, receiver) = mpsc::channel();
        let acceptor =
            Arc::new(Self { turn: Mutex::new(()), listener, connections, sender, notices });
        let shared = Arc::downgrade(&acceptor);
        thread::spawn(move || {
            while let Some(acceptor) = shared.upgrade() {
                wait_for_connection(&acceptor.listener);
                if !acceptor.accept_waiting() {
                    thread::sleep(RETRY);
                }
            }
        });
        (acceptor, receiver)
    }

    /// Takes every connection that waits, and says whether it could.
    pub fn accept_waiting(&self) -> bool {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match self.listener.accept() {
                Ok(connection) if socket::is_trusted(&connection) => self.read(connection),
                Ok(_) => {}
                Err(error) => return error.kind() == ErrorKind::WouldBlock,
            }
        }
    }

    fn read(&self, connection: socket::Stream) {
        // On macOS and the BSDs it inherits the listener's mode. A failure shows at the first read.
        let _ = connection.set_nonblocking(false);
        let (stream, peer) = (self.connections.new_stream(), peer(&connection));
        let notices = self.notices.clone();
        // Only on Linux can the id that a process gives itself differ from the one that we see.
        let has_namespaces = cfg!(target_os = "linux");
        let inspect = move |message: &mut Message| match message {
            Message::Hello(hello) => {
                hello.pid = peer.or(hello.pid);
                let pid = if has_namespaces { peer } else { hello.pid };
                let _ = notices.send(Notice::Greeted(stream, pid));
            }
            Message::End(()) => _ = notices.send(Notice::Finished(stream)),
            _ => {}
        };
        let reader = self.connections.add(stream, connection, self.sender.clone(), inspect);
        let _ = self.notices.send(Notice::Connected(reader, peer));
    }
}

/// Returns when a connection waits, or after a while, so that the thread can see if it is done.
#[cfg(unix)]
fn wait_for_connection(listener: &Listener) {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let Listener::UdSocket(socket) = listener;
    let _ =
        poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&Timespec { tv_sec: 1, tv_nsec: 0 }));
}

/// A named pipe that does not block cannot be waited for.
#[cfg(not(unix))]
fn wait_for_connection(_listener: &Listener) {
    thread::sleep(Duration::from_millis(2));
}
