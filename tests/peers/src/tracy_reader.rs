//! The cheapest viewer that Tracy can have: one that reads its stream and discards it.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::meter::child::{Case, Viewer};

const PROTOCOL: u32 = 83;
const WELCOME: u8 = 1;

/// Starts a program that has Tracy in it. With the variable `HAS_READER`, it waits for its reader.
pub fn start(command: &mut Command, viewer: Viewer) -> Case {
    // A port that is free, so that the reader finds this Tracy and no other.
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    command.env("TRACY_PORT", address.port().to_string());
    command.envs((viewer == Viewer::Reading).then_some(("HAS_READER", "1")));
    let case = Case::start(command, Viewer::None);
    if viewer == Viewer::Reading {
        let mut stream = greet(address);
        std::thread::spawn(move || io::copy(&mut stream, &mut io::sink()));
    }
    case
}

fn greet(address: SocketAddr) -> TcpStream {
    let start = Instant::now();
    let mut stream = loop {
        std::thread::sleep(Duration::from_millis(20));
        match TcpStream::connect(address) {
            Ok(stream) => break stream,
            Err(error) => assert!(start.elapsed().as_secs() < 30, "no Tracy listens: {error}"),
        }
    };
    stream.write_all(&[&b"TracyPrf"[..], &PROTOCOL.to_le_bytes()].concat()).unwrap();
    let mut status = [0];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(status, [WELCOME], "Tracy refused protocol {PROTOCOL}");
    stream
}
