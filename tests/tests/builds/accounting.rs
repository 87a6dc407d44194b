//! What looking cannot see is either accounted for in another way, or marked.

use phasetop_tests::{Host, Ran, named, number, phasetop_binary, rows, wait_for};
use serde_json::json;

use crate::{report, sandbox_with};

/// Uses CPU time, and then appends how many nanoseconds of it to the file `used`.
const SPIN: &str = "i=0; while [ $i -lt $1 ]; do i=$((i + 1)); done\n\
                    read used rest < /proc/$$/schedstat; echo $used >> used\n";

#[test]
fn the_counts_of_short_jobs_are_lower_bounds_but_a_long_job_on_a_file_stays_exact() {
    let script = "sh long.sh; i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i + 1)); done; \
                  sleep 0.2; sleep 0; sleep 0";
    let sandbox = sandbox_with(&[("long.sh", "sleep 0.3; true")]);
    let built = report(&sandbox, &["--", "sh", "-c", script], 0);
    for row in rows(&built["functions"]).iter().chain(rows(&built["phases"])) {
        let expected = if row["name"] == "long.sh" { "exact" } else { "at-least" };
        assert_eq!(row["quality"], expected, "{row}");
    }
    let traced = report(&sandbox, &["--every-process", "--", "sh", "-c", script], 0);
    assert_eq!(named(&traced["functions"], "true")["quality"], "exact");
}

#[test]
fn few_descriptors_lose_no_job_and_invent_no_kill() {
    // The jobs wait for a lock, which is given up only once the recording has all of them.
    let jobs = "for i in $(seq 100); do flock -s lock sh -c : & done; wait";
    let sandbox = sandbox_with(&[]);
    let mut holder = Host::spawn(sandbox.command("flock").args(["lock", "-c", "echo ready; cat"]));
    holder.wait_for_line("ready");
    let caller = "ulimit -n 40; exec \"$0\" record -o run.ptop -- sh -c \"$1\"";
    let viewer = Host::spawn(sandbox.command("sh").args(["-c", caller, &phasetop_binary(), jobs]));
    wait_for(|| {
        let text = sandbox.phasetop(&["report", "--json", "--top", "0", "./run.ptop"]).stdout;
        let seen = text.matches(r#""tool":"flock""#).count();
        (seen == 100).then_some(()).ok_or(format!("{seen} jobs"))
    });
    holder.finish();
    assert!(viewer.finish().0.success());
    assert_eq!(report(&sandbox, &["run.ptop"], 0)["kills"], json!([]));
}

#[test]
fn the_cpu_time_of_orphans_is_in_the_run_s_once() {
    // Each script waits for its orphans by reading the pipe that they hold.
    for orphans in [
        "(setsid sh spin.sh 100000 &)",
        "for i in $(seq 40); do (sh spin.sh 2500 &); done",
        "sh -c 'sh spin.sh 100000 & sleep 0.1'",
    ] {
        for flags in [&[][..], &["--every-process"]] {
            let sandbox = sandbox_with(&[("spin.sh", SPIN)]);
            let script = format!("{{ {orphans}; }} | cat; sleep 0.1");
            let built = report(&sandbox, &[flags, &["--", "sh", "-c", &script]].concat(), 0);
            let used = std::fs::read_to_string(sandbox.path().join("used")).unwrap();
            let used: u64 = used.lines().map(|line| line.parse::<u64>().unwrap()).sum();
            let cpu = number(&built["cpu_ns"]);
            assert!(cpu >= used, "{orphans} {flags:?}: {cpu} for {used}");
            // Short orphans cost as much again in starting and in what they leave untold.
            assert!(orphans.contains("seq") || cpu < 2 * used, "{orphans}: {cpu} for {used}");
        }
    }
}

#[test]
fn an_orphan_that_has_ended_does_not_linger_as_a_zombie() {
    let script = "pid=$(sh -c 'true & echo $!'); while kill -0 $pid; do sleep 0.01; done";
    let sandbox = sandbox_with(&[]);
    let mut command = sandbox.command("timeout");
    let words = ["60", &phasetop_binary(), "run", "--", "sh", "-c", script];
    Ran::of(command.current_dir("/").args(words)).expect_status(0);
}

#[test]
fn an_attached_process_and_its_jobs_are_as_old_as_they_are() {
    let sandbox = sandbox_with(&[]);
    let script = "sleep 0.5; sh -c 'sleep 0.5; echo ready; cat; true'; true";
    let start = std::time::Instant::now();
    let mut host = Host::spawn(sandbox.command("sh").args(["-c", script]));
    host.wait_for_line("ready");
    let now = sandbox.report_when(&host, |_| true);
    // The system rounds a start down by up to 10 ms.
    let oldest = start.elapsed().as_nanos() as u64 + 20_000_000;
    assert!((1_000_000_000..oldest).contains(&number(&now["wall_ns"])), "{}", now["wall_ns"]);
    let job = rows(&now["jobs"]).iter().find(|row| row["is_job"] == true).unwrap();
    let age = number(&now["wall_ns"]) - number(&job["start_ns"]);
    assert!(number(&job["start_ns"]) > 480_000_000 && age > 480_000_000, "{job}");
    assert_eq!(now["idle_stretches"], json!([]));

    // The time before attaching is not drawn, since nothing is known of it.
    let mut viewer = sandbox.command(phasetop_tests::phasetop_binary());
    let terminal = phasetop_tests::Terminal::open(viewer.arg(host.pid().to_string()), 100, 30);
    let screen = terminal.wait_for(&["RSS", "╷"]);
    assert!(!screen.contains("╷0"), "{screen}");
}

#[test]
fn a_status_of_137_is_no_kill() {
    let script = "sh -c 'sleep 0.2; exit 137'; true";
    let built = report(&sandbox_with(&[]), &["--every-process", "--", "sh", "-c", script], 0);
    assert_eq!(built["kills"], json!([]));
}
