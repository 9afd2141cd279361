import { execSync } from "node:child_process";

import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  timeout: 120_000,
  expect: { timeout: 20_000 },
  workers: 1,
  reporter: "list",
  use: {
    viewport: { width: 1024, height: 768 },
    actionTimeout: 30_000,
    locale: "en-US",
    timezoneId: "UTC",
    launchOptions: { executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim() },
  },
  projects: [
    { name: "tests", testMatch: "*.test.ts" },
    { name: "screenshots", testMatch: "screenshots.ts" },
    { name: "speed", testMatch: "speed.ts" },
  ],
});
