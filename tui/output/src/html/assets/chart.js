// Draws the timeline: an axis and the curves on one canvas, and the workers on another below it.

const ROW = 19;
const WORKER_GAP = 7;
const AXIS_HEIGHT = 24;
const CURVE_HEIGHT = 54;
/** Steps of the axis, in seconds, where tens would not give round minutes. */
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600];
/** The colour of text on a span. Every colour of a span is light, in the dark scheme too. */
const LABEL_COLOUR = "#10141a";
const WAIT_COLOUR = "#d79a1e";

const formatCurve = (value, isBytes) => (isBytes ? formatBytes(value) : formatLevel(value));

/** The smallest round length of time that is at least `least`. */
function roundStep(least) {
  const clockStep = CLOCK_STEPS.find((seconds) => seconds * SECOND >= least);
  if (least > 10 * SECOND && clockStep) return clockStep * SECOND;
  const unit = clockStep ? 1 : 3600 * SECOND;
  const power = unit * 10 ** log10(least / unit);
  return power * [1, 2, 5, 10].find((lead) => lead * power >= least);
}

/** Draws on one canvas, whose width shows the time from `view.from` to `view.until`. */
class Painter {
  constructor(canvas, width, height, view) {
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "12px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
    this.ink = getComputedStyle(canvas).color;
    this.paper = getComputedStyle(document.body).backgroundColor;
    /** The width of the column of names. */
    this.gutter = width < 600 ? 100 : 170;
    this.pixel = (view.until - view.from) / (width - this.gutter);
    Object.assign(this, { width, height, view });
  }

  x(moment) {
    return Math.min(this.width, this.gutter + Math.max(0, (moment - this.view.from) / this.pixel));
  }

  fill(style, alpha, ...rectangle) {
    Object.assign(this.pen, { fillStyle: style, globalAlpha: alpha });
    this.pen.fillRect(...rectangle);
  }

  /** Writes text in `room` pixels, without its middle if it is too long. */
  write(text, x, y, room, style = this.ink) {
    const fitting = Math.floor((text.length * room) / this.pen.measureText(text).width);
    if (fitting < Math.min(5, text.length)) return;
    const half = (fitting - 1) >> 1;
    const shown = fitting >= text.length ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
    Object.assign(this.pen, { fillStyle: style, globalAlpha: 1 });
    this.pen.fillText(shown, x, y, room);
  }

  /** Draws a line at each round moment, and labels it if asked to. */
  ticks(isLabelled) {
    const step = roundStep(this.pixel * (this.width < 600 ? 75 : 110));
    for (let at = Math.ceil(this.view.from / step) * step; at < this.view.until; at += step) {
      this.fill(this.ink, 0.12, this.x(at), 0, 1, this.height);
      const label = formatMoment(at, step);
      const fits = this.x(at) + this.pen.measureText(label).width + 4 < this.width;
      if (isLabelled && fits) this.write(label, this.x(at) + 4, AXIS_HEIGHT / 2, 200);
    }
  }

  curve({ name, is_bytes, points }, top) {
    const shown = points.filter(([from, until]) => until > this.view.from && from < this.view.until);
    const high = shown.reduce((most, point) => Math.max(most, point[2]), 0);
    const low = shown.reduce((least, point) => Math.min(least, point[2]), 0);
    const y = (value) => top + 4 + ((high - value) / (high - low || 1)) * (CURVE_HEIGHT - 8);
    for (const [from, until, value] of shown) {
      const left = Math.floor(this.x(from));
      const width = Math.max(1, Math.floor(this.x(until)) - left);
      this.fill(is_bytes ? "#4fb6c4" : "#a48be8", 1, left, y(value), width, y(0) - y(value) || 1);
    }
    this.write(name, 8, top + 14, this.gutter - 16);
    if (shown.length) this.pen.fillText(`up to ${formatCurve(high, is_bytes)}`, 8, top + 31, this.gutter - 12);
  }

  /** Calls `draw` for each span of a row that is in view, but for no more than one in a pixel. */
  eachVisible(row, draw) {
    let at = row.firstAfter(this.view.from);
    while (at < row.length && row.start(at) < this.view.until) {
      const left = Math.floor(this.x(row.start(at)));
      const width = Math.max(1, Math.floor(this.x(row.ends[at])) - left);
      draw(at, left, width);
      at = Math.max(at + 1, row.firstAfter(this.view.from + (left + width - this.gutter) * this.pixel));
    }
  }

  worker(data, worker, top, selected) {
    this.fill(this.ink, 0.12, 0, top, this.width, 1);
    top += WORKER_GAP / 2;
    this.workerName(worker, top + ROW / 2);
    // Stripes go behind all rows, and show wherever no span that was kept covers them.
    this.eachVisible(worker.thinned, (at, left, width) => {
      const colour = colourOf(data.paths[worker.thinned.paths[at]].colour);
      for (let y = 1; y < worker.height - WORKER_GAP - 1; y += 3) this.fill(colour, 0.6, left, top + y, width, 1);
    });
    worker.shown.forEach((row, depth) => {
      this.eachVisible(row, (at, left, width) => this.span(data, { worker, row, at }, left, top + depth * ROW, width));
    });
    for (const [from, until] of worker.critical) {
      this.fill("#e5484d", 1, this.x(from), top - 3, this.x(until) - this.x(from), 3);
    }
    if (selected?.worker === worker) this.outline(selected, top);
  }

  /** The name, and a mark with the number of rows that are folded away. */
  workerName({ name, foldedRows, isUnfolded }, y) {
    const mark = isUnfolded ? "▾" : foldedRows ? `▸${foldedRows}` : "";
    const markWidth = mark ? this.pen.measureText(mark).width + 4 : 0;
    this.write(name, 8, y, this.gutter - 12 - markWidth);
    if (mark) this.write(mark, this.gutter - markWidth, y, markWidth);
  }

  span(data, span, left, y, width) {
    const { worker, row, at } = span;
    const path = row === worker.waits ? null : data.paths[row.paths[at]];
    const [colour, isWait] = path ? [colourOf(path.colour), path.is_wait] : [WAIT_COLOUR, true];
    const inner = width > 3 ? width - 1 : width;
    // A wait is pale, and its line is as strong as the share of it that was spent waiting.
    if (isWait) this.fill(this.paper, 1, left, y, inner, ROW - 1);
    this.fill(colour, isWait ? 0.2 : 1, left, y, inner, ROW - 1);
    if (isWait) this.fill(colour, path ? 1 : row.waited[at] / row.durations[at], left, y + ROW - 3, inner, 2);
    if (width < 24) return;
    let label = labelOf(data, span);
    // A narrow wait has room only for its lock.
    if (!path && this.pen.measureText(label).width > width - 8) label = row.names[row.subjects[at]];
    this.write(label, left + 4, y + ROW / 2, width - 8, isWait ? this.ink : LABEL_COLOUR);
  }

  outline({ worker, row, at }, top) {
    const depth = worker.shown.indexOf(row);
    if (depth < 0 || row.ends[at] < this.view.from || row.start(at) > this.view.until) return;
    const left = this.x(row.start(at));
    const box = [left, top + depth * ROW, Math.max(1, this.x(row.ends[at]) - left), ROW - 1];
    // One of the two lines stands out on any colour.
    for (const [strokeStyle, lineWidth] of [[this.paper, 4], [this.ink, 2]]) {
      Object.assign(this.pen, { strokeStyle, lineWidth, globalAlpha: 1 });
      this.pen.strokeRect(...box);
    }
  }
}
