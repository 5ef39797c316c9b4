// When one generation counts as slower than another.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isTooSlow } from "../../release/speed.ts";

const speed = (firstTokenMs, interTokenMs) => ({ firstTokenMs, interTokenMs });

test("either figure refuses a generation, but not within the share, within the noise, or with nothing to compare", () => {
  const last = speed(100, 10);
  const isRefused = (next, earlier = last) => isTooSlow(next, earlier, { maxSlowdown: 0.3 });
  assert.deepEqual([isRefused(speed(131, 10)), isRefused(speed(50, 13.1))], [true, true]);
  assert.deepEqual([isRefused(speed(129, 12.9)), isRefused(speed(14, 0.9), speed(5, 0.5))], [false, false]);
  assert.deepEqual(
    [isTooSlow(speed(900, 90), last, {}), isTooSlow(last, undefined, { maxSlowdown: 0.3 })],
    [false, false],
  );
});
