// Checks of the text and the tables.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { click, column, press, text, texts } = require("./reader");

const HOSTILE = `</script><img src=x onerror="alert(1)"><!--&amp;`;
const functions = (page) => column(page, "functions", "function");

async function leaveAndGoBack(page) {
  const elsewhere = `${process.env.SCRATCH}/elsewhere.html`;
  fs.writeFileSync(elsewhere, "<!doctype html><meta charset=utf-8>");
  await page.goto(`file://${elsewhere}`);
  await page.goBack();
  await page.waitForFunction("typeof ready !== 'undefined' && ready.then(() => true)");
}

exports.HOSTILE = HOSTILE;

exports.sorting = async (page) => {
  assert.equal(await text(page, "h2"), "Findings");
  assert((await texts(page, "#findings code")).includes(HOSTILE));
  assert.deepEqual(await texts(page, "img"), []);

  assert.deepEqual(await functions(page), [HOSTILE, "small", "often"]);
  await click(page, "#functions th button", "count");
  assert.equal((await functions(page))[0], "often");
  await press(page, "Enter");
  assert.equal((await functions(page))[2], "often");
  await press(page, "Enter");
  assert.deepEqual(await functions(page), [HOSTILE, "small", "often"]);
};

exports.filtering = async (page) => {
  await click(page, "#functions th button", "function");
  await page.type("#functions input", " FUNCTION_7 ");
  const names = await functions(page);
  assert(names.length > 0 && names.every((name) => name.includes("function_7")));
  assert.match(await text(page, "#functions [role=status]"), new RegExp(`^${names.length} of the \\d+ listed`));

  await leaveAndGoBack(page);
  assert.equal(await page.$eval("#functions input", (box) => box.value), " FUNCTION_7 ");
  assert.deepEqual(await functions(page), names);

  await page.type("#functions input", "x");
  assert.deepEqual(await functions(page), []);
  assert.match(await text(page, "#functions [role=status]"), /^No row matches “.*FUNCTION_7/);
};

exports.topRows = async (page) => {
  assert.match(await text(page, "#functions .note"), /first 500 rows, and the top 100 .* 200 other rows are left out/);
  await click(page, "#functions th button", "total");
  assert.deepEqual((await functions(page)).slice(0, 5).sort(), [0, 1, 2, 3, 4].map((at) => `app::outer<${at}>`));
  await click(page, "#functions th button", "count");
  assert.deepEqual((await functions(page)).slice(0, 2), ["app::often<0>", "app::often<1>"]);
};

/** The order by count, which is chosen already, applies to the groups too. */
exports.groups = async (page) => {
  await page.select("select[name=group]", "template");
  const groups = ["lib::inner<$> ×700", "app::often<$> ×2", "app::outer<$> ×5"];
  assert.deepEqual(await column(page, "functions", "template"), groups);
  await leaveAndGoBack(page);
  assert.deepEqual(await column(page, "functions", "template"), groups);
  await page.select("select[name=group]", "nothing");
  assert.equal((await functions(page)).length, 507);
};

exports.kinds = async (page) => {
  await page.select("select[name=kind]", "headers");
  const headers = await column(page, "functions", "header");
  assert(headers.length > 0 && headers.every((name) => name.startsWith("[header] ")));
  assert.equal(await text(page, "#includers h2"), "Who includes them");
};

exports.parts = async (page) => {
  await click(page, "#hottest-code th button", "self");
  await press(page, "Enter");
  assert.deepEqual(await column(page, "hottest-code", "symbol"), ["fill", "  under it: (kernel)"]);
};

/** A check that a reader can open the meaning of a column. */
exports.explains = (word) => async (page) => {
  const terms = await page.$$("dt");
  const term = terms[(await texts(page, "dt")).findIndex((term) => term.endsWith(word))];
  await (await term.evaluateHandle((term) => term.closest("details").firstChild)).click();
  assert.match(await term.evaluate((term) => term.checkVisibility() && term.nextSibling.textContent), /\w+ \w+.*\.$/);
};

exports.comparison = async (page) => {
  assert.match(await text(page, "#runs"), /Old: .*old\.json.*New: .*new\.json/s);
  assert((await texts(page, "td")).includes(HOSTILE));
  await click(page, "#changes-3 th button", "percent");
  assert.deepEqual((await column(page, "changes-3", "name")).slice(0, 2), ["tiny", HOSTILE]);
};
