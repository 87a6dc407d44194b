// The words on a span of the timeline, and on what it waited for.

/** So many of the things that a span waited for are named. */
const MOST_SUBJECTS = 3;

/** The text that is drawn on a span. */
function labelOf(data, { worker, row, at }) {
  if (row === worker.waits) return `waiting for ${row.names[row.subjects[at]]}`;
  const phase = row.paths[at] ? [data.paths[row.paths[at]].name] : [];
  return [...phase, ...(row.functions[at] ? [data.functions[row.functions[at] - 1]] : [])].join(" ");
}

/** A span's function and phases. What it lacks of them comes from the spans around it. */
function placeOf(data, { worker, row, at }) {
  const isWait = row === worker.waits;
  let [path, name] = isWait ? [] : [row.paths[at], row.functions[at]];
  for (const outer of worker.rows.slice(0, isWait ? Infinity : worker.rows.indexOf(row)).reverse()) {
    const around = outer.near(row.start(at), 0);
    if (around < 0 || outer.ends[around] < row.ends[at]) continue;
    path ||= outer.paths[around];
    name ||= outer.functions[around];
  }
  const names = [];
  for (; path; path = data.paths[path].parent) names.unshift(data.paths[path].name);
  return [...(name ? [data.functions[name - 1]] : []), ...names];
}

/** The part of a span that its worker spent waiting, as the end of a sentence. */
function waitingIn({ worker, row, at }) {
  const { waits } = worker;
  const [start, end] = [row.start(at), row.ends[at]];
  if (row === waits) return row.waited[at] < end - start ? `; ${formatDuration(row.waited[at])} of it in waits` : "";
  const bySubject = waits.names.map((name) => ({ name, time: 0 }));
  for (const wait of waits.within(start, end)) {
    const overlap = Math.min(end, waits.ends[wait]) - Math.max(start, waits.start(wait));
    bySubject[waits.subjects[wait]].time += (waits.waited[wait] * overlap) / (waits.durations[wait] || 1);
  }
  const longest = bySubject.filter(({ time }) => time >= 1).sort((a, b) => b.time - a.time).slice(0, MOST_SUBJECTS);
  const parts = longest.map(({ name, time }) => `≈${formatDuration(time)} for ${name}`);
  return parts.length ? `; it waited ${parts.join(", ")}` : "";
}

/** Two lines on a span. Its start has the digits that it has in the table of slowest spans. */
function describe(data, span) {
  const { worker, row, at } = span;
  const [start, duration] = [row.start(at), row.durations[at]];
  const names = [...placeOf(data, span), ...(row === worker.waits ? [labelOf(data, span)] : [])];
  const isOpen = row === worker.waits ? row.is_open : worker.open_from.includes(start);
  const length = formatDuration(duration) + (isOpen && start + duration === worker.until ? " so far" : "");
  const moment = formatMoment(start, Math.min(data.until / 1000, duration));
  return [names.join(" › "), `${length}, from ${moment}, on ${worker.name}${waitingIn(span)}`];
}
