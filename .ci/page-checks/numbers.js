// Checks that the scripts write numbers as the tables do, whose text comes from Rust.

const assert = require("node:assert/strict");
const { column } = require("./reader");

const SECOND = 1e9;
/** Nanoseconds at which the unit or the number of digits changes, or that are halfway between two texts. */
const LIMITS = [1000, 1125, 1375, 9995, 10_250, 99_950, 100_500, 999_500, 9_995_000, 999_500_000, 99.95 * SECOND];
const CLOCK_LIMITS = [60, 100, 179.5, 180, 3599.5, 3600, 7200, 100 * 3600].map((seconds) => seconds * SECOND);

exports.EDGES = [1, ...[...LIMITS, ...CLOCK_LIMITS].flatMap((ns) => [ns - 1, ns, ns + 1])];

/** Compares each cell of a column with what `format` makes of the cell's number. */
async function assertAlike(page, section, heading, format) {
  const pairs = await page.evaluate(`{
    const [headings, ...rows] = document.querySelector("#${section} table").rows;
    const at = [...headings.cells].findIndex((cell) => cell.textContent === "${heading}");
    rows.map(({ cells }) => [${format}(Number(cells[at].dataset.value)), cells[at].textContent.replace(/^[≥≤≈]/, "")]);
  }`);
  assert(pairs.length > 0);
  for (const [ofScript, ofTable] of pairs) assert.equal(ofScript, ofTable);
}

exports.times = async (page) => {
  await assertAlike(page, "functions", "total", "formatDuration");
  const [lengths, starts] = await Promise.all(["length", "start"].map((name) => column(page, "slowest-single-spans", name)));
  assert.equal(lengths.length, 2 * exports.EDGES.length);
  assert(lengths.includes("2m59s") && lengths.includes("1.12 µs"));
  const details = await page.$$eval("tr[data-span]", (rows) =>
    rows.map((row) => {
      row.click();
      return document.querySelector("#timeline .details").lastChild.textContent.split(", on ")[0];
    }),
  );
  assert.deepEqual(details, lengths.map((length, at) => `${length}, from ${starts[at]}`));
};

exports.bytes = (page) => assertAlike(page, "rss-by-phase", "RSS peak", "formatBytes");
exports.levels = (page) => assertAlike(page, "gauges", "≈mean", "formatLevel");
