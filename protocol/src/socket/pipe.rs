//! Named pipes that behave as Unix sockets do when they must not block.
//!
//! interprocess's local sockets will not do on Windows. They report a read with no data as the end
//! of the stream, buffer 512 bytes, and wait without limit to connect to a busy pipe.

use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::ListenerNonblockingMode;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::{DuplexPipeStream, PipeListener, PipeListenerOptions};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, u16cstr};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

/// Full access for the pipe's owner, the system and administrators, and none for anyone else, in
/// Windows's security descriptor language. By default, every user could read the pipe.
const OWNER_ONLY: &U16CStr = u16cstr!("D:P(A;;GA;;;OW)(A;;GA;;;SY)(A;;GA;;;BA)");
const BUFFER_BYTES: u32 = 1 << 20;
/// A write that must not block may be refused whole, so each is well within the buffer.
const WRITE_BYTES: usize = 64 << 10;
/// A pipe has no timeouts, so a read that has one looks for data this often.
const READ_POLL: Duration = Duration::from_millis(1);

/// The methods that interprocess's prelude gives on Unix.
pub mod prelude {
    use super::{Duration, Stream, io};

    pub trait Accept {
        fn accept(&self) -> io::Result<Stream>;
    }

    pub trait Modes {
        fn set_nonblocking(&self, is_nonblocking: bool) -> io::Result<()>;

        fn set_recv_timeout(&self, timeout: Option<Duration>) -> io::Result<()>;

        fn set_send_timeout(&self, _timeout: Option<Duration>) -> io::Result<()> {
            Err(io::Error::new(io::ErrorKind::Unsupported, "named pipes have no timeouts"))
        }
    }
}

#[derive(Debug)]
pub struct Listener {
    pipes: PipeListener<Bytes, Bytes>,
    mode: ListenerNonblockingMode,
}

impl Listener {
    pub(super) fn new(name: &str, mode: ListenerNonblockingMode) -> io::Result<Self> {
        let options = PipeListenerOptions::new().path(name).nonblocking(mode.accept_nonblocking());
        let options =
            options.security_descriptor(Some(SecurityDescriptor::deserialize(OWNER_ONLY)?));
        let options = options.input_buffer_size_hint(BUFFER_BYTES);
        Ok(Self { pipes: options.output_buffer_size_hint(BUFFER_BYTES).create_duplex()?, mode })
    }
}

impl prelude::Accept for Listener {
    fn accept(&self) -> io::Result<Stream> {
        let stream = Stream::new(self.pipes.accept()?, true);
        prelude::Modes::set_nonblocking(&stream, self.mode.stream_nonblocking())?;
        Ok(stream)
    }
}

#[derive(Debug)]
pub struct Stream {
    pipe: DuplexPipeStream<Bytes>,
    is_nonblocking: AtomicBool,
    read_timeout: Mutex<Option<Duration>>,
    /// The listener discards a connection that closes before it is accepted, with all that was
    /// written. A viewer speaks as soon as it accepts, so a probe's writes wait for that.
    is_accepted: AtomicBool,
}

impl Stream {
    fn new(pipe: DuplexPipeStream<Bytes>, is_accepted: bool) -> Self {
        Self {
            pipe,
            is_nonblocking: false.into(),
            read_timeout: None.into(),
            is_accepted: is_accepted.into(),
        }
    }

    /// A pipe that stays busy gives `WouldBlock`, as a full queue of connections does on Unix.
    pub(super) fn connect(name: &str, wait: ConnectWaitMode) -> io::Result<Self> {
        match DuplexPipeStream::connect_by_path_with_wait_mode(name, wait) {
            Err(error) if error.kind() == ErrorKind::TimedOut => Err(ErrorKind::WouldBlock.into()),
            pipe => Ok(Self::new(pipe?, false)),
        }
    }

    /// `WouldBlock` if there is nothing to read and the other end is still there.
    #[allow(unsafe_code)]
    fn check_readable(&self) -> io::Result<()> {
        let (pipe, mut waiting) = (self.pipe.as_handle().as_raw_handle(), 0);
        // SAFETY: the handle is open, `waiting` is valid to write, and the rest may be null.
        let is_open =
            unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut waiting, null_mut()) }
                != 0;
        if is_open && waiting == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.is_accepted.store(true, Relaxed);
        Ok(())
    }
}

impl prelude::Modes for Stream {
    fn set_nonblocking(&self, is_nonblocking: bool) -> io::Result<()> {
        self.is_nonblocking.store(is_nonblocking, Relaxed);
        self.pipe.set_nonblocking(is_nonblocking)
    }

    fn set_recv_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        *self.read_timeout.lock().unwrap_or_else(PoisonError::into_inner) = timeout;
        Ok(())
    }
}

impl Read for &Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let timeout = *self.read_timeout.lock().unwrap_or_else(PoisonError::into_inner);
        let patience = self.is_nonblocking.load(Relaxed).then_some(Duration::ZERO).or(timeout);
        if let Some(patience) = patience {
            let start = Instant::now();
            while self.check_readable().is_err() && start.elapsed() < patience {
                std::thread::sleep(READ_POLL);
            }
            self.check_readable()?;
        }
        (&self.pipe).read(bytes)
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_nonblocking.load(Relaxed) && !self.is_accepted.load(Relaxed) {
            self.check_readable()?;
        }
        match (&self.pipe).write(&bytes[..bytes.len().min(WRITE_BYTES)])? {
            0 if !bytes.is_empty() => Err(ErrorKind::WouldBlock.into()),
            written => Ok(written),
        }
    }

    /// The pipe's own flush would wait for the reader.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        (&*self).read(bytes)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        (&*self).flush()
    }
}
