import assert from "node:assert/strict";
import { test } from "node:test";
import { decidePromotion } from "../../plan/promotion/decide.ts";
import { proofOf } from "../../plan/promotion/proof.ts";
import { planWith } from "../support/planned.ts";

const commit = "a".repeat(40);
const digest = `sha256:${"b".repeat(64)}`;
const images = { prefill: [digest], decode: [digest], frontend: [digest] };
const proofWith = (graph = {}, pins = { commit, images }) => proofOf(planWith({ graph }).graphs[0], pins);
const promote = (changes, proof = proofWith(), history = []) =>
  decidePromotion(planWith(changes), "staging", { proofs: [["chat", proof]], history });

test("sizes, nodes, keys and exposure may differ, and the release is held to the commit and the digests", () => {
  const expose = { type: "Ingress", host: "a.example.com", tlsSecret: "tls" };
  const graph = {
    topology: "2P3D",
    memory: "200Gi",
    apiKeys: ["live"],
    expose,
    frontend: { replicas: 2 },
    pod: { priorityClassName: "high" },
  };
  const { proven, refusals, warnings } = promote({
    graph,
    pool: { nodes: ["x", "y"] },
    stack: { registry: { mirror: "m.example.com" } },
  });
  assert.deepEqual([refusals, warnings, proven.get("chat")], [[], [], { commit, adoptsCommit: true, digests: images }]);
  for (const same of [{ revision: commit }, { image: `example.com/dynamo:1.4.2@${digest}` }])
    assert.deepEqual(promote({ graph: same }).refusals, []);
});

test("any other difference is refused at its setting, and no variable's value is shown", () => {
  const cases = [
    [
      { graph: { decode: { maxModelLen: 4096 } } },
      "decode.maxModelLen",
      /decode.maxModelLen is 4096 here, and not set in staging/,
    ],
    [{ graph: { model: "Qwen/Qwen3-8B" } }, "model", /Qwen3-8B here/],
    [{ graph: { revision: "c".repeat(40) } }, "revision", /commit is c+ here, and a+ in staging/],
    [{ graph: { image: "example.com/dynamo:1.4.1" } }, "image", /1.4.1 here/],
    [{ graph: { image: `example.com/dynamo:1.4.2@sha256:${"c".repeat(64)}` } }, "image", /image is/],
    [{ graph: { topology: "2A" } }, "topology", /roles is worker here, and prefill, decode/],
    [{ graph: { env: { TOKEN: "sesame" } } }, "env.TOKEN", /env.TOKEN is set here/],
    [{ graph: { pod: { containers: [{ name: "main", image: "other" }] } } }, "pod.image", /pod.image/],
    [{ graph: { frontend: { args: ["--kv-cache-block-size=16"] } } }, "frontend.args", /frontend.args/],
    [
      { graph: { maxNumSeqs: 8 }, pool: { accelerator: "gaudi2" } },
      "pool",
      /card is gaudi2 here, and gaudi3/,
      { maxNumSeqs: 8 },
    ],
  ];
  for (const [changes, path, message, inStaging] of cases) {
    const [refusal] = promote(changes, proofWith(inStaging)).refusals;
    assert.equal(refusal?.path, `graphs.chat.${path}`);
    assert.match(refusal.message, message);
  }
  assert.doesNotMatch(JSON.stringify(proofWith({ env: { TOKEN: "sesame" }, args: ["--api-key=sesame"] })), /sesame/);
});

test("what the stack ran before is allowed, at its own commit, and with no digest the tag is compared", () => {
  const earlier = { generation: "gone", proof: proofWith({ maxModelLen: 4096 }, { commit: "d".repeat(40), images }) };
  const { refusals, proven } = promote({ graph: { maxModelLen: 4096 } }, proofWith(), [earlier]);
  assert.deepEqual([refusals, proven.get("chat").commit], [[], "d".repeat(40)]);
  assert.match(promote({}, proofWith({}, { commit })).warnings.join(), /only its tag is compared/);
});
