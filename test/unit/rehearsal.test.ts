import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { stringify } from "yaml";
import { renderObjects } from "../../components/program/render.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile } from "../../settings/load.ts";
import { briefly, custom, planWith, writeFiles } from "../support/planned.ts";

const rehearsed = ({ stack = {}, ...changes }) => planWith({ ...changes, stack: { ...stack, rehearse: true } });

test("every shipped stack and environment can be rehearsed, with nothing that holds a card, a node or an address", async () => {
  for (const file of globSync(["stacks/*.yaml", "Pulumi.{staging,production}.yaml"])) {
    if (file.endsWith("hello-world.yaml")) continue;
    const plan = planStack(
      loadFile(writeFiles({ "trial.yaml": stringify({ extends: resolve(file), rehearse: true }) })),
    );
    assert.ok(plan.ok, `${file}: ${briefly(plan)}`);
    assert.ok(plan.graphs.every(({ engine }) => engine.name === "mocker"));
    assert.equal(plan.settings.cluster.eks, undefined);
    const objects = await renderObjects(plan);
    assert.deepEqual(
      [...new Set(objects.map(({ kind, metadata }) => (kind === "Namespace" ? metadata.name : metadata.namespace)))],
      ["tandem-trial"],
      file,
    );
    assert.doesNotMatch(
      JSON.stringify(objects.filter(({ kind }) => kind !== "ConfigMap")),
      /"kind":"Ingress"|"(LoadBalancer|HTTPRoute|volumeClaimTemplates|hostPath|nodeSelector)"|habana\.ai\/|intel\.com\//,
      file,
    );
  }
});

test("names, keys, limits and scaling stay, and what is left out is said", () => {
  const teams = { search: { requestsPerMinute: 5, models: ["sql", "embed"], secretKeys: { own: "key" } } };
  const graphs = {
    embed: { engine: "vllm-serve", model: "intfloat/e5-small-v2", servedName: "embed" },
    mine: { ...custom({ a: { command: ["a"] } }), image: "a/b:1.4.2" },
  };
  const plan = rehearsed({
    graph: {
      model: "/models/a",
      servedName: "chat",
      mounts: { "/models": { claim: "models" } },
      lora: { sql: "/models/sql" },
      scale: { max: "2P2D" },
      apiKeys: ["a", "b"],
    },
    stack: { namespace: "live", existingNamespace: true, endpoint: { teams }, graphs },
    secrets: [],
  });
  assert.deepEqual([briefly(plan), plan.namespace], [[], "tandem-lab"]);
  const [{ servedName, settings }] = plan.graphs;
  assert.deepEqual(
    [plan.graphs.length, servedName, settings.apiKeys, settings.scale.max],
    [1, "chat", ["a", "b"], "2P2D"],
  );
  assert.deepEqual(plan.endpoint.teams.search, { requestsPerMinute: 5, models: ["sql"], apiKeys: ["default", "own"] });
  assert.match(
    plan.spec.omissions.join(" "),
    /chat loads none of its adapters.*takes the tokenizer.*embed is left out.*mine is left out.*pools, namespace/,
  );
});

test("a graph reloads in a rehearsal just when the real one would", () => {
  const changes = [
    {},
    { dtype: "float16" },
    { topology: "2P2D" },
    { image: "example.com/dynamo:1.4.1" },
    { apiKeys: ["b"] },
    { env: { A: "b" } },
  ];
  const pattern = (plan) =>
    changes.map((graph) => plan({ graph }).graphs[0].generation === plan({}).graphs[0].generation);
  assert.deepEqual(pattern(rehearsed), pattern(planWith));
  assert.deepEqual(new Set(pattern(planWith)), new Set([true, false]));
});
