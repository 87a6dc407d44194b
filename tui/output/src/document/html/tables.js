// Sorts a table by a click on a heading (a third click restores its order), and filters its rows by
// the box above it.

class SortedTable {
  constructor(table) {
    const section = table.closest("section");
    [this.sortKey, this.filterKey] = [`sort ${section.id}`, `filter ${section.id}`];
    this.headings = [...table.tHead.rows[0].cells];
    this.body = table.tBodies[0];
    this.rows = [...this.body.rows];
    this.box = section.querySelector("input[type=search]");
    this.status = section.querySelector("[role=status]");

    for (const heading of this.headings.filter((heading) => !heading.firstChild.disabled)) {
      heading.addEventListener("click", () => this.nextOrder(heading));
    }
    if (choices[this.sortKey]) this.sort(choices[this.sortKey]);
    if (!this.box) return;
    this.box.value = choices[this.filterKey] ?? "";
    this.box.addEventListener("input", () => {
      this.filter();
      choose(this.filterKey, this.box.value);
    });
    if (this.box.value) this.filter();
  }

  /** Numbers start with the largest, and names with the first in the alphabet. */
  nextOrder(heading) {
    const orders = ["ascending", "descending"];
    if (heading.classList.contains("number")) orders.reverse();
    const order = orders[orders.indexOf(heading.getAttribute("aria-sort")) + 1];
    const choice = order ? { column: heading.textContent, order } : {};
    this.sort(choice);
    choose(this.sortKey, choice);
  }

  sort({ column, order }) {
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    const heading = this.headings.find((heading) => heading.textContent === column);
    heading?.setAttribute("aria-sort", order);
    const rows = heading ? this.sorted(heading.cellIndex, order === "ascending" ? 1 : -1) : this.rows;
    this.body.replaceChildren();
    for (const row of rows) this.body.append(row);
    this.body.closest(".scroller").scrollTop = 0;
    this.moveTabStop();
  }

  /** Unknown values go last in either direction. */
  sorted(column, sign) {
    const isOfNumbers = this.headings[column].classList.contains("number");
    const names = new Intl.Collator(undefined, { numeric: true });
    const compare = isOfNumbers ? (a, b) => a - b : names.compare;
    const key = ({ cells }) => (isOfNumbers ? cells[column].dataset.value : cells[column].textContent.trim());
    // A row that is a part of the one above it stays below that.
    const groups = [];
    for (const row of this.rows) {
      if (row.classList.contains("part")) groups.at(-1).push(row);
      else groups.push([row]);
    }
    const known = groups.filter(([row]) => key(row)).sort(([a], [b]) => sign * compare(key(a), key(b)));
    return known.concat(groups.filter(([row]) => !key(row))).flat();
  }

  filter() {
    const wanted = this.box.value.trim();
    const matches = (cell) =>
      !cell.classList.contains("number") && cell.textContent.toLowerCase().includes(wanted.toLowerCase());
    for (const row of this.rows) row.hidden = wanted !== "" && ![...row.cells].some(matches);
    const found = this.rows.filter((row) => !row.hidden).length;
    const listed = `the ${this.rows.length.toLocaleString("en")} listed`;
    if (!wanted) this.status.textContent = "";
    else if (found === 0) this.status.textContent = `No row matches “${wanted}”, among ${listed}.`;
    else this.status.textContent = `${found.toLocaleString("en")} of ${listed} rows`;
    this.moveTabStop();
  }

  /** Where rows can be chosen, the Tab key stops at the first that is shown. */
  moveTabStop() {
    this.body.querySelector("tr[tabindex='0']")?.setAttribute("tabindex", -1);
    this.body.querySelector("tr[data-span]:not([hidden])")?.setAttribute("tabindex", 0);
  }
}

/** Sets up the tables in `root`, with the order and the filter that the reader last chose. */
function startTables(root) {
  // Only `--top` gives a table more rows, and then a quick start matters more than neat lines.
  const texts = root.querySelectorAll("h1, h2, p, li, code, tr:nth-child(-n + 1500) > td.long");
  for (const element of texts) markBreaks(element);
  for (const table of root.querySelectorAll("table")) new SortedTable(table).moveTabStop();
  fitTables();
}

startTables(document);
