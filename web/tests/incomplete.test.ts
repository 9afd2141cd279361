/** What a cluster's answers lack is said once, above the view, and only while they lack it. */
import { expect, expectAccessible, open, test } from "./support/fixtures";

test("an incomplete answer has a banner until a whole one replaces it", async ({ page, server }) => {
  const incomplete = { missing: [7], behind: [], lost: [], text: "the answer is incomplete: partition 7 is left out" };
  await page.route("**/api/v1/**", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, json: { ...(await response.json()), incomplete } });
  });
  await open(page, server);
  await expect(page.getByRole("alert")).toHaveText("The answer is incomplete: partition 7 is left out.");
  await expectAccessible(page);

  await page.unrouteAll({ behavior: "wait" });
  await page.getByRole("button", { name: "Refresh" }).click();
  await expect(page.getByRole("alert")).toHaveCount(0);
});
