"""Checks that Prometheus's queries over three processes give what `phasetop report` does."""

import contextlib
import json
import math
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

MANUAL = Path(__file__).resolve().parents[1] / "docs" / "guides" / "sharing.md"
PATIENCE_S = 60
# No proxy from the environment may come between us and loopback.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PIPE = subprocess.PIPE

running = contextlib.ExitStack()


def start(*command: str, **options: Any) -> subprocess.Popen[str]:
    process = running.enter_context(subprocess.Popen(command, text=True, stdin=PIPE, **options))
    running.callback(process.terminate)
    return process


def wait_for(attempt: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        with contextlib.suppress(OSError):
            if found := attempt():
                return found
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def start_prometheus(target: str) -> str:
    """Gives its address. It uses the manual's files, with another port and shorter times."""
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        text = text.replace("127.0.0.1:9464", target).replace("15s", "200ms")
        Path(name).write_text(text.replace("> 600", "> 1"))
    with open("prometheus.yml", "a") as config:
        config.write("global: {evaluation_interval: 200ms}\n")
    subprocess.run(["promtool", "check", "config", "prometheus.yml"], check=True)
    # Prometheus does not say which port it got, so the system is asked for a free one first.
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    start("prometheus", *flags, f"--web.listen-address={address}")
    return address


def main() -> None:
    serve = ["export", "--format", "prometheus", "--listen", "0"]
    server = start("phasetop", *serve, stderr=PIPE)
    assert server.stderr
    page = server.stderr.readline().split()[-1]
    prometheus = start_prometheus(urllib.parse.urlsplit(page).netloc)

    def query(expression: str, label: str = "") -> dict[str, float]:
        url = f"http://{prometheus}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        series = json.load(HTTP.open(url))["data"]["result"]
        return {one["metric"].get(label, ""): float(one["value"][1]) for one in series}

    def lint(text: bytes) -> None:
        subprocess.run(["promtool", "check", "metrics"], input=text, check=True)

    hosts = [
        start("fleet_member", str(number), env={**os.environ, "PHASETOP_RECORD": f"{number}.ptop"})
        for number in (1, 2, 3)
    ]
    stuck = 'count(ALERTS{alertname="WorkerStuck", alertstate="firing", worker="main"})'
    wait_for(lambda: query(stuck) == {"": 3})
    lint(HTTP.open(page).read())
    assert query("sum(phasetop_process_rss_bytes)")[""] > 3 << 20
    assert query("sum by (gauge) (phasetop_level)", "gauge") == {"QueueDepth": 7.5}

    for host in hosts:
        host.communicate()
    wait_for(lambda: query("phasetop_running_processes") == {"": 0} and not query(stuck))
    files = ["1.ptop", "2.ptop", "3.ptop"]
    lint(subprocess.check_output(["phasetop", "export", "--format", "prometheus", *files]))
    report = json.loads(subprocess.check_output(["phasetop", "report", "--json", *files]))
    for table, key, metric, label, scale in [
        ("phases", "total_ns", "phase_seconds_total", "phase", 1e9),
        ("phases", "self_ns", "phase_self_seconds_total", "phase", 1e9),
        ("phases", "count", "phase_spans_total", "phase", 1),
        ("functions", "self_ns", "function_self_seconds_total", "function", 1e9),
        ("phases", "wait_ns", "phase_wait_seconds_total", "phase", 1e9),
        ("resources", "acquired", "resource_acquired_total", "resource", 1),
        ("counters", "value", "counted_total", "counter", 1),
    ]:
        sums = query(f"sum by ({label}) (phasetop_{metric})", label)
        assert report[table], table
        for row in report[table]:
            scraped = sums.get(row["name"], 0) * scale
            assert math.isclose(scraped, row[key], abs_tol=0.5), (row, sums)
        print(f"{metric}: {len(report[table])} rows are as in the report")
    assert query("sum(resets(phasetop_phase_seconds_total[5m]))") == {"": 0}


with tempfile.TemporaryDirectory() as scratch, running:
    os.chdir(scratch)
    os.environ["PHASETOP_DIR"] = f"{scratch}/sockets"
    main()
