//! Serves one page of metrics over HTTP, on a thread of its own.
//!
//! No client can hold it up: connections are served in turns, each has a time limit, and when there
//! are too many the oldest gives way.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::task::JoinHandle;

pub const PATH: &str = "/metrics";
const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// Each takes a file descriptor, which the connections to probes need too.
const MOST_CONNECTIONS: usize = 64;
/// For one request and its answer.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MOST_REQUEST_BYTES: usize = 16 << 10;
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
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    std::thread::spawn(move || runtime.block_on(accept(listener, Arc::new(scrape))));
    Ok(address)
}

async fn accept(listener: tokio::net::TcpListener, scrape: Scrape) {
    let mut connections: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(RETRY).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MOST_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        connections.push_back(tokio::spawn(serve(stream, Arc::clone(&scrape))));
        // The new connection gets its turn before a crowd behind it can push it out.
        tokio::task::yield_now().await;
    }
}

async fn serve(stream: tokio::net::TcpStream, scrape: Scrape) {
    let service =
        service_fn(|request| std::future::ready(Ok::<_, Infallible>(answer(&request, &scrape))));
    let mut http = http1::Builder::new();
    // A client may close its side once it has asked, as `nc` does.
    http.keep_alive(false).half_close(true).max_buf_size(MOST_REQUEST_BYTES);
    // A client that is too slow, or sends junk, only loses its own connection.
    let _ = tokio::time::timeout(TIME_LIMIT, http.serve_connection(TokioIo::new(stream), service))
        .await;
}

fn answer(request: &Request<Incoming>, scrape: &Scrape) -> Response<String> {
    let (status, body) = if request.uri().path() != PATH {
        (StatusCode::NOT_FOUND, format!("phasetop serves only {PATH}\n"))
    } else if [Method::GET, Method::HEAD].contains(request.method()) {
        (StatusCode::OK, scrape())
    } else {
        (StatusCode::METHOD_NOT_ALLOWED, String::new())
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(CONTENT_TYPE));
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
    response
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
