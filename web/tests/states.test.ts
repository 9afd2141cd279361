/** The dashboard with no data, little data, odd names and no server. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect, expectAccessible, frame, open, panel, settled, test } from "./support/fixtures";
import type { Server } from "./support/processes";

const MARKUP = "<img src=x onerror=alert(1)>&amp;'";

/** A program whose function `name` keeps 100 blocks of 20,000 bytes. */
function program(server: Server, name = "keep"): string {
  const source = join(server.directory, "keep.c");
  writeFileSync(
    source,
    `#include <stdlib.h>
     void *keep(void) __asm__("\\"${name}\\"");
     void *keep(void) { return malloc(20000); }
     int main(void) { for (int i = 0; i < 100; i++) keep(); }`,
  );
  execFileSync("cc", ["-w", source, "-o", `${source}.out`]);
  return `${source}.out`;
}

test("an empty server shows how to connect, until something does", async ({ page, server }) => {
  await open(page, server);
  await expect(page.locator("pre").first()).toContainText(`HEAPFLEET_SERVER='${server.url}'`);
  await expectAccessible(page);
  server.run({ SERVICE: "first" }, program(server));
  await page.getByRole("link", { name: "first" }).click();
  await expect(page.getByRole("note")).toContainText("Thin data");
});

test("exact figures are plain, and names and labels are only text", async ({ page, server }) => {
  const name = `f${MARKUP}`.replace("(1)", "");
  for (const version of ["1", MARKUP]) {
    server.run(
      { SERVICE: MARKUP, VERSION: version, LABELS: `host=${MARKUP}`, SAMPLE_BYTES: "1" },
      program(server, name),
    );
    // The map of hosts shows only with readings in two of its steps, which are a second long.
    await page.waitForTimeout(1100);
  }
  await open(page, server);
  await page.getByRole("link", { name: MARKUP, exact: true }).click();
  const row = panel(page, "Functions").locator("tbody tr").first();
  await expect(row.getByRole("link")).toHaveAttribute("title", name);
  await expect(row.getByRole("cell").nth(1)).toHaveText("1.91 MiB");
  await expect(row.getByRole("cell").nth(3)).toHaveText("100");
  await panel(page, "Hosts").getByRole("link", { name: MARKUP }).click();
  await page.locator(".flame rect").last().hover();
  await expect(page.locator(".tip .function")).toHaveText(name);
  for (const tab of await page.locator(".tabs a").allInnerTexts()) {
    await page.locator(".tabs").getByRole("link", { name: tab, exact: true }).click();
    await settled(page);
    await expect(page.locator("img, .failure")).toHaveCount(0);
    await expect(page.locator("main")).not.toContainText(/NaN|undefined|has failed|Nothing matches/);
  }
  const policy = (await fetch(server.url)).headers.get("Content-Security-Policy");
  expect(policy).toMatch(/default-src 'none'.*script-src 'self'/);
  expect(policy).not.toContain("unsafe");
});

test("a wrong link, a bad filter and a stopped server each say what to do", async ({ page, server, allowedErrors }) => {
  allowedErrors.push(/Failed to load resource/);
  server.run({ SERVICE: "app", SAMPLE_BYTES: "1" }, program(server));
  const cases = {
    nowhere: "Go to the fleet",
    "service?service=gone": "Nothing matches",
    "service?service=app&where=host%3Dnone": "Clear the filters and the range",
    "service?service=app&where=host%3D~(": /regular expression.*Clear the filters and the range/,
    "instance?id=00": "There is no such instance",
    "compare?service=app": "Choose two selections",
    "gc?service=app": "No collections were reported",
    "leaks?service=app": "Too little to judge leaks by",
    "function?service=app&name=kee": "search for the name",
    "compare?service=app&where=host%3D~(&to=1": "Choose two selections",
  };
  for (const [fragment, advice] of Object.entries(cases)) {
    await open(page, server, fragment);
    await expect(page.locator("main")).toContainText(advice);
  }
  await server.stop();
  await page.getByRole("button", { name: "Refresh" }).click();
  await expect(page.getByRole("alert")).toContainText(
    /^The server cannot be reached. Check that the server runs[^.]*.$/,
  );
});

test("an import opens on a metric that it tells, and shows nothing that it does not", async ({ page, server }) => {
  server.import("counted", "main;parse 30\nmain;load 12\n", "--metric", "alloc_objects");
  await open(page, server);
  await page.getByRole("link", { name: "counted" }).click();
  await expect(page.locator("main")).toBeFocused();
  await expect(panel(page, "Allocations")).toContainText("42 in all");
  await expect(panel(page, "Functions").locator("tbody tr").first().getByRole("cell")).toHaveText([
    "parse",
    "30",
    "30",
  ]);
  for (const link of ["parse", "Sizes", "Lifetimes", "RSS", "Leaks", "Instances", /^[\da-f]{8}$/, "its overview"]) {
    await page.getByRole("link", { name: link, exact: true }).click();
    await settled(page);
    await expect(page.locator("main")).not.toContainText(
      /pid 0|(?<![\d.])0 [Bs]|\/s|_bytes|_objects|HEAPFLEET_|unknown/,
    );
  }
  const rates = await (await fetch(`${server.url}/api/v1/series?metric=alloc_objects`)).json();
  expect(rates.series.flatMap(({ points }: { points: unknown[] }) => points)).toEqual([]);
});

test("the sizes tell of imported bytes whose blocks are unknown", async ({ page, server }) => {
  server.import("mixed", "main;parse 3072\n", "--metric", "alloc_bytes");
  await open(page, server, "sizes?service=mixed");
  await expect(page.locator("main")).toContainText("3.00 KiB allocated");
  server.run({ SERVICE: "mixed", SAMPLE_BYTES: "1" }, program(server));
  await expect(async () => {
    await page.reload();
    await expect(page.locator(".tiles")).toContainText(/1\.91 MiB.*Of unknown size.*3\.00 KiB/, { timeout: 3000 });
  }).toPass();
});

test("a run that freed everything opens on its peak, and a deep zoom stays in sight", async ({ page, server }) => {
  const source = join(server.directory, "deep.c");
  writeFileSync(
    source,
    `#include <stdlib.h>
     void leaf(void) { free(malloc(1 << 20)); }
     void down(int depth) { depth ? down(depth - 1) : leaf(); }
     int main(void) { down(50); }`,
  );
  execFileSync("cc", ["-fno-builtin", source, "-o", `${source}.out`]);
  server.run({ SERVICE: "tidy", SAMPLE_BYTES: "1" }, `${source}.out`);
  await open(page, server, "service?service=tidy");
  await expect(panel(page, "Peak")).toContainText("1.00 MiB in the largest instance");
  await frame(page, "leaf").click();
  await expect(page.getByText("Zoomed to leaf")).toBeVisible();
  await page.reload();
  await expect(frame(page, "leaf")).toBeAttached();
  expect(
    await page.locator(".flame").evaluate((box) => box.scrollHeight - box.clientHeight - box.scrollTop),
  ).toBeLessThan(21);
});

test("a comparison's functions open on their own side, from any page", async ({ page, server }) => {
  for (const [version, name] of Object.entries({ 1: "old", 2: "keep" }))
    server.run({ SERVICE: "job", VERSION: version, SAMPLE_BYTES: "1" }, program(server, name));
  await open(page, server, 'compare?base=job{version="1"}&head=job{version="2"}&judge=peak_bytes&where=host%3Dx&to=1');
  await page.getByRole("button", { name: "Compare" }).press("Enter");
  await expect(page.getByRole("button", { name: "Compare" })).toBeFocused();
  await panel(page, "Changes").getByRole("link", { name: "keep" }).click();
  await expect(page.locator(".crumb")).toHaveText("job");
  await expect(panel(page, "Source lines")).toContainText("1.91 MiB");
  await expect(page.locator(".chip")).toHaveText(['version="2" ×']);
});
