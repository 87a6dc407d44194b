//! `export --format prometheus`, once and as a server. `.ci/prometheus` has the real Prometheus read it.

use std::io::{Read, Write};
use std::net::TcpStream;

use phasetop_tests::{
    Host, Sandbox, example, named, number, phasetop_binary, rows, signal, wait_for,
};

/// The values of a metric, in the series whose labels include `label`.
fn values(page: &str, metric: &str, label: &str) -> Vec<f64> {
    let start = format!("phasetop_{metric}{{");
    let series = page.lines().filter(|line| line.starts_with(&start) && line.contains(label));
    series.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

struct Server {
    host: Host,
    address: String,
}

impl Server {
    fn start(sandbox: &Sandbox, source: &[&str]) -> Self {
        let script = r#"exec "$0" export --format prometheus --listen 0 "$@" 2>&1"#;
        let mut command = sandbox.command("sh");
        let mut host = Host::spawn(command.args(["-c", script, &phasetop_binary()]).args(source));
        let line = host.wait_for_line("serving");
        let address = line.split('/').nth(2).unwrap().to_owned();
        assert!(address.starts_with("127.0.0.1:"), "{line}");
        Self { host, address }
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.address).unwrap()
    }

    /// The answer, as far as it comes before the server hangs up.
    fn ask(&self, request: &[u8]) -> String {
        let (mut client, mut answer) = (self.connect(), String::new());
        let _ = client.write_all(request);
        let _ = client.read_to_string(&mut answer);
        answer
    }

    fn scrape_when(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        wait_for(|| {
            let page = self.ask(b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n");
            if page.starts_with("HTTP/1.1 200") && is_wanted(&page) { Ok(page) } else { Err(page) }
        })
    }
}

#[test]
fn an_export_has_the_totals_of_the_report_and_few_functions() {
    let (sandbox, workload) = (Sandbox::default(), example("workload"));
    let script = format!("for one in recursion counters names stuck; do {workload} $one; done");
    sandbox.phasetop(&["record", "-o", "run.ptop", "--", "sh", "-c", &script]).expect_status(0);
    let report = sandbox.phasetop(&["report", "--json", "run.ptop"]).json();
    let page =
        sandbox.phasetop(&["export", "--format", "prometheus", "run.ptop"]).expect_status(0).stdout;
    for row in rows(&report["phases"]) {
        let label = format!("phase={}", row["name"]);
        let sum = |metric, scale: f64| {
            (values(&page, metric, &label).iter().sum::<f64>() * scale).round() as u64
        };
        assert_eq!(sum("phase_seconds_total", 1e9), number(&row["total_ns"]), "{row}");
        assert_eq!(sum("phase_self_seconds_total", 1e9), number(&row["self_ns"]), "{row}");
        assert_eq!(sum("phase_spans_total", 1.0), number(&row["count"]), "{row}");
    }
    assert_eq!(named(&report["counters"], "Nodes")["value"], 10);
    assert_eq!(values(&page, "counted_total", r#"counter="Nodes""#), [10.0]);
    assert_eq!(values(&page, "function_spans_total", "").len(), 1 + 1 + 20);
    assert!(page.contains(r#"function="tab\\there \\u{1b}[2J\\u{9b} 日本語""#), "{page}");
}

#[test]
fn a_server_follows_processes_as_they_come_and_go() {
    let sandbox = Sandbox::default();
    let first = sandbox.start(&["workload", "stuck"]);
    let server = Server::start(&sandbox, &["workload"]);
    let second = sandbox.start(&["workload", "stuck"]);
    let is_stuck = |page: &str| {
        let ages = values(page, "worker_oldest_span_age_seconds", r#"worker="main""#);
        ages.len() == 2 && ages.iter().all(|&age| age > 0.1)
    };
    assert_eq!(values(&server.scrape_when(is_stuck), "process_rss_bytes", "").len(), 2);

    let once = sandbox.phasetop(&["export", "--format", "prometheus"]).expect_status(0).stdout;
    assert!(is_stuck(&once), "{once}");

    let killed = format!("pid=\"{}\"", second.pid());
    drop(second);
    assert!(first.finish().0.success());
    let page = server.scrape_when(|page| page.contains("phasetop_running_processes 0"));
    assert_eq!(values(&page, "counted_total", "Spills"), [42.0, 42.0]);
    assert_eq!(values(&page, "process_cut_off", &killed), [1.0]);
    assert!(!page.contains("span_age"), "{page}");
    signal(server.host.pid(), "TERM");
    assert!(server.host.finish().0.success());
}

#[test]
fn slow_and_junk_clients_harm_no_scrape() {
    let sandbox = Sandbox::default();
    sandbox.phasetop(&["record", "-o", "run.ptop", "--", &example("workload"), "counters"]);
    let server = Server::start(&sandbox, &["run.ptop"]);
    let mut slow: Vec<TcpStream> = (0..100).map(|_| server.connect()).collect();
    for client in &mut slow {
        let _ = client.write_all(b"GET /met");
    }
    assert!(server.ask(b"\x00\xff junk\r\n\r\n").starts_with("HTTP/1.1 400"));
    assert!(server.ask(b"GET /other HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 404"));
    assert!(server.ask(b"POST /metrics HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405"));
    let head = server.ask(b"HEAD /metrics?a=b HTTP/1.0\r\n\r\n");
    assert!(head.starts_with("HTTP/1.1 200") && head.ends_with("\r\n\r\n"), "{head}");
    // The oldest has given way, long before its time was up.
    slow[0].set_read_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
    let ending = slow[0].read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(ending, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ending:?}");
    let endless = [b"GET /metrics HTTP/1.1\r\nA: ".as_slice(), &[b'a'; 1 << 20]].concat();
    assert!(!server.ask(&endless).contains("phasetop_"));
    let page = server.scrape_when(|page| values(page, "counted_total", "Nodes") == [10.0]);
    assert_eq!(values(&page, "process_running", ""), [0.0]);

    let taken = ["export", "--format", "prometheus", "--listen", &server.address];
    assert!(sandbox.phasetop(&taken).expect_status(2).stderr.contains("cannot listen at"));
}

#[test]
fn a_server_ends_with_its_command() {
    let sandbox = Sandbox::default();
    let serve = |format, source: &[&str]| {
        sandbox.phasetop(&[&["export", "--format", format, "--listen", "0"], source].concat())
    };
    serve("prometheus", &["--", "sh", "-c", "exit 3"]).expect_status(3);
    assert!(serve("folded", &[]).expect_status(2).stderr.contains("needs --format prometheus"));
}
