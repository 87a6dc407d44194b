"""Plays a script, as src/script.rs does, with `phasetop` or with `viztracer` as its interface."""

import itertools
import sys
import threading
import time

PHASES, NEW_FUNCTION, WAIT, COUNT, SIZE, LOCK, POOLED_FUNCTION, END = (
    200,
    *range(208, 215),
)
UNITS, POOL = 20_000, 1000

_, interface, path, passes = sys.argv
if interface == "viztracer":
    from viztracer import VizTracer

    # The tracer is not started, so it logs these events and no calls.
    tracer = VizTracer(verbose=0, log_sparse=True)
    phase = function = wait = tracer.log_event

    def holding(_lock):
        return tracer.log_event("Symbols")

    def count(value):
        tracer.add_raw({"ph": "C", "name": "n", "args": {"n": value}})

    size = count
else:
    import phasetop

    phasetop.init()
    phase, function, wait = phasetop.phase, phasetop.function, phasetop.wait
    count, size = phasetop.counter("Spills").add, phasetop.size
    holding = phasetop.resource("Symbols").holding

with open(path, "rb") as file:
    script = file.read()
phase_names = [f"Pass_{number}" for number in range(PHASES)]
name_count = POOL + int(passes) * script.count(NEW_FUNCTION)
names = [f"compiler::backend::lowering::f{number:010}" for number in range(name_count)]
new_names, mutex = itertools.islice(names, POOL, None), threading.Lock()
pooled_names = itertools.cycle(names[:POOL])


def play(steps):
    for step in steps:
        if step == END:
            return
        if step < PHASES:
            with phase(phase_names[step]):
                play(steps)
        elif step <= NEW_FUNCTION:
            with function(next(new_names) if step == NEW_FUNCTION else names[step - PHASES]):
                play(steps)
        elif step == POOLED_FUNCTION:
            with function(next(pooled_names)):
                play(steps)
        elif step == WAIT:
            with wait("Input"):
                play(steps)
        elif step == COUNT:
            count(3)
        elif step == SIZE:
            size(100)
        else:
            with holding(mutex):
                pass


thread, process = time.thread_time_ns(), time.process_time_ns()
for _ in range(int(passes)):
    play(iter(script))
time.sleep(0.06)
units = int(passes) * UNITS
print(
    (time.thread_time_ns() - thread) / units,
    (time.process_time_ns() - process) / units,
    flush=True,
)
sys.stdin.read()
