// Seeded properties of what reads requests and answers. The first is that what is judged is what the engine gets.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { MemberFinder, parseJson, withoutMember } from "../../endpoint/json.ts";
import { parseBody, writeBody } from "../../endpoint/requests/body.ts";

const check = (property, numRuns = 500) => fc.assert(property, { seed: 1, numRuns });

const tricky = fc.constantFrom('"', "\\", '\\"', "}", "{", "]", ",", ":", '"model":"private"', "usage", "é😀", "\n");
const trickyText = fc.array(tricky, { maxLength: 5 }).map((pieces) => pieces.join(""));
const value = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  trickyText,
  fc.dictionary(fc.oneof(trickyText, fc.constantFrom("model", "usage")), trickyText),
);
const otherMembers = fc.array(
  fc.tuple(
    fc.oneof(fc.string(), trickyText).map((name) => `x${name}`),
    value,
  ),
  { maxLength: 4 },
);
const escaped = (json) =>
  json.replace(/[^\0-~]|(?<=")m(?=odel")/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const request = fc
  .tuple(otherMembers, trickyText, fc.dictionary(trickyText, trickyText), otherMembers, fc.nat(2), fc.boolean())
  .map(([before, model, options, behind, indent, escapes]) => {
    const members = [...before, ["model", model], ["stream", true], ["stream_options", options], ...behind];
    const json = JSON.stringify(Object.fromEntries(members), null, indent);
    return escapes ? escaped(json) : json;
  });

/** What the engine would get, with these judged members changed; nothing where the body is refused. */
function sentFor(body, changes = {}) {
  const { parsed } = parseBody(body);
  return parsed && Buffer.concat(writeBody(body, parsed, { ...parsed.judged, ...changes })).toString();
}

test("every legal request is admitted, and reaches the engine with only the endpoint's changes", () =>
  check(
    fc.property(request, trickyText, (json, model) => {
      const body = Buffer.from(json);
      assert.equal(parseBody(body).parsed.judged.model, JSON.parse(json).model);
      assert.deepEqual(JSON.parse(sentFor(body, { model })), { ...JSON.parse(json), model });
    }),
  ));

test("of damaged requests, only JSON is admitted, and the engine reads in it what the endpoint judged", () => {
  const splice = fc.tuple(fc.nat(), fc.nat(3), fc.oneof(tricky, fc.constantFrom("", ',"model":"private"', "\0", "/*")));
  let admitted = 0;
  const property = fc.property(request, fc.array(splice, { minLength: 1, maxLength: 3 }), (json, splices) => {
    let body = Buffer.from(json);
    for (const [place, removed, added] of splices) {
      const at = place % body.length;
      body = Buffer.concat([body.subarray(0, at), Buffer.from(added), body.subarray(at + removed)]);
    }
    const sent = sentFor(body);
    if (!sent) return;
    admitted++;
    assert.deepEqual(JSON.parse(sent), JSON.parse(body.toString()));
    assert.partialDeepStrictEqual(JSON.parse(sent), parseBody(body).parsed.judged);
  });
  check(property, 3000);
  assert.ok(admitted > 100 && admitted < 2900, `${admitted} were admitted`);
});

test("numbers, and the order of keys, reach the engine as written", () => {
  const kept = '"seed":18446744073709551615,"temperature":1.0,"schema":{"b":1e400,"2":-0,"1":0}';
  assert.equal(sentFor(Buffer.from(`{"model":"a",${kept}}`)), `{${kept},"model":"a"}`);
});

test("an estimate counts text and token ids, and no picture", () => {
  const estimate = (more) =>
    parseBody(Buffer.from(JSON.stringify({ model: "a", ...more }))).parsed.estimatedPromptTokens;
  assert.equal(estimate({ prompt: "x".repeat(4000) }), 1000);
  assert.equal(estimate({ prompt: [[1, 2, 3]] }), 3);
  assert.ok(estimate({ messages: [{ content: [{ image_url: { url: "x".repeat(4000) } }] }] }) < 10);
});

test("an answer's own usage is found wherever it stands and however it is cut, and can be taken out", () =>
  check(
    fc.property(otherMembers, value, otherMembers, fc.integer({ min: 1, max: 40 }), (before, usage, behind, size) => {
      const json = JSON.stringify(Object.fromEntries([...before, ["usage", usage], ...behind]), null, size % 3);
      const finder = new MemberFinder("usage");
      for (let at = 0; at < json.length; at += size) finder.feed(json.slice(at, at + size));
      const { usage: expected, ...others } = JSON.parse(json);
      assert.deepEqual(finder.value, expected);
      assert.deepEqual(parseJson(withoutMember(json, "usage")), others);
    }),
  ));
