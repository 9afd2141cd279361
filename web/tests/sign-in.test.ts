/** A server with tokens, under a reverse proxy's sub-path. */
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { expect, expectAccessible, settled, test as base } from "./support/fixtures";
import { Server } from "./support/processes";

const TOKEN = "5ecret&+/=";

const test = base.extend<{ root: string }>({
  server: async ({}, use) => {
    const server = await Server.empty((directory) => {
      writeFileSync(join(directory, "token"), TOKEN);
      return ["--admin-token-file", join(directory, "token")];
    });
    await use(server);
    await server.stop();
  },
  root: async ({ server }, use) => {
    const proxy = createServer(({ url = "", method, headers }, answer) => {
      if (!url.startsWith("/tools/heap/")) return void answer.writeHead(404).end();
      const options = { method, headers: { ...headers, host: new URL(server.url).host } };
      const onward = request(server.url + url.slice("/tools/heap".length), options, (given) =>
        given.pipe(answer.writeHead(given.statusCode ?? 502, given.headers)),
      );
      answer.req.pipe(onward.on("error", () => answer.destroy()));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    await use(`http://127.0.0.1:${(proxy.address() as AddressInfo).port}/tools/heap/`);
    proxy.close();
    proxy.closeAllConnections();
  },
});

async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
}

test("signing in keeps the view, serves pages and downloads, and ends", async ({
  page,
  context,
  server,
  root,
  allowedErrors,
}) => {
  allowedErrors.push(/status of 401/);
  const urls: string[] = [];
  page.on("request", (each) => urls.push(each.url()));
  const imported = await fetch(`${server.url}/api/v1/import?service=shop&metric=alloc_bytes`, {
    method: "POST",
    headers: { Authorization: `Bearer ${TOKEN}` },
    body: "main;fill_cart 700\n",
  });
  expect(imported.status).toBe(200);

  const view = `${root}#/instances?service=shop&paused=on`;
  await page.goto(view);
  await signIn(page, "mistaken");
  await expect(page.getByRole("alert")).toHaveText("The server does not know that token.");
  await expectAccessible(page);
  await signIn(page, TOKEN);
  await settled(page);
  await expect(page).toHaveURL(view);
  expect(await context.cookies()).toMatchObject([{ path: "/tools/heap", httpOnly: true, sameSite: "Lax" }]);

  await context.clearCookies();
  await page.getByRole("button", { name: "Refresh" }).click();
  await signIn(page, TOKEN);
  await expect(page).toHaveURL(view);
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page).toHaveURL(`${root}sign-in`);
  expect(await context.cookies()).toEqual([]);

  await page.goto(`${root}compare?base=shop&head=shop`);
  await signIn(page, TOKEN);
  await expect(page).toHaveURL(`${root}compare?base=shop&head=shop`);
  await expect(page.getByLabel("Base", { exact: true })).toHaveValue("shop");
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page).toHaveURL(`${root}sign-in`);

  await page.goto(`${root}api/v1/export?select=shop&format=folded&metric=alloc_bytes`);
  const [download] = await Promise.all([page.waitForEvent("download"), signIn(page, TOKEN)]);
  expect(readFileSync(await download.path(), "utf8")).toBe("main;fill_cart 700\n");
  expect(urls.filter((url) => url.includes("5ecret"))).toEqual([]);
});
