/** The dashboard with no data, little data, odd names and no server. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect, expectAccessible, open, panel, settled, test } from "./support/fixtures";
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
  for (const version of ["1", MARKUP])
    server.run(
      { SERVICE: MARKUP, VERSION: version, LABELS: `host=${MARKUP}`, SAMPLE_BYTES: "1" },
      program(server, name),
    );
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
    "service?service=app&where=host%3D~(": /The server says:.*Change the filters/,
    "instance?id=00": "There is no such instance",
    "compare?service=app": "Choose two selections",
    "gc?service=app": "No collections were reported",
    "leaks?service=app": "No leak suspects",
  };
  for (const [fragment, advice] of Object.entries(cases)) {
    await open(page, server, fragment);
    await expect(page.locator("main")).toContainText(advice);
  }
  await server.stop();
  await page.getByRole("button", { name: "Refresh" }).click();
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached");
});
