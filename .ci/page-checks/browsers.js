// Starts the browsers, in ways that keep them from making connections of their own.

const puppeteer = require("puppeteer-core");

const { CHROMIUM, FIREFOX } = process.env;

exports.chromium = () =>
  puppeteer.launch({
    executablePath: CHROMIUM,
    args: [
      ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
      ...["--disable-component-update", "--disable-sync"],
      // Back must load the page again, as it does once the cache has dropped it.
      "--disable-features=BackForwardCache",
      ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    ],
  });

exports.firefox = () =>
  puppeteer.launch({
    browser: "firefox",
    executablePath: FIREFOX,
    timeout: 120_000,
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "dom.push.connection.enabled": false,
      "browser.sessionhistory.max_total_viewers": 0,
      "general.smoothScroll": false,
    },
  });
