// The timeline's state: the time in view, the rows of each worker, and the chosen span.

const NARROWEST_VIEW = 200;
/** Deep rows are folded away until all workers fit in this height, which is that of their box. */
const WORKERS_HEIGHT = 640;

class Timeline {
  constructor(data) {
    this.data = data;
    this.workers = data.workers.map((worker) => new Lane(worker));
    this.view = { from: data.from, until: data.until };
    this.selected = null;
    this.element = document.getElementById("chart");
    this.scroller = this.element.querySelector(".scroller");
    this.details = document.querySelector("#timeline .details");
    this.unfoldButton = document.getElementById("unfold");
    [this.head, this.body] = this.element.querySelectorAll("canvas");

    this.depth = this.workers.reduce((most, worker) => Math.max(most, worker.rows.length), 1);
    while (this.layOut() > WORKERS_HEIGHT && this.depth > 1) this.depth--;
    this.foldable = this.workers.filter((worker) => worker.foldedRows);
    this.unfoldButton.hidden = !this.foldable.length;
    this.draw();

    this.scroller.addEventListener("scroll", () => this.draw());
    addEventListener("resize", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** Gives each worker its rows and its place, and returns the height of all. */
  layOut() {
    let top = 0;
    for (const worker of this.workers) {
      worker.shown = worker.shownRows(this.depth);
      worker.foldedRows = worker.isUnfolded ? 0 : Math.max(0, worker.rows.length - this.depth);
      // Where spans were thinned, half a row is left free for the stripes.
      const rows = Math.max(1, worker.shown.length + (worker.thinned.length ? 0.5 : 0));
      Object.assign(worker, { top, height: Math.ceil(rows * ROW) + WORKER_GAP });
      top += worker.height;
    }
    this.scroller.firstElementChild.style.height = `${top}px`;
    return top;
  }

  /** Unfolds these workers, or folds them if none has a row that is folded away. */
  toggle(workers) {
    const isUnfolded = workers.some((worker) => worker.foldedRows);
    for (const worker of workers) worker.isUnfolded = isUnfolded && worker.rows.length > this.depth;
    this.layOut();
    this.unfoldButton.setAttribute("aria-pressed", this.foldable.every((worker) => worker.isUnfolded));
    this.draw();
  }

  draw() {
    const { data, view, scroller } = this;
    const width = Math.max(scroller.clientWidth, 200);
    const head = new Painter(this.head, width, AXIS_HEIGHT + data.curves.length * CURVE_HEIGHT, view);
    head.ticks(true);
    data.curves.forEach((curve, at) => head.curve(curve, AXIS_HEIGHT + at * CURVE_HEIGHT));
    const body = new Painter(this.body, width, scroller.clientHeight, view);
    body.ticks(false);
    const inSight = [];
    this.workers.forEach((worker, at) => {
      const top = worker.top - scroller.scrollTop;
      if (top >= body.height || top + worker.height <= 0) return;
      body.worker(data, worker, top, this.selected);
      inSight.push(at + 1);
    });
    [this.pixel, this.gutter] = [body.pixel, body.gutter];

    const all = this.workers.length;
    const some = `workers ${inSight[0]}–${inSight.at(-1)} of ${all}: scroll for the rest`;
    const workers = inSight.length < all ? `, ${some}` : all > 1 ? `, all ${all} workers` : "";
    document.getElementById("shown").textContent = `${formatDuration(view.until - view.from)} shown${workers}`;
  }

  show(from, length) {
    const { data } = this;
    length = Math.min(Math.max(length, NARROWEST_VIEW), data.until - data.from);
    from = Math.max(data.from, Math.min(from, data.until - length));
    this.view = { from, until: from + length };
    this.draw();
  }

  /** The middle of what is in view of the chosen span, or else the middle of the view. */
  centre() {
    const { row, at } = this.selected ?? {};
    const from = Math.max(this.view.from, row?.start(at) ?? 0);
    const until = Math.min(this.view.until, row?.ends[at] ?? Infinity);
    return from <= until ? (from + until) / 2 : (this.view.from + this.view.until) / 2;
  }

  /** The moment `fixed` stays where it is. */
  zoom(factor, fixed = this.centre()) {
    const length = this.view.until - this.view.from;
    factor = Math.max(factor, NARROWEST_VIEW / length);
    this.show(fixed - (fixed - this.view.from) * factor, length * factor);
  }

  pan(pixels) {
    this.show(this.view.from + pixels * this.pixel, this.view.until - this.view.from);
  }

  tell(lines) {
    const paragraph = (text) => Object.assign(document.createElement("p"), { textContent: text });
    this.details.replaceChildren(...lines.map(paragraph));
  }

  tellOf(span) {
    this.tell(span ? describe(this.data, span) : []);
  }

  select(span) {
    this.selected = span;
    this.tellOf(span);
    this.draw();
  }

  /** Chooses a span, and unfolds, scrolls and pans as far as it takes to see it. */
  reveal(span) {
    const { worker, row, at } = span;
    const { view, scroller } = this;
    if (!worker.shown.includes(row)) this.toggle([worker]);
    const top = worker.top + worker.shown.indexOf(row) * ROW;
    scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, top), top + ROW + WORKER_GAP - scroller.clientHeight);
    // In the window, the details may cover what is at the bottom.
    const y = this.body.getBoundingClientRect().top + top - scroller.scrollTop;
    scrollBy(0, Math.min(0, y) + Math.max(0, y + 2 * ROW + this.details.offsetHeight - innerHeight));
    const length = view.until - view.from;
    if (row.ends[at] <= view.from || row.start(at) >= view.until) this.show(row.start(at) - length / 4, length);
    this.select(span);
  }

  zoomTo(span) {
    const { row, at } = span;
    const length = Math.max(row.durations[at] * 1.5, NARROWEST_VIEW);
    this.show(row.start(at) - (length - row.durations[at]) / 2, length);
    this.reveal(span);
  }
}
