//! Which process is at the other end of a connection.

use phasetop_ledger::Pid;
use phasetop_protocol::socket::Stream;
#[cfg(unix)]
use phasetop_protocol::socket::prelude::*;

/// `None` if the system does not tell. It gives 0 for a process in a pid namespace that we cannot see.
#[cfg(unix)]
pub fn peer(connection: &Stream) -> Option<Pid> {
    let pid: u32 = connection.peer_creds().ok()?.pid()?.try_into().ok()?;
    (pid != 0).then_some(Pid(pid))
}

#[cfg(not(unix))]
pub fn peer(_connection: &Stream) -> Option<Pid> {
    None
}
