import { test as plain, expect, type Page } from "@playwright/test";
import axe from "axe-core";

import { Server } from "./processes";

export { expect };

export const test = plain.extend<{ server: Server; allowedErrors: RegExp[] }, { demo: Server }>({
  demo: [
    async ({}, use) => {
      const demo = await Server.demo();
      await use(demo);
      await demo.stop();
    },
    { scope: "worker", timeout: 180_000 },
  ],
  server: async ({}, use) => {
    const server = await Server.empty();
    await use(server);
    await server.stop();
  },
  /* Every test fails on a console error that it has not allowed, and on a request to another origin. */
  allowedErrors: [
    async ({ page }, use) => {
      const [errors, allowed, origins] = [[] as string[], [] as RegExp[], new Set<string>()];
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.on("pageerror", (error) => errors.push(String(error.stack)));
      page.on("request", (request) => origins.add(new URL(request.url()).origin));
      await use(allowed);
      await page.close();
      expect(errors.filter((error) => !allowed.some((pattern) => pattern.test(error)))).toEqual([]);
      expect(origins.size).toBeLessThanOrEqual(1);
    },
    { auto: true },
  ],
});

/** Until nothing has been loading for a few frames, since one answer can lead to the next question. */
export async function settled(page: Page): Promise<void> {
  await page.locator(".tabs").waitFor();
  await page.evaluate(async () => {
    for (let calm = 0; calm < 5; calm = document.querySelector("[aria-busy=true]") ? 0 : calm + 1)
      await new Promise(requestAnimationFrame);
  });
}

export async function open(page: Page, server: Server, fragment = ""): Promise<void> {
  await page.goto(`${server.url}/#/${fragment}`);
  await settled(page);
}

export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  const violations = await page.evaluate(
    async () => (await (window as unknown as { axe: typeof axe }).axe.run()).violations,
  );
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))).toEqual(
    [],
  );
}

export const panel = (page: Page, title: string) =>
  page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });

export const frame = (page: Page, name: string) => page.locator(`.flame g[name="${name}"] rect`).first();

/** Each view of the demo, by the name of its screenshot. */
export async function demoViews(demo: Server): Promise<Record<string, string>> {
  const { instances } = await (await fetch(`${demo.url}/api/v1/instances?select=checkout`)).json();
  const tabs = ["service", "compare", "leaks", "sizes", "lifetimes", "memory", "instances"];
  return {
    fleet: "",
    ...Object.fromEntries(tabs.map((view) => [view, `${view}?service=checkout`])),
    function: "function?service=checkout&name=load_cart&metric=alloc_bytes",
    instance: `instance?service=checkout&id=${instances[0].id}`,
    gc: "gc?service=pricing",
  };
}
