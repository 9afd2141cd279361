/** The dashboard on scripts/demo: a real server, fed by real agents. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { demoViews, expect, expectAccessible, frame, open, panel, settled, test } from "./support/fixtures";
import { ROOT } from "./support/processes";

const SHOP = readFileSync(join(ROOT, "examples/checkout/shop.c"), "utf8").split("\n");
const lineOf = (code: string) => `shop.c:${SHOP.findIndex((line) => line.includes(code)) + 1}`;

test("from the fleet to the regression's line in two clicks", async ({ page, demo }) => {
  await open(page, demo);
  await page.getByRole("link", { name: "Regression 1.1 against 1.0" }).click();
  const row = panel(page, "Changes").getByRole("row", { name: /^Regression render_receipt/ });
  await expect(row).toContainText("blocks grew");
  await row.getByRole("link", { name: "render_receipt" }).click();
  await expect(panel(page, "Source lines")).toContainText(lineOf("char *receipt = xcalloc"));
});

test("from the fleet to the leak's line in two clicks", async ({ page, demo }) => {
  await open(page, demo);
  await page.getByRole("link", { name: "Leak remember_payment" }).click();
  await expect(page.locator(".finding")).toContainText("3 of 6 instances, in release 1.1");
  await page.getByRole("heading").getByRole("link", { name: "remember_payment" }).click();
  await expect(panel(page, "Source lines")).toContainText(lineOf("*slot = xcalloc"));
});

for (const theme of ["light", "dark"] as const)
  test(`every view is filled, accessible and fits 1024 pixels in the ${theme} theme`, async ({ page, demo }) => {
    await page.emulateMedia({ colorScheme: theme });
    for (const [view, fragment] of Object.entries(await demoViews(demo)))
      await test.step(view, async () => {
        await open(page, demo, fragment);
        await expect(page.locator("main .card").first()).toBeVisible();
        await expect(page.locator(".empty, .failure")).toHaveText([]);
        await expect(page.locator("main")).not.toContainText(/NaN|undefined|Infinity/);
        expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(1024);
        await expectAccessible(page);
      });
  });

test("the flame graph zooms, searches and inverts, and Back undoes each", async ({ page, demo }) => {
  await open(page, demo, "service?service=checkout&metric=alloc_bytes");
  const graph = panel(page, "Flame graph");
  await frame(page, "render_receipt").click();
  await expect(graph).toContainText("Zoomed to render_receipt");
  await expect(frame(page, "load_cart")).toBeHidden();
  await page.reload();
  await expect(graph).toContainText("Zoomed to render_receipt");
  await page.goBack();
  await expect(frame(page, "load_cart")).toBeVisible();

  await graph.getByRole("button", { name: "Inverted" }).click();
  await expect(page.locator(".flame g").nth(1)).toHaveAttribute("name", "load_cart");
  await graph.getByRole("searchbox").fill("RECEIPT");
  await expect(graph).toContainText("Matches hold");
  await expect(panel(page, "Functions").locator("tbody tr")).toHaveText([/^render_receipt/]);
  await page.goBack();
  await expect(graph.getByRole("button", { name: "Top down" })).toHaveAttribute("aria-pressed", "true");
  await expect(graph.getByRole("searchbox")).toHaveValue("");
});

test("Back, Forward and a reload return to where the page was", async ({ page, demo }) => {
  const top = () => page.evaluate(() => scrollY);
  await page.setViewportSize({ width: 1024, height: 400 });
  await open(page, demo, "service?service=checkout&metric=alloc_bytes&paused=on");
  const link = panel(page, "Functions").getByRole("link", { name: "load_cart" });
  await link.scrollIntoViewIfNeeded();
  const left = await top();
  expect(left).toBeGreaterThan(400);
  await link.click();
  await expect(page.getByRole("heading", { name: "load_cart" })).toBeVisible();
  await settled(page);
  await expect.poll(top).toBe(0);
  await page.evaluate(() => scrollTo(0, 120));
  await page.goBack();
  await expect.poll(top).toBe(left);
  await page.goForward();
  await expect(page.getByRole("heading", { name: "load_cart" })).toBeVisible();
  await expect.poll(top).toBe(120);
  await page.reload();
  await expect.poll(top).toBe(120);
});

test("the fleet sorts, and in the past it is as it ran then", async ({ page, demo }) => {
  const to = Math.floor(Date.now() / 1000) - 2;
  await open(page, demo, `?to=${to}&sort=running`);
  await expect(page.locator("tbody tr")).toHaveText([/^checkout~[\d.]+ [KM]iB/, /^pricing/]);
  await expect(page.locator(".tiles")).toContainText("7in 2 of 2 services");
});

test("the table sorts by any column", async ({ page, demo }) => {
  await open(page, demo, "service?service=checkout&metric=alloc_bytes");
  const first = panel(page, "Functions").locator("tbody tr").first();
  await expect(first).toContainText(/^load_cart.*~[\d.]+ [MG]iB ±[\d.]+%/);
  await page.getByRole("link", { name: "Total objects" }).click();
  await expect(page.getByRole("columnheader", { name: "Total objects" })).toHaveAttribute("aria-sort", "descending");
  await expect(first).not.toContainText("load_cart");
});

test("the keyboard alone filters by a label and walks the flame graph", async ({ page, demo }) => {
  await open(page, demo, "service?service=checkout&paused=on");
  await page.getByRole("combobox").pressSequentially("shop-5");
  await expect(page.getByRole("option")).toHaveText(["host=shop-5"]);
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(panel(page, "Hosts").getByRole("link")).toHaveText(["shop-5"]);
  await settled(page);

  await page.getByRole("application").focus();
  for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
  await expect(page.locator(".tip")).toContainText("95% interval");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Zoomed to")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(page.getByText("Zoomed to")).toBeHidden();
  await page.getByRole("link", { name: "Remove the filter host=shop-5" }).press("Enter");
  await expect(panel(page, "Hosts").getByRole("link")).toHaveCount(6);
});

test("dragging on the chart chooses a range, whose total is the API's", async ({ page, demo }) => {
  await open(page, demo, "service?service=checkout&metric=alloc_bytes");
  const box = (await page.locator(".u-over").boundingBox()) ?? { x: 0, y: 0, width: 0 };
  await page.mouse.move(box.x + 0.3 * box.width, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + 0.6 * box.width, box.y + 50, { steps: 4 });
  await page.mouse.up();
  await expect(page).toHaveURL(/from=[\d.]+&to=[\d.]+/);
  const range = /from=.*/.exec(page.url())?.[0];
  const { total } = await (await fetch(`${demo.url}/api/v1/top?select=checkout&metric=alloc_bytes&${range}`)).json();
  const shown = async () => parseFloat((await page.locator(".panel-head b").first().innerText()).slice(1));
  await expect.poll(async () => Math.abs(((await shown()) * 2 ** 20) / total - 1)).toBeLessThan(0.006);
});

test("a service and a comparison are downloaded", async ({ page, demo }) => {
  const files = {
    "service?service=checkout&metric=alloc_bytes": ["Folded", "checkout-alloc_bytes.folded", /;load_cart \d+$/m],
    "compare?service=checkout": ["CSV", "checkout-1.0-vs-checkout-1.1.csv", /^"render_receipt",.*"regression"/m],
  } as const;
  for (const [fragment, [label, name, line]] of Object.entries(files)) {
    await open(page, demo, fragment);
    const link = page.getByRole("group", { name: "Download" }).getByRole("link", { name: label });
    const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
    expect(download.suggestedFilename()).toBe(name);
    expect(readFileSync(await download.path(), "utf8")).toMatch(line);
  }
});

test("a comparison is copied as Markdown, and a dot leads to its instance", async ({ page, context, demo }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await open(page, demo, "compare?service=checkout");
  await page.getByRole("button", { name: "Copy as Markdown" }).click();
  await expect(page.getByText("Copied")).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/\|.*render_receipt.*\|/);

  const dots = page.locator(".finding", { hasText: "remember_payment" }).first().locator(".head a");
  await expect(dots).toHaveCount(3);
  await dots.last().click();
  await expect(page.getByRole("heading", { name: /^checkout 1\.1 on shop-[456]$/ })).toBeVisible();
  await expect(panel(page, "The peak").locator(".flame")).toContainText("check_out");
  await page.getByRole("button", { name: /^Last state/ }).click();
  await expect(panel(page, "The last state").locator(".flame")).toContainText("check_out");
});

test("the plain comparison has its charts without JavaScript", async ({ browser, demo }) => {
  const page = await browser.newPage({ javaScriptEnabled: false });
  await page.goto(demo.url);
  await page.getByLabel("Base", { exact: true }).fill('checkout{version="1.0"}');
  await page.getByLabel("Head", { exact: true }).fill('checkout{version="1.1"}');
  await page.getByRole("button", { name: "Compare" }).click();
  await expect(page.locator(".verdict .badge")).toHaveText("Regression");
  await expect(page.getByRole("img", { name: "Differential flame graph" })).toContainText("check_out");
  await expect(page.getByRole("img", { name: "Share of bytes by block size" })).toBeVisible();
  await page.close();
});
