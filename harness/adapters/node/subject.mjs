// Node's own Set, as a heapfit subject. Copy it, and put your structure in its place.
// Run it with `node --expose-gc subject.mjs`.
import { Buffer } from "node:buffer";
import process from "node:process";

let members = new Set();

function keysOf(kind, count, data) {
  if (kind === "u64") {
    return Array.from({ length: count }, (_, i) => data.readBigUInt64LE(8 * i));
  }
  let end = 4 * count;
  return Array.from({ length: count }, (_, i) =>
    data.toString("utf8", end, (end += data.readUInt32LE(4 * i))),
  );
}

function answer(verb, keys) {
  switch (verb) {
    case "new":
    case "drop":
      members = new Set();
      return "";
    case "add":
      keys.forEach((key) => members.add(key));
      return "";
    case "remove":
      keys.forEach((key) => members.delete(key));
      return "";
    case "has":
      return keys.filter((key) => members.has(key)).length;
    case "finish":
      return "";
    case "bytes":
      globalThis.gc();
      // Compiled code is on the heap too, and it comes and goes.
      return `${process.memoryUsage().heapUsed} 400000 heapUsed after a collection`;
  }
}

/** Answers the first request of `input` if all of it is there, and gives the bytes that it took. */
function serve(input) {
  const start = input.indexOf("\n") + 1;
  const [verb, kind, count, size] = input.toString("latin1", 0, start).trim().split(" ");
  const hasKeys = ["add", "remove", "has"].includes(verb);
  const end = start + (hasKeys ? Number(size) : 0);
  if (start === 0 || end > input.length) return 0;
  const keys = hasKeys ? keysOf(kind, Number(count), input.subarray(start, end)) : [];
  const started = process.hrtime.bigint();
  const said = answer(verb, keys);
  const nanos = process.hrtime.bigint() - started;
  process.stdout.write(said === undefined ? `error unknown request ${verb}\n` : `ok ${nanos} ${said}\n`);
  return end;
}

process.stdout.write(`heapfit 1 a Set of Node ${process.version}\n`);
let input = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  input = Buffer.concat([input, chunk]);
  for (let taken; (taken = serve(input)) > 0; ) input = input.subarray(taken);
});
