import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { formatPlan } from "../../cli/plan-text/index.ts";
import { planJson } from "../../cli/plan.ts";
import { fullestNode, quantityGiB } from "../../plan/pools/host-memory.ts";
import { briefly, type Changes, custom, planWith, podOf, xpuPool } from "../support/planned.ts";

const found = (changes: Changes) => briefly(planWith(changes)).filter((each) => /memory|buffer/.test(each));
const limited = (resources: object) => ({ pod: { containers: [{ name: "main", resources }] } });

test("plan gives each pod's own reservation, with its patch and sidecars, and the fullest node's", () => {
  const sidecar = { name: "agent", image: "a:1", resources: { limits: { memory: "512Mi" } } };
  const changes = { graph: { topology: "3P1D", decode: { memory: "200Gi", pod: { containers: [sidecar] } } } };
  const prefill = parseInt(podOf(changes, "prefill").main.resources?.requests?.memory ?? "");
  const { graphs, pools } = JSON.parse(JSON.stringify(planJson(planWith(changes))));
  assert.deepEqual([graphs.chat.roles.prefill.hostMemoryGiB, graphs.chat.roles.decode.hostMemoryGiB], [prefill, 200.5]);
  assert.equal(pools.cards.hostMemoryGiB, (3 * prefill + 200.5) / 2);
  assert.match(formatPlan(planWith(changes), false), new RegExp(`each pod: prefill ${prefill} GiB[^]*fullest node`));
});

test("quantities read as Kubernetes reads them", () => {
  assert.deepEqual(["1Gi", "512Mi", "2Ti", 2 ** 30, "1048576Ki", "junk"].map(quantityGiB), [1, 0.5, 2048, 1, 1, 0]);
  assert.deepEqual(["1G", "1000M", "1e9", "1000000k"].map(quantityGiB), Array(4).fill(1e9 / 2 ** 30));
});

test("pods that a node cannot hold are refused where its size is known", () => {
  const refused = ["error node-memory graphs.chat.memory"];
  const graph = { topology: "2P1D", memory: "200Gi" };
  assert.deepEqual(found({ graph }), []);
  assert.deepEqual(found({ graph, pool: { nodeMemoryGiB: 400 } }), []);
  // Both nodes together hold 600, but one must take two of the three pods.
  assert.deepEqual(found({ graph, pool: { nodeMemoryGiB: 399 } }), refused);
  assert.deepEqual(found({ graph: { ...graph, hugePages: "1Gi" }, pool: { nodeMemoryGiB: 400 } }), refused);
  const borrowed = { nodes: null, borrow: { from: "staging", cards: 8 } };
  assert.deepEqual(found({ graph, pool: { ...borrowed, nodeMemoryGiB: 200 } }), []);
  assert.deepEqual(found({ graph, pool: { ...borrowed, nodeMemoryGiB: 199 } }), refused);

  const onDl1 = (memory: string) =>
    found({
      stack: { cluster: { eks: { region: "us-east-1" } } },
      pool: { accelerator: null, instanceType: "dl1.24xlarge", nodes: 1 },
      graph: { engine: "mocker", memory },
    });
  assert.deepEqual(["300Gi", "380Gi", "390Gi"].map(onDl1), [[], ["warning node-memory graphs.chat.memory"], refused]);
});

test("no placement of the pods leaves the fullest node with less than the plan says", async () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 99 }), { minLength: 1, maxLength: 6 });
  const least = ([size, ...rest]: number[], loads: number[]): number =>
    size ? Math.min(...loads.map((load, node) => least(rest, loads.with(node, load + size)))) : Math.max(...loads);
  await fc.assert(
    fc.property(sizes, fc.integer({ min: 1, max: 3 }), (pods, nodes) => {
      const components = pods.map((size, index) => [`c${index}`, { command: ["run"], cards: 1, memory: `${size}Gi` }]);
      const pool = { nodes, selector: { a: "b" } };
      const { pools, graphs } = planWith({ pool, graph: custom(Object.fromEntries(components)) });
      const [said, best] = [fullestNode(pools[0], graphs)?.gibibytes ?? 0, least(pods, Array(nodes).fill(0))];
      assert.ok(said <= best && said >= best / 2 && (nodes > 1 || said === best));
    }),
    { seed: 11, numRuns: 40 },
  );
});

test("too little memory for the host's KV buffer is a warning, and too low a limit an error", () => {
  assert.deepEqual(found({ graph: { decode: { memory: "10Gi" } } }), ["warning host-buffer graphs.chat.decode.memory"]);
  assert.match(planWith({ graph: { memory: "10Gi" } }).findings[0]?.message ?? "", /keeps 10\d GiB.*reserve 109Gi/);
  assert.deepEqual(found({ graph: { decode: limited({ requests: { memory: "10Gi" } }) } }), [
    "warning host-buffer graphs.chat.decode.pod",
  ]);
  assert.deepEqual(found({ graph: { decode: limited({ limits: { memory: "10Gi" } }) } }), [
    "error host-buffer graphs.chat.decode.pod",
    "error memory-limit graphs.chat.decode.pod",
  ]);
  assert.deepEqual(found({ graph: { topology: "1A", memory: "10Gi", kvOffloadGiB: 64 } }), [
    "warning host-buffer graphs.chat.memory",
  ]);
  for (const graph of [{ topology: "1A" }, { kvTransfer: "direct" }, { engine: "mocker" }])
    assert.deepEqual(found({ graph: { ...graph, memory: "10Gi" } }), []);
});

test("the role that receives embeddings reserves their buffer, and is warned of a memory that leaves it out", () => {
  const graph = { model: "llava-hf/llava-1.5-7b-hf", topology: "1E1P1D", maxModelLen: 4096 };
  const pool = { ...xpuPool, accelerator: "b70" };
  const reserved = (prefill: object) =>
    parseInt(podOf({ pool, graph: { ...graph, prefill } }, "prefill").main.resources?.requests?.memory ?? "");
  assert.deepEqual(found({ pool, graph }), []);
  assert.equal(reserved({}), reserved({ args: ["--embedding-transfer-mode", "nixl-read"] }) + 8);
  assert.deepEqual(found({ pool, graph: { ...graph, prefill: { memory: "16Gi" } } }), [
    "warning embedding-buffer graphs.chat.prefill.memory",
  ]);
});
