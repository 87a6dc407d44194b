//! Forks, signals and other users.
#![allow(unsafe_code)]

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetop_ledger::message::{Hello, Origin};
use phasetop_ledger::{Message, Nanos, Pid};
use phasetop_probe as probe;
use phasetop_protocol::frame;

use crate::wait_for_test;

pub fn become_user(user: libc::uid_t) {
    // SAFETY: they take plain numbers.
    assert!(unsafe { libc::setgid(user) == 0 && libc::setuid(user) == 0 });
}

/// As in a C program. Rust's runtime ignores the signal.
pub fn let_sigpipe_kill() {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// Prints what this user gets from a probe's socket.
pub fn read_socket(path: &str) {
    match UnixStream::connect(path) {
        Ok(mut stream) => println!("{} bytes", stream.read(&mut [0; 12]).unwrap_or(0)),
        Err(error) => println!("{:?}", error.kind()),
    }
}

/// Greets each connection as a probe would, and prints how many bytes it was sent.
pub fn serve_socket(path: &str) {
    let listener = UnixListener::bind(path).unwrap();
    let (label, pid) = ("impostor".into(), Some(Pid(std::process::id())));
    let hello = Message::Hello(Hello { label, pid, started: None, origin: Origin::Probe });
    let mut greeting = frame::header();
    [hello, Message::Tick(Nanos(1))].iter().for_each(|sent| frame::encode(sent, &mut greeting));
    println!("ready");
    for mut stream in listener.incoming().map(Result::unwrap) {
        let _ = stream.write_all(&greeting);
        println!("was sent {} bytes", stream.read(&mut [0; 12]).unwrap_or(0));
    }
}

/// Forks while two threads keep every lock of the probe busy. Prints their spans' count.
pub fn fork_under_load(forks: usize) {
    let is_over = AtomicBool::new(false);
    let load = || {
        let spans = (0_u64..).take_while(|_| !is_over.load(Relaxed)).map(|number| {
            let _function = probe::function!("load_{}", number % 1000);
            let _phase = probe::phase!("Load");
            probe::counter("Loads").add(1);
        });
        spans.count()
    };
    let spans: usize = std::thread::scope(|scope| {
        let threads = [scope.spawn(load), scope.spawn(load)];
        let statuses: Vec<_> = (0..forks).map(|_| fork_and_wait()).collect();
        is_over.store(true, Relaxed);
        assert_eq!(statuses, vec![0; forks]);
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    println!("loads {spans}");
    wait_for_test();
}

/// Gives the child's status.
fn fork_and_wait() -> libc::c_int {
    let phase = probe::phase!("Fork");
    // SAFETY: the child uses only the probe and the allocator, both of which allow for a fork.
    let child = unsafe { libc::fork() };
    if child == 0 {
        drop(phase);
        let _again = probe::init();
        probe::name_worker("child");
        probe::counter("InChild").add(1);
        // More than a ring holds.
        (0..20_000).for_each(|_| drop((probe::phase!("InChild"), probe::function("in_child"))));
        std::process::exit(0);
    }
    let mut status = -1;
    // SAFETY: `status` is valid to write.
    unsafe { libc::waitpid(child, &mut status, 0) };
    status
}

/// Takes a signal with `sigwait`, which works only if no other thread will take it.
pub fn keep_signals() {
    let _phase = probe::phase!("Signals");
    let (mut set, mut taken) = (std::mem::MaybeUninit::uninit(), 0);
    // SAFETY: `sigemptyset` fills `set` before it is read, and `taken` is valid to write.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGUSR1);
        libc::pthread_sigmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
        libc::kill(libc::getpid(), libc::SIGUSR1);
        libc::sigwait(set.as_ptr(), &mut taken);
    }
    assert_eq!(taken, libc::SIGUSR1);
}

/// Has `destructor` run when this thread exits, after the destructors of Rust's thread-locals.
pub struct ThreadKey(libc::pthread_key_t);

impl ThreadKey {
    pub fn new(destructor: unsafe extern "C" fn(*mut libc::c_void)) -> Self {
        let mut key = 0;
        // The first may fill a gap below the standard library's key, and so run before it.
        for _ in 0..2 {
            // SAFETY: `key` is valid to write.
            assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(destructor)) }, 0);
        }
        Self(key)
    }

    pub fn arm(&self) {
        // SAFETY: the key exists, and its value is never read.
        assert_eq!(unsafe { libc::pthread_setspecific(self.0, std::ptr::dangling()) }, 0);
    }
}

/// Listens as a viewer does, with a queue that is full until a line comes.
pub fn serve_full_queue(path: &str) {
    let listener = UnixListener::bind(path).unwrap();
    // SAFETY: the socket is open, and the call takes plain numbers.
    assert_eq!(unsafe { libc::listen(std::os::fd::AsRawFd::as_raw_fd(&listener), 0) }, 0);
    let _first = UnixStream::connect(path).unwrap();
    wait_for_test();
    let (mut stream, mut start) = (listener.incoming().nth(1).unwrap().unwrap(), [0; 12]);
    stream.read_exact(&mut start).unwrap();
    assert_eq!(start, frame::MAGIC);
    println!("a probe has connected");
}
