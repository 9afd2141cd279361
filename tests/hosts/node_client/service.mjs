// A service that reports to the Pyroscope server at its first argument, and holds as many MiB as its second says until
// its input ends.
// Debian 12 has Node 18, which can load this client only as an ES module.
import Pyroscope from "@pyroscope/nodejs";

const [serverAddress, mebibytes] = process.argv.slice(2);
Pyroscope.init({
  serverAddress,
  appName: "cart",
  tags: { version: "2.0", region: "eu" },
  flushIntervalMs: 1000,
  heap: { samplingIntervalBytes: 64 * 1024 },
  wall: { samplingDurationMs: 1000 },
});
Pyroscope.start();

const kept = [];
function remember() {
  for (let i = 0; i < mebibytes * 128; i++) kept.push(new Array(1024).fill(i));
}
remember();

process.stdin.on("end", () => process.exit(kept.length ? 0 : 1)).resume();
