// Fits tables and long names to the window. A table that is too wide is set tighter, or else stacked:
// each row becomes a block that starts with its name, and each figure has its column's heading before it.

/** A figure with its unit, or a flag. A line must not end within one. */
const UNBROKEN = /([\d.,]+ (?:[nµm]?s|[KMGT]iB|B)\b|(?<!\S)--[a-z][a-z-]{1,22}\b)/;
/** A name that may be too long for a line of a phone. */
const LONG_NAME = /(\S{25,})/;
const PUNCTUATION = /(?<=::|[/\\,])|(?<=\w<)|(?<=[a-z][._])(?=[a-z]{4})/i;

/** Replaces each part of an element's own text that `pattern` captures with the nodes that `make` gives. */
function replaceIn(element, pattern, make) {
  for (const node of [...element.childNodes].filter((node) => node instanceof Text && pattern.test(node.data))) {
    node.replaceWith(...node.data.split(pattern).flatMap((piece, at) => (at % 2 ? make(piece) : piece)));
  }
}

/** Says where lines may end: at the punctuation of a long name, so that it need not be within a word. */
function markBreaks(element) {
  const withBreak = (piece) => [piece, document.createElement("wbr")];
  replaceIn(element, LONG_NAME, (name) => name.split(PUNCTUATION).flatMap(withBreak));
  const span = (textContent) => Object.assign(document.createElement("span"), { className: "unbroken", textContent });
  replaceIn(element, UNBROKEN, span);
}

/** Gives each cell what the style needs to show it without the heading above it. */
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells];
  for (const row of table.tBodies[0].rows) {
    headings.forEach((heading, at) => {
      if ("subject" in heading.dataset) row.cells[at].classList.add("subject");
      else if (heading.textContent) row.cells[at].dataset.label = heading.textContent;
    });
  }
}

function fitTables() {
  const isTooWide = (table) => table.offsetWidth > table.parentElement.clientWidth;
  // In each step all tables are measured before any is changed, so that the page is laid out once.
  const tables = [...document.querySelectorAll("table")];
  for (const table of tables) table.className = "";
  for (const table of tables.filter(isTooWide)) table.className = "tight";
  for (const table of tables.filter(isTooWide)) {
    labelCells(table);
    table.className = "stacked";
  }
}

// A phone changes only the height while it scrolls, which must not cost a new layout.
let fittedWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== fittedWidth) fitTables();
  fittedWidth = innerWidth;
});
