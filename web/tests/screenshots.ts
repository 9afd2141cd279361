/** `npm run screenshots` saves every view of the demo, in both themes, and renews the README's pictures. */
import { join } from "node:path";

import { demoViews, open, test } from "./support/fixtures";
import { BUILD, ROOT } from "./support/processes";

const IN_README = { service: "dark", compare: "light" } as Record<string, string>;
const WIDTHS = { light: 1280, dark: 1024 };

test("the demo's views", async ({ page, demo }) => {
  for (const [view, fragment] of Object.entries(await demoViews(demo)))
    for (const theme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme: theme });
      await page.setViewportSize({ width: WIDTHS[theme], height: 600 });
      await open(page, demo, fragment);
      await page.screenshot({ path: join(BUILD, `screenshots/${view}-${theme}.png`), fullPage: true });
      if (IN_README[view] !== theme) continue;
      await page.setViewportSize({ width: 1280, height: 860 });
      await open(page, demo, fragment);
      await page.screenshot({ path: join(ROOT, `docs/images/${view}.png`) });
    }
  await page.goto(`${demo.url}/compare?base=checkout{version="1.0"}&head=checkout{version="1.1"}`);
  await page.screenshot({ path: join(BUILD, "screenshots/plain-compare.png"), fullPage: true });
});
