// What the keys and the buttons do to the timeline, and how a row of the slowest spans leads into it.

const PAN_PIXELS = 150;

/** Every row that has a span, from the top, with those that are folded away. */
function allRows({ workers }) {
  return workers.flatMap((worker) => [...worker.rows, worker.waits].map((row) => ({ worker, row })))
    .filter(({ row }) => row.length);
}

/** The first span in view, in the first row that has one. */
function firstSpan(timeline) {
  const { from, until } = timeline.view;
  for (const { worker, row } of allRows(timeline)) {
    for (const at of row.within(from, until)) return { worker, row, at };
  }
}

function sibling({ selected }, step) {
  const at = selected.at + step;
  return at >= 0 && at < selected.row.length ? { ...selected, at } : null;
}

/**
 * The nearest span in the next row up or down. Of the same worker, only a span that overlaps the
 * chosen one counts, so that a step leads into it or out of it. `skipsWorker` goes to the next worker.
 */
function neighbour(timeline, step, skipsWorker) {
  const { selected } = timeline;
  const [start, end] = [selected.row.start(selected.at), selected.row.ends[selected.at]];
  const rows = allRows(timeline);
  const index = rows.findIndex(({ row }) => row === selected.row);
  for (const { worker, row } of step > 0 ? rows.slice(index + 1) : rows.slice(0, index).reverse()) {
    if (worker !== selected.worker) {
      const outermost = rows.find((other) => other.worker === worker).row;
      return { worker, row: outermost, at: outermost.nearest(timeline.centre()) };
    }
    if (skipsWorker) continue;
    for (const at of row.within(Math.max(start, Math.min(timeline.view.from, end - 1)), end)) return { worker, row, at };
  }
}

function listenToKeys(timeline) {
  /** The row of the slowest spans that led here, to which Escape goes back. */
  let origin = null;
  const move = (find) => {
    const span = timeline.selected ? find() : firstSpan(timeline);
    if (span) timeline.reveal(span);
  };
  const sideways = (step) => (event) => {
    if (event.shiftKey) timeline.pan(step * PAN_PIXELS);
    else move(() => sibling(timeline, step));
  };
  const actions = {
    "+": () => timeline.zoom(0.5),
    "=": () => timeline.zoom(0.5),
    "-": () => timeline.zoom(2),
    0: () => timeline.show(0, Infinity),
    ArrowLeft: sideways(-1),
    ArrowRight: sideways(1),
    ArrowUp: () => move(() => neighbour(timeline, -1, false)),
    ArrowDown: () => move(() => neighbour(timeline, 1, false)),
    PageUp: () => move(() => neighbour(timeline, -1, true)),
    PageDown: () => move(() => neighbour(timeline, 1, true)),
    Enter: () => (timeline.selected ? timeline.zoomTo(timeline.selected) : move()),
    Escape: () => {
      timeline.select(null);
      origin?.focus();
      origin = null;
    },
  };
  onKeys(timeline.element, actions);
  for (const button of document.querySelectorAll("#timeline button[data-key]")) {
    button.addEventListener("click", actions[button.dataset.key]);
  }
  timeline.unfoldButton.addEventListener("click", () => timeline.toggle(timeline.foldable));

  listenToSlowestSpans((tableRow) => {
    const [number, depth, start] = JSON.parse(tableRow.dataset.span);
    const worker = timeline.workers.find((worker) => worker.number === number);
    const row = worker?.rows[depth];
    const at = row?.near(start, 1) ?? -1;
    origin = tableRow;
    timeline.element.scrollIntoView({ block: "center" });
    timeline.element.focus({ preventScroll: true });
    if (at >= 0) timeline.zoomTo({ worker, row, at });
    else timeline.tell(["That span is nested too deeply for the timeline."]);
  });
}

function listenToSlowestSpans(show) {
  const body = document.querySelector("tbody:has(tr[data-span])");
  if (!body) return;
  const step = (by) => ({ target }) => {
    const rows = [...body.rows].filter((row) => !row.hidden);
    moveFocus(target, rows[rows.indexOf(target) + by]);
  };
  const showRow = ({ target }) => show(target.closest("tr"));
  body.addEventListener("click", showRow);
  onKeys(body, { ArrowUp: step(-1), ArrowDown: step(1), Enter: showRow, " ": showRow });
}
