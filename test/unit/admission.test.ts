import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { waitForAdmission } from "../../release/admission.ts";

/** How many seconds a new pod waits for a frontend that drops its connections until then. */
async function waitedFor(t, admittedAt) {
  let now = 0;
  const clock = { now: () => now, sleep: async (seconds) => void (now += seconds) };
  const server = createServer((request, response) =>
    now < admittedAt ? request.socket.destroy() : response.writeHead(404).end(),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const reach = async () => `http://127.0.0.1:${server.address().port}`;
  await waitForAdmission(clock, reach, [{ entry: true, ready: true }]);
  return now;
}

test("a new pod waits until the graph admits it, and gives up on one that never does", async (t) => {
  assert.equal(await waitedFor(t, 0), 0);
  assert.equal(await waitedFor(t, 3), 3);
  assert.equal(await waitedFor(t, Infinity), 30);
});
