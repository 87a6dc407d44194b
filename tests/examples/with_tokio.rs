//! Futures on tokio's multi-threaded runtime: polls are timed, waits are not, and calls count once.

use std::error::Error;
use std::fmt::Display;
use std::time::Duration;

use phasetop_probe::{self as probe, FutureExt as _};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Three polls that each hold their worker for 2 ms, with waits of 50 ms between them.
async fn work() {
    for poll in 0..3 {
        if poll > 0 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[probe::timed]
async fn handle(request: &str) -> Outcome<Box<dyn Display + Send>> {
    work().in_phase("Query").await;
    if request.is_empty() {
        return Ok(Box::new("nothing"));
    }
    Ok(Box::new(request.parse::<u32>()?))
}

#[probe::timed(phase, name = "Load")]
async fn load(file: &str) -> Outcome<impl Display> {
    async {
        // A task of its own, which is still charged to this file and this phase.
        tokio::spawn(work().in_context(probe::context())).await
    }
    .in_function(file)
    .await?;
    Ok(file.len())
}

#[async_trait::async_trait]
trait Store {
    async fn save(&self);
}

struct Disk;

#[async_trait::async_trait]
impl Store for Disk {
    #[probe::timed(name = "save")]
    async fn save(&self) {
        work().await;
    }
}

async fn serve() -> Outcome<()> {
    let requests: Vec<_> = (0..16).map(|_| tokio::spawn(handle("7"))).collect();
    load("a.toml").await?;
    Disk.save().await;

    let cancelled = std::future::pending::<()>().in_function("cancelled");
    tokio::time::timeout(Duration::from_millis(1), cancelled).await.unwrap_err();
    drop(work().in_function("never polled"));
    let panics = async { std::panic::resume_unwind(Box::new(())) }.in_function("panics");
    tokio::spawn(panics).await.unwrap_err();

    for request in requests {
        request.await??;
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let _probe = probe::init();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(4).enable_time().build()?.block_on(serve())
}
