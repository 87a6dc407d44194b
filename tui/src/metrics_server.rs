//! Serves one page of metrics over HTTP.
//!
//! No client can hold it up: each connection has a thread and a time limit, and when there are too
//! many the oldest gives way.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub const PATH: &str = "/metrics";
const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// Each takes a file descriptor, which the connections to probes need too.
const MOST_CONNECTIONS: usize = 64;
/// For one request and its answer.
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A connection has this long before a crowd behind it can push it out.
const LEAST_TIME: Duration = Duration::from_millis(250);
const MOST_REQUEST_BYTES: u64 = 16 << 10;
const MOST_HEADERS: usize = 100;
/// How long to wait after a failure, such as having no descriptor left for a connection.
const RETRY: Duration = Duration::from_millis(50);

type Scrape = Arc<dyn Fn() -> String + Send + Sync>;

/// Reads `PORT`, which is on loopback, or `HOST:PORT`.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let advice = "give a port up to 65535, or HOST:PORT";
    let mut addresses = text.to_socket_addrs().map_err(|error| format!("{error}: {advice}"))?;
    addresses.next().ok_or_else(|| advice.into())
}

/// Serves what `scrape` gives until the process ends. Gives the address, whose port the system
/// chooses if it was 0.
pub fn start(
    address: SocketAddr,
    scrape: impl Fn() -> String + Send + Sync + 'static,
) -> Result<SocketAddr> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen at {address}"))?;
    let address = listener.local_addr()?;
    thread::spawn(move || accept(&listener, &(Arc::new(scrape) as Scrape)));
    Ok(address)
}

fn accept(listener: &TcpListener, scrape: &Scrape) {
    let mut connections: VecDeque<(Instant, Weak<TcpStream>)> = VecDeque::new();
    loop {
        let Ok((stream, _)) = listener.accept() else {
            thread::sleep(RETRY);
            continue;
        };
        connections.retain(|(_, stream)| stream.strong_count() > 0);
        if connections.len() >= MOST_CONNECTIONS
            && let Some((since, oldest)) = connections.pop_front()
        {
            thread::sleep(LEAST_TIME.saturating_sub(since.elapsed()));
            // That ends the read or the write which its thread waits in.
            let _ = oldest.upgrade().map(|oldest| oldest.shutdown(Shutdown::Both));
        }
        let (stream, scrape, now) = (Arc::new(stream), Arc::clone(scrape), Instant::now());
        connections.push_back((now, Arc::downgrade(&stream)));
        let client = HttpClient { stream, deadline: now + TIME_LIMIT };
        // A client that is too slow, or for which there is no thread, only loses its own connection.
        let _ = thread::Builder::new().spawn(move || serve(client, &scrape));
    }
}

/// A connection whose reads and writes all fail from a deadline on.
struct HttpClient {
    stream: Arc<TcpStream>,
    deadline: Instant,
}

impl HttpClient {
    /// A socket refuses a time limit of zero, which is then the error.
    fn time_left(&self) -> Option<Duration> {
        Some(self.deadline.saturating_duration_since(Instant::now()))
    }
}

impl Read for HttpClient {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left())?;
        self.stream.as_ref().read(bytes)
    }
}

impl Write for HttpClient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left())?;
        self.stream.as_ref().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn serve(mut client: HttpClient, scrape: &Scrape) -> io::Result<()> {
    let request = read_request(&mut client)?;
    let method = request.as_ref().map(|(method, _)| method.as_str());
    let (status, body) = match &request {
        None => ("400 Bad Request", String::new()),
        Some((_, target)) if target.split('?').next() != Some(PATH) => {
            ("404 Not Found", format!("phasetop serves only {PATH}\n"))
        }
        Some(_) if matches!(method, Some("GET" | "HEAD")) => ("200 OK", scrape()),
        Some(_) => ("405 Method Not Allowed", String::new()),
    };
    let answer = format!(
        "HTTP/1.1 {status}\r\ncontent-type: {CONTENT_TYPE}\r\nallow: GET, HEAD\r\n\
         connection: close\r\ncontent-length: {}\r\n\r\n{}",
        body.len(),
        if method == Some("HEAD") { "" } else { &body }
    );
    client.write_all(answer.as_bytes())
}

/// Gives a request's method and target, or `None` if it is malformed, too long or cut off.
fn read_request(client: impl Read) -> io::Result<Option<(String, String)>> {
    let (mut reader, mut head) = (BufReader::new(client.take(MOST_REQUEST_BYTES)), Vec::new());
    while reader.read_until(b'\n', &mut head)? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&head) {
            Ok(httparse::Status::Partial) => {}
            Ok(_) => {
                return Ok(request.method.map(String::from).zip(request.path.map(String::from)));
            }
            Err(_) => break,
        }
    }
    Ok(None)
}

#[test]
fn a_client_that_keeps_sending_still_has_its_deadline() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut sender = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let stream = Arc::new(listener.accept().unwrap().0);
    sender.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
    let client = |time| HttpClient { stream: Arc::clone(&stream), deadline: Instant::now() + time };
    assert!(read_request(client(Duration::ZERO)).is_err());
    assert!(client(Duration::ZERO).write_all(b"late").is_err());
    assert_eq!(read_request(client(TIME_LIMIT)).unwrap(), Some(("GET".into(), PATH.into())));
    assert!(read_request(client(Duration::from_millis(10))).is_err());
}

#[test]
fn a_port_alone_is_on_loopback() {
    for text in ["9464", ":9464", "127.0.0.1:9464"] {
        assert_eq!(address(text), Ok((Ipv4Addr::LOCALHOST, 9464).into()));
    }
    assert_eq!(address("[::1]:80").map(|address| address.is_ipv6()), Ok(true));
    for text in ["", "70000", "127.0.0.1", "-1"] {
        assert!(address(text).unwrap_err().contains("HOST:PORT"), "{text}");
    }
}
