/** `bench/run dashboard` runs this on $SPEED_PAGE, and reads the median of each step from $SPEED_OUTPUT. */
import { writeFileSync } from "node:fs";

import { test } from "@playwright/test";

import { settled } from "./support/fixtures";

const ROUNDS = 5;

/** From the start of navigation until a frame with every answer in it has been drawn. */
async function drawnMs(): Promise<number> {
  while (!document.querySelector(".flame rect") || document.querySelector("[aria-busy=true]"))
    await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now();
}

test("a service's page", async ({ browser }) => {
  const times: Record<string, number[]> = {};
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    // A new tab's processes are still starting. The page's own clock then leaves out those of the test.
    await page.waitForTimeout(1000);
    await page.goto(process.env.SPEED_PAGE ?? "", { waitUntil: "commit" });
    (times.open ??= []).push(await page.evaluate(drawnMs));
    await settled(page);
    const steps = {
      zoom: () => page.locator(".flame rect").nth(3).click({ force: true }),
      search: () => page.evaluate(() => void (location.hash += "&search=branch_12")),
      invert: () => page.getByRole("button", { name: "Inverted" }).click({ force: true }),
    };
    for (const [name, step] of Object.entries(steps)) {
      const start = performance.now();
      await step();
      await settled(page);
      (times[name] ??= []).push(performance.now() - start);
    }
    await page.close();
  }
  const medians = Object.entries(times).map(([name, all]) => [name, all.sort((a, b) => a - b)[ROUNDS >> 1]]);
  writeFileSync(process.env.SPEED_OUTPUT ?? "", JSON.stringify(Object.fromEntries(medians)));
});
