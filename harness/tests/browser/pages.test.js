// Opens real reports in headless Chromium. HEAPFIT is the program, and CHROMIUM the browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const here = import.meta.dirname;
const dir = mkdtempSync(join(tmpdir(), "heapfit-"));
const heapfit = (...args) => execFileSync(process.env.HEAPFIT, args, { cwd: dir, stdio: "pipe" });
heapfit("run", join(here, "awkward.toml"));
heapfit("report", "--results", join(here, "../../../results/baseline"));
heapfit("history", "results", "--reports", "reports/latest");
const reports = join(dir, "reports/latest");

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(async () => {
  await browser.close();
  rmSync(dir, { recursive: true });
});

/** Runs `look` on a page, which must log no error, open no dialog and fetch nothing. */
async function onPage(file, options, look) {
  const page = await browser.newPage(options);
  const url = pathToFileURL(join(reports, file)).href;
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("dialog", (dialog) => trouble.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  await look(page);
  await page.close();
  assert.deepEqual(trouble, []);
}

test("a column sorts by value, both ways", () =>
  onPage("dedup-ingest/report.html", {}, async (page) => {
    const table = page.locator("table").first();
    const button = table.getByRole("button", { name: "False positives at 500M" });
    const column = await button.evaluate((it) => it.parentElement.cellIndex + 1);
    const rates = async () => (await table.locator(`td:nth-child(${column})`).allInnerTexts()).map((text) => Number(text.slice(1)));
    const ascending = (await rates()).sort((a, b) => a - b);
    assert.notDeepEqual(await rates(), ascending);
    await button.click();
    assert.deepEqual(await rates(), ascending);
    await button.click();
    assert.deepEqual(await rates(), ascending.reverse());
  }));

test("a point shows its value on hover", () =>
  onPage("dedup-ingest/report.html", {}, async (page) => {
    await page.locator('[data-tip^="Strings"] .reach').nth(2).hover();
    assert.match(await page.locator("#tip").innerText(), /^Strings\nLive memory at 1M, measured: 99,655,680 B$/);
    await page.locator("h1").hover();
    assert.ok(await page.locator("#tip").isHidden());
  }));

test("users' text stays text", () =>
  onPage("awkward/report.html", {}, async (page) => {
    assert.equal(await page.locator("h1").innerText(), 'a | b "c" <script>alert(1)</script> `d` 布隆过滤器 second line');
    assert.equal(await page.locator("td").first().innerText(), "=1+1 </text><b>x</b> &amp;");
    assert.equal(await page.locator("img, b, a").count(), 0);
  }));

/** The texts of the page's plots that leave their plot or cover one another. */
function misplacedTexts() {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  return [...document.querySelectorAll("svg")].flatMap((svg) => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
    const outside = (box) => box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom;
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    return texts.filter(([, box], i) => outside(box) || texts.slice(0, i).some(([, other]) => overlap(box, other))).map(([text]) => text);
  });
}

for (const file of readdirSync(reports, { recursive: true }).sort()) {
  if (file.endsWith(".html")) {
    test(`${file} fits a phone`, () =>
      onPage(file, { viewport: { width: 360, height: 700 }, colorScheme: "dark" }, async (page) => {
        assert.deepEqual(await page.evaluate(misplacedTexts), []);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      }));
  } else if (file.startsWith("awkward") && file.endsWith(".svg")) {
    test(`${file} is well formed on its own`, () =>
      onPage(file, {}, async (page) => {
        assert.equal(await page.evaluate(() => document.querySelectorAll("parsererror").length), 0);
        assert.deepEqual(await page.evaluate(misplacedTexts), []);
      }));
  }
}
