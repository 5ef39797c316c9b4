// Whether gate.maxSlowdown tells a slower generation from an equal one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LiveStack, mockerGraph } from "../../support/live-stack.ts";

const graph = (settings) => ({
  graphs: { chat: mockerGraph({ topology: "1A", gate: { maxSlowdown: 0.3 }, ...settings }) },
});

test("ten equal generations pass, and one that is twice as slow is refused", async (t) => {
  const stack = await LiveStack.create("slowdown");
  t.after(() => stack.destroy());
  await stack.up(graph({}));
  for (let trial = 0; trial < 10; trial++) {
    const output = await stack.up(graph({ env: { TRIAL: String(trial) } }));
    const [times] = /first token [\d.]+ ms \(was .*/.exec(output);
    t.diagnostic(times);
  }
  assert.match(await stack.failedUp(graph({ args: ["--speedup-ratio", "0.5"] })), /slower than gate.maxSlowdown/);
});
