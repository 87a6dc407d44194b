// Writes each page with phasetop, and checks it in each browser. .ci/page sets the variables that this reads.

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const browsers = require("./browsers");
const { checkLegibility } = require("./legibility");
const pages = require("./pages");

const { BUILT, SCRATCH, BROWSERS, PAGES } = process.env;

function write(name) {
  const [file, args] = [`${SCRATCH}/${name}.html`, pages[name][0]()];
  const { status, stdout, stderr } = spawnSync(`${BUILT}/phasetop`, args, { maxBuffer: 1 << 26 });
  assert.equal(status, args.includes("--budget") ? 1 : 0, String(stderr));
  assert(stdout.length < 10e6);
  fs.writeFileSync(file, stdout);
  return { name, url: `file://${file}`, megabytes: stdout.length / 1e6 };
}

/** Gives a list that collects the page's requests, dialogs and errors. */
function watch(page) {
  const faults = [];
  // Firefox loads a font of its own from a data URL.
  const isLocal = (url) => url.startsWith(`file://${SCRATCH}/`) || url.startsWith("data:");
  page.on("request", (request) => isLocal(request.url()) || faults.push(request.url()));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => faults.push(message.text()));
  return faults;
}

async function visit(page, browserName, { name, url, megabytes }) {
  await page.goto(url);
  const milliseconds = await page.evaluate("Promise.resolve(typeof ready === 'undefined' || ready).then(() => performance.now())");
  console.log(`${browserName}, ${name}: ${megabytes.toFixed(2)} MB, usable after ${Math.round(milliseconds)} ms`);
  await checkLegibility(page, `${browserName}-${name}`);
  for (const check of pages[name].slice(1)) await check(page);
}

(async () => {
  const written = (PAGES?.split(" ") ?? Object.keys(pages)).map(write);
  for (const browserName of BROWSERS?.split(" ") ?? Object.keys(browsers)) {
    const browser = await browsers[browserName]();
    try {
      const page = await browser.newPage();
      const faults = watch(page);
      for (const file of written) {
        await visit(page, browserName, file).catch((error) => faults.push(error.stack));
        for (const fault of faults.splice(0)) {
          console.error(`FAILED: ${browserName}, ${file.name}: ${fault}`);
          process.exitCode = 1;
        }
      }
    } finally {
      await browser.close();
    }
  }
})();
