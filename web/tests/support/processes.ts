/** Real servers on loopback, and real programs that report to them. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BUILD = resolve(ROOT, process.env.HEAPFLEET_BUILD ?? "build");
const HEAPFLEET = join(BUILD, "bin/heapfleet");
const PLAIN_ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("HEAPFLEET_")),
);

export class Server {
  private constructor(
    readonly url: string,
    private readonly child: ChildProcess,
    readonly directory: string,
  ) {}

  /** Waits until the command has printed something that `ready` matches, with the server's URL as its first group. */
  private static async start(command: (directory: string) => string[], ready: RegExp): Promise<Server> {
    const directory = mkdtempSync(join(tmpdir(), "heapfleet-web-"));
    const [program, ...rest] = command(directory);
    const child = spawn(program, rest, { env: { ...PLAIN_ENVIRONMENT, HEAPFLEET_BUILD: BUILD } });
    let output = "";
    const url = await new Promise<string>((found, failed) => {
      const read = (chunk: Buffer) => {
        const match = ready.exec((output += chunk.toString()));
        if (match) found(match[1]);
      };
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      child.on("exit", () => failed(new Error(output)));
    });
    return new Server(url, child, directory);
  }

  static demo = () => Server.start(() => [join(ROOT, "scripts/demo"), "--port", "0"], /The dashboard:\s+(\S+)\/\n/);

  /** `more` gives further options, and may write the files that they name. */
  static empty = (more: (directory: string) => string[] = () => []) =>
    Server.start(
      (directory) => [
        HEAPFLEET,
        "serve",
        "--data",
        join(directory, "data"),
        "--listen",
        "127.0.0.1:0",
        ...more(directory),
      ],
      /(http:\S+:\d+)\s/,
    );

  /** Profiles a command to its end. `variables` are the agent's, without their prefix. */
  run(variables: Record<string, string>, ...command: string[]): void {
    const settings = Object.entries({ SERVER: this.url, SPOOL: join(this.directory, "spool"), ...variables });
    const env = {
      ...PLAIN_ENVIRONMENT,
      ...Object.fromEntries(settings.map(([name, value]) => [`HEAPFLEET_${name}`, value])),
    };
    execFileSync(HEAPFLEET, ["run", "--", ...command], { env, stdio: "pipe" });
  }

  /** Imports text as a file of `service`. */
  import(service: string, text: string, ...options: string[]): void {
    const command = ["import", "--server", this.url, "--service", service, ...options, "-"];
    execFileSync(HEAPFLEET, command, { env: PLAIN_ENVIRONMENT, input: text, stdio: "pipe" });
  }

  async stop(): Promise<void> {
    if (this.child.exitCode === null && this.child.signalCode === null && this.child.kill())
      await once(this.child, "exit");
    rmSync(this.directory, { recursive: true, force: true });
  }
}
