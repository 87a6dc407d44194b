// The pages that are checked: how each is made, and its own checks.

const fs = require("node:fs");
const tables = require("./tables");
const pictures = require("./pictures");
const numbers = require("./numbers");

const { BUILT, SCRATCH, SPANS = 20000 } = process.env;
const HTML = ["export", "--format", "html"];
const { HOSTILE } = tables;

/** Writes a trace of spans, each a thread, a phase, a start and a length in microseconds, and a function. */
function trace(name, spans) {
  const event = ([tid, name, ts, dur, detail]) => JSON.stringify({ ph: "X", pid: 1, tid, name, ts, dur, args: { detail } });
  fs.writeFileSync(`${SCRATCH}/${name}.json`, `[${spans.map(event)}]`);
  return ["--function-from", "args.detail", "--phase-from", "name", `${SCRATCH}/${name}.json`];
}

const frozen = (name) => `tests/frozen/v1-${name}.ptop`;
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

function smallRun(length) {
  const often = times(3, (at) => [2, "Lex", at * 20000, 10000, "often"]);
  return [[1, "Parse", 0, length, HOSTILE], [1, "Emit", length, 100000, "small"], ...often];
}

/** As `factor` grows, `tiny` has the smallest change of 301 functions, and the largest in percent. */
function comparedRun(factor) {
  const many = times(300, (at) => [3, "Lower", at * 10000, 5000 + 1000 * factor, `lowered_${at}`]);
  return [...smallRun(400000 * factor), ...many, [4, "Lower", 0, 10 ** factor, "tiny"]];
}

/** Spans of uneven lengths on four threads, in a function each. */
function largeRun() {
  const [spans, ends] = [[], [0, 0, 0, 0]];
  for (let at = 0, seed = 1; at < SPANS; at++) {
    seed = (seed * 48271) % 2147483647;
    const [thread, length] = [at % 4, 1 + (seed % 200000) / 1000];
    spans.push([thread, ["Parse", "Lower", "Emit"][seed % 3], ends[thread], length, `module::function_${seed % 5000}`]);
    ends[thread] = Math.round((ends[thread] + length) * 1000 + 50 + (seed % 900)) / 1000;
  }
  return spans;
}

/** 700 templates, and 7 that come last by self time, but first by total time or by count. */
function templateRun() {
  return [
    ...times(700, (at) => [at % 5, "Instantiate", 1 + Math.floor(at / 5) * 1000, 999, `lib::inner<${at}>`]),
    ...times(5, (worker) => [worker, "Instantiate", 0, 140_002, `app::outer<${worker}>`]),
    ...times(100, (at) => [5, "Instantiate", at * 2, 1, `app::often<${at % 2}>`]),
  ];
}

/** So many workers, each with phases that nest 30 deep. */
function deepRun(workers) {
  const nest = (worker) => times(30, (depth) => [worker, `Depth${depth}`, depth * 1000, 100000 - depth * 2000 + worker]);
  return times(workers, nest).flat();
}

/** A worker for each length at which the way of writing it changes. Its second span starts at that moment. */
function edgeRun() {
  return numbers.EDGES.flatMap((ns, worker) => [
    [worker, "First", 0, ns / 1000, `first_${worker}`],
    [worker, "Second", ns / 1000, 0.5, `second_${worker}`],
  ]);
}

/** Each has a function that gives phasetop's arguments, and then its checks. */
module.exports = {
  small: [
    () => [...HTML, ...trace("small", smallRun(800000))],
    ...[tables.sorting, pictures.mouse, pictures.restingPointer, pictures.keys],
  ],
  large: [() => [...HTML, ...trace("large", largeRun())], tables.filtering, pictures.zoomSpeed],
  workers: [() => [...HTML, ...trace("workers", deepRun(13))], pictures.allWorkers],
  crowd: [() => [...HTML, ...trace("crowd", deepRun(40))], pictures.someWorkers],
  edges: [() => [...HTML, ...trace("edges", edgeRun())], numbers.times],
  memory: [() => [...HTML, "--", `${BUILT}/examples/workload`, "climb"], pictures.curves, numbers.bytes],
  waits: [() => [...HTML, frozen("wait-subjects")], pictures.waits, tables.explains("blame"), numbers.levels],
  deadlock: [() => [...HTML, frozen("deadlock")]],
  build: [() => [...HTML, "--forecast", "8", frozen("cargo")], tables.explains("weighted")],
  stacks: [() => [...HTML, frozen("lines")], tables.parts],
  templates: [() => [...HTML, ...trace("templates", templateRun())], tables.topRows, tables.groups],
  clang: [() => [...HTML, frozen("clang-folder")], tables.kinds],
  growth: [() => [...HTML, "--budget", "function:*=1ms", frozen("sizes")], tables.explains("excess")],
  diff: [
    () => ["diff", "--html", ...trace("old", comparedRun(1)), trace("new", comparedRun(2)).at(-1)],
    tables.comparison,
  ],
};
