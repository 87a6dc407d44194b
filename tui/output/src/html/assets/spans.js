// The timeline's data: unpacking it, and finding spans in it. All times are in nanoseconds.
//
// A span is given as `{ worker, row, at }`: one of a worker's rows, and an index in that row.

/** The page's data is JSON, compressed with gzip and written in base64. */
async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** One row of a worker's flame chart. Its spans are in order, and do not overlap. */
class Row {
  constructor({ gaps, ...columns }) {
    Object.assign(this, columns);
    this.length = gaps.length;
    this.ends = new Float64Array(gaps.length);
    for (let at = 0, end = 0; at < gaps.length; at++) this.ends[at] = end += gaps[at] + this.durations[at];
  }

  start(at) {
    return this.ends[at] - this.durations[at];
  }

  /** The index of the first span that ends after `moment`. */
  firstAfter(moment) {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.ends[middle] > moment) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** How far a span is from `moment`. */
  distance(at, moment) {
    return Math.max(0, this.start(at) - moment, moment - this.ends[at]);
  }

  /** The index of the span that is nearest to `moment`. The row must not be empty. */
  nearest(moment) {
    const next = Math.min(this.firstAfter(moment), this.length - 1);
    return next > 0 && this.distance(next - 1, moment) < this.distance(next, moment) ? next - 1 : next;
  }

  /** The index of a span that comes within `slack` of `moment`, or -1. */
  near(moment, slack) {
    return this.length && this.distance(this.nearest(moment), moment) <= slack ? this.nearest(moment) : -1;
  }

  /** The indexes of the spans that overlap a range of time. */
  *within(from, until) {
    for (let at = this.firstAfter(from); at < this.length && this.start(at) < until; at++) yield at;
  }
}

/** A worker's rows of spans, outermost first, and its row of waits. */
class Lane {
  constructor({ rows, thinned, waits, ...facts }) {
    Object.assign(this, facts);
    this.rows = rows.map((row) => new Row(row));
    this.thinned = new Row(thinned);
    this.waits = new Row(waits);
    this.isUnfolded = false;
  }

  /** The rows to draw, if a folded worker has room for `depth` rows of spans. */
  shownRows(depth) {
    const rows = this.isUnfolded ? this.rows : this.rows.slice(0, depth);
    return this.waits.length ? [...rows, this.waits] : rows;
  }
}
