// What every page must do: have enough contrast in both colour schemes, and fit a phone and a desktop.

const assert = require("node:assert/strict");

const { SCREENSHOTS } = process.env;

/** Runs in the page. Lists the text, in elements and on canvases, whose contrast is under 4.5:1. */
async function faintText() {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminances = new Map();
  /** Of colours painted over each other, as WCAG defines it. */
  function luminance(colours) {
    if (!luminances.has(String(colours))) {
      for (const colour of colours) Object.assign(pen, { fillStyle: colour }).fillRect(0, 0, 1, 1);
      const linear = (byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
      const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map(linear);
      luminances.set(String(colours), 0.2126 * red + 0.7152 * green + 0.0722 * blue);
    }
    return luminances.get(String(colours));
  }
  const faults = [];
  function check(text, colour, behind) {
    const [one, other] = [luminance([...behind, colour]) + 0.05, luminance(behind) + 0.05];
    if (Math.max(one / other, other / one) < 4.5) faults.push(`${text}: ${colour} on ${behind}`);
  }
  const layers = (element) => (element ? [...layers(element.parentElement), getComputedStyle(element).backgroundColor] : []);

  for (const element of document.querySelectorAll("body :not(script, tr:nth-child(n + 30) *)")) {
    const style = getComputedStyle(element);
    if (style.opacity !== "1") faults.push(`${element.textContent} is translucent`);
    if (element.placeholder) check("the placeholder", getComputedStyle(element, "::placeholder").color, layers(element));
    if (![...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) continue;
    const circle = element.matches("a > text") ? [getComputedStyle(element.previousSibling).fill] : [];
    check(element.textContent, element.matches("text") ? style.fill : style.color, [...layers(element), ...circle]);
  }

  // The timeline is drawn without its text, so that what is behind each text can be read.
  const timeline = typeof ready !== "undefined" && (await ready);
  if (!timeline) return faults;
  const [texts, { prototype }] = [[], CanvasRenderingContext2D];
  const { fillText } = prototype;
  prototype.fillText = function (text, x, y) {
    texts.push([this, text, this.fillStyle, x, y]);
  };
  timeline.draw();
  for (const [context, text, colour, x, y] of texts) {
    pen.clearRect(0, 0, 1, 1);
    pen.drawImage(context.canvas, Math.floor(x), Math.floor(y), 1, 1, 0, 0, 1, 1);
    const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
    check(text, colour, [...layers(context.canvas), `rgb(${red} ${green} ${blue} / ${alpha / 255})`]);
  }
  prototype.fillText = fillText;
  timeline.draw();
  return texts.length ? faults : ["the timeline has no text"];
}

/** Runs in the page. Lists what is out of sight to the side, broken within a word, or without its heading. */
function misfits() {
  const faults = [];
  for (const element of [document.documentElement, ...document.querySelectorAll(".scroller:has(table)")]) {
    if (element.scrollWidth > element.clientWidth) faults.push(`${element.closest("section")?.id ?? "the page"} is too wide`);
  }
  for (const cell of document.querySelectorAll(".stacked tr:nth-child(-n + 30) td.number:not(:empty)")) {
    const heading = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
    if (cell.dataset.label !== heading || getComputedStyle(cell, "::before").content === "none") faults.push(`no ${heading}`);
  }
  const range = new Range();
  for (const element of document.querySelectorAll("h1, h2, p, li, code, th button, tr:nth-child(-n + 30) td")) {
    for (const node of [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE)) {
      const words = element.matches(".number") ? /.+/g : /[\d.]+ [µm]?s\b|(?<!\S)\w{2,24}(?=\W{0,2}(\s|$))/g;
      for (const { 0: word, index } of node.data.matchAll(words)) {
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        const tops = [...range.getClientRects()].filter((box) => box.width).map((box) => box.top);
        if (Math.max(...tops) - Math.min(...tops) > 8) faults.push(`${word} is broken`);
      }
    }
  }
  return faults;
}

exports.checkLegibility = async (page, name) => {
  for (const [width, scheme] of [[390, "dark"], [1280, "light"]]) {
    await page.setViewport({ width, height: 900 });
    await page.waitForFunction(`fittedWidth === ${width}`);
    await page.evaluate(`document.documentElement.style.colorScheme = "${scheme}"`);
    assert.deepEqual(await page.evaluate(faintText), []);
    assert.deepEqual(await page.evaluate(misfits), []);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${name}-${width}.png`, fullPage: true });
  }
};

exports.faintText = faintText;
