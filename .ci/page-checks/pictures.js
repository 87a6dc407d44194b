// Checks of the timeline and the flame graph.

const assert = require("node:assert/strict");
const { faintText } = require("./legibility");
const { click, holding, press, text, texts } = require("./reader");
const { HOSTILE } = require("./tables");

const view = (page) => page.evaluate("ready.then((timeline) => timeline.view)");
const details = async (page) => (await texts(page, "#timeline .details p")).join("\n");
const focused = (page) => text(page, ":focus");
const hasOutline = (page) => page.$eval(":focus", (element) => getComputedStyle(element).outlineStyle === "solid");

/** Scrolls to a canvas and gives its box. */
function canvas(page, selector = "#chart .scroller canvas") {
  return page.$eval(selector, (canvas) => {
    canvas.scrollIntoView({ block: "center" });
    return canvas.getBoundingClientRect().toJSON();
  });
}

exports.mouse = async (page) => {
  await click(page, "#slowest-single-spans td", "small");
  assert.match(await details(page), /^small › Emit\n100 ms, from 800\.0 ms/);
  assert.deepEqual(await view(page), { from: 750e6, until: 900e6 });
  await click(page, "#timeline button", "Whole run");
  const { x, y, width } = await canvas(page);
  await page.mouse.move(x + width / 2, y + 12);
  assert((await details(page)).startsWith(`${HOSTILE} › Parse\n800 ms`));
  await holding(page, "Control", () => page.mouse.wheel({ deltaY: -300 }));
  await page.waitForFunction("!document.getElementById('shown').textContent.startsWith('900')");
  const zoomed = await view(page);
  await page.mouse.down();
  await page.mouse.move(x + width / 4, y + 12);
  await page.mouse.up();
  const panned = await view(page);
  assert(zoomed.until - zoomed.from < 450e6 && panned.from > zoomed.from);

  // The wheel alone scrolls the page.
  const scrolled = await page.evaluate("scrollY");
  await page.mouse.wheel({ deltaY: -100 });
  await page.waitForFunction(`scrollY < ${scrolled}`);
  assert.deepEqual(await view(page), panned);
  await page.mouse.move(0, 0);

  await click(page, "#flame-graph button", "By function");
  await click(page, "#flames div", "small");
  assert.deepEqual(await texts(page, "#flames div"), ["all", "small", "Emit"]);
  assert.deepEqual(await page.evaluate(faintText), []);
  await click(page, "#flames div", "all");
};

/** A browser says that a resting pointer has entered whatever is drawn or scrolled under it. */
exports.restingPointer = async (page) => {
  await page.hover("#flames div:last-child");
  assert.match(await text(page, "#flame-graph .details"), /^Lex: 30\.0 ms/);
  await page.hover("#flames div");
  await page.focus("#flames div");
  await press(page, "ArrowDown", "ArrowRight", "Enter");
  await page.waitForSelector("#flames div:hover");
  assert.match(await text(page, "#flame-graph .details"), /^small: 100 ms/);
  await press(page, "Escape");
};

exports.keys = async (page) => {
  await page.focus("#flame-graph button:last-of-type");
  await press(page, "Tab", "ArrowDown", "ArrowRight");
  assert.match(await text(page, "#flame-graph .details"), /^small: 100 ms/);
  assert(await hasOutline(page));
  await press(page, "Enter", "ArrowDown");
  assert.deepEqual([await focused(page), await texts(page, "#flames div")], ["Emit", ["all", "small", "Emit"]]);
  await press(page, "Escape");
  assert((await texts(page, "#flames div")).includes("often"));

  // The graph is one stop, and the timeline comes after its three buttons.
  await press(page, "Tab", "Tab", "Tab", "Tab", "Escape");
  await page.focus("#chart");
  assert(await hasOutline(page));
  await press(page, "0", "ArrowRight", "ArrowRight");
  assert.match(await details(page), /^small/);
  await press(page, "PageDown", "ArrowLeft", "Enter");
  assert.match(await details(page), /^often.*\n10\.0 ms, from 20\.0 ms/);
  assert.deepEqual(await view(page), { from: 17.5e6, until: 32.5e6 });
  await holding(page, "Shift", () => press(page, "ArrowRight"));
  assert((await view(page)).from > 17.5e6);

  await page.focus("#slowest-single-spans th:last-child button");
  await press(page, "Tab", "ArrowDown");
  assert(await hasOutline(page));
  await press(page, "Enter");
  assert.match(await details(page), /^small › Emit\n100 ms/);
  await press(page, "Escape");
  assert.match(await focused(page), /small/);
  for (const section of ["flame-graph", "timeline", "slowest-single-spans"]) {
    assert.match(await text(page, `#${section} .note:not(noscript *)`), /Enter/);
  }
};

exports.allWorkers = async (page) => {
  assert.match(await text(page, "#shown"), /all 13 workers/);
  assert(await page.$eval("#chart .scroller", (box) => box.scrollHeight <= box.clientHeight));
  const { x, y } = await canvas(page);
  await page.mouse.click(x + 20, y + 12);
  assert.match(await text(page, "#shown"), /workers 1–\d of 13/);
  await page.mouse.click(x + 20, y + 12);
  assert.match(await text(page, "#shown"), /all 13 workers/);
  await page.mouse.move(0, 0);

  // The keys unfold a worker as they go deeper.
  await press(page, ...Array(6).fill("ArrowDown"));
  assert.match(await details(page), /Depth4 › Depth5\n/);
};

exports.someWorkers = async (page) => {
  assert.match(await text(page, "#shown"), /workers 1–\d+ of 40: scroll for the rest/);
  await page.focus("#chart");
  await press(page, ...Array(40).fill("PageDown"));
  assert.match(await text(page, "#shown"), /workers \d+–40 of 40/);
};

exports.waits = async (page) => {
  const said = await page.evaluate(`ready.then(({ data, workers }) => workers.flatMap((worker) =>
    [...worker.waits.ends.keys()].map((at) => describe(data, { worker, row: worker.waits, at })[0])))`);
  assert(said.includes("index › Index › waiting for Index"), String(said));
  assert(said.includes("read › Read › waiting for Room in the queue"), String(said));
  await click(page, "#slowest-single-spans td", "read");
  assert.match(await details(page), /; it waited ≈[\d.]+ ms for Room in the queue$/);
};

exports.curves = async (page) => {
  const { x, y } = await canvas(page, "#chart > canvas");
  await page.mouse.move(x + 900, y + 50);
  assert.match(await details(page), /^RSS [\d.]+ MiB/);
};

exports.zoomSpeed = async (page) => {
  const milliseconds = await page.evaluate(`ready.then((timeline) => {
    const start = performance.now();
    for (let step = 0; step < 20; step++) timeline.zoom(0.5);
    return (performance.now() - start) / 20;
  })`);
  console.log(`  ${milliseconds.toFixed(1)} ms for a step of zoom`);
};
