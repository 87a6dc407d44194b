// Ways to read and to use a page, which the checks share.

const text = (page, selector) => page.$eval(selector, (element) => element.textContent);
const texts = (page, selector) => page.$$eval(selector, (elements) => elements.map((element) => element.textContent));

/** The visible cells of a section's table, in the column with this heading. */
async function column(page, section, heading) {
  const at = (await texts(page, `#${section} th`)).indexOf(heading);
  return texts(page, `#${section} tbody tr:not([hidden]) td:nth-child(${at + 1})`);
}

/** Clicks the first element that `selector` finds with this text. */
async function click(page, selector, wanted) {
  const at = (await texts(page, selector)).indexOf(wanted);
  await (await page.$$(selector))[at].click();
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function holding(page, key, action) {
  await page.keyboard.down(key);
  await action();
  await page.keyboard.up(key);
}

module.exports = { text, texts, column, click, press, holding };
