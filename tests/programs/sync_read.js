// Reads a FIFO twice: through libuv's pool, which leaves the loop free, and then on the loop.
const fs = require("fs");
const fifo = process.argv[2];

process.stdin.on("data", () => {
  const descriptor = fs.openSync(fifo, "r+");
  console.log("reading in the pool");
  fs.read(descriptor, Buffer.alloc(1), 0, 1, null, () => {
    console.log("reading on the loop");
    fs.readSync(descriptor, Buffer.alloc(1));
    console.log("done");
  });
});
console.log("ready");
