/** A stripped program's banner says what to upload, and how. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { expect, expectAccessible, open, test } from "./support/fixtures";
import { BUILD, ROOT } from "./support/processes";

const BUILD_ID = "0123456789abcdef0123456789abcdef01234567";

test("the banner lists a missing build, and its command supplies the names", async ({ page, server }) => {
  const [whole, stripped] = ["whole", "warehouse"].map((name) => join(server.directory, name));
  const source = join(ROOT, "tests/hosts/warehouse.c");
  execFileSync("cc", ["-O2", "-g", `-Wl,--build-id=0x${BUILD_ID}`, source, "-o", whole]);
  execFileSync("strip", [whole, "-o", stripped]);
  server.run({ SERVICE: "warehouse", SAMPLE_BYTES: "1" }, stripped);

  await open(page, server, "service?service=warehouse");
  const banner = page.getByRole("note");
  await banner.getByText("Which code").click();
  await expect(banner.getByRole("listitem")).toHaveText([`100% in warehouse, build id ${BUILD_ID}`]);
  await expectAccessible(page);

  const command = (await banner.locator("pre").innerText()).replace("FILE_OR_DIRECTORY", whole);
  execFileSync("sh", ["-c", command], { env: { ...process.env, PATH: `${BUILD}/bin:${process.env.PATH}` } });
  await page.reload();
  await expect(page.getByRole("link", { name: "fill_shelf" }).first()).toBeVisible();
  await expect(banner).toHaveCount(0);
});
