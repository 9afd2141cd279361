// Allocates from compiled JavaScript, from libuv's pool and from a worker thread.
const { Worker, isMainThread, parentPort } = require("worker_threads");
const crypto = require("crypto");
const zlib = require("zlib");

function digest(buffers) {
  const hash = crypto.createHash("sha256");
  for (const buffer of buffers) hash.update(buffer);
  return hash.digest("hex");
}

function fill(count, sizeBytes) {
  return Array.from({ length: count }, (_, i) => Buffer.alloc(sizeBytes, i));
}

if (isMainThread) {
  const pages = fill(32, 2 << 20); // 64 MiB, in blocks that are nearly sure to be sampled.
  new Worker(__filename).on("message", (fromWorker) =>
    zlib.gzip(pages[1], (error, packed) => console.log(digest(pages), fromWorker, digest([zlib.gunzipSync(packed)])))
  );
} else {
  parentPort.postMessage(digest(fill(20000, 100)));
}
