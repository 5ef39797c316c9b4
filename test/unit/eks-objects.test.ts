import assert from "node:assert/strict";
import { test } from "node:test";
import { renderObjects } from "../../components/program/render.ts";
import { planWith } from "../support/planned.ts";

test("on EKS, a load balancer has the stack's tags and an hour's patience, unless the user says otherwise", async () => {
  const prefix = "service.beta.kubernetes.io/aws-load-balancer";
  const [timeout, tags] = [`${prefix}-connection-idle-timeout`, `${prefix}-additional-resource-tags`];
  const plan = planWith({
    pool: { accelerator: null, instanceType: "m7i.large", nodes: 1 },
    graph: { engine: "mocker", image: null, expose: { type: "LoadBalancer" } },
    stack: {
      cluster: { eks: { region: "us-west-2", tags: { team: "ml" } } },
      endpoint: { expose: { type: "LoadBalancer", annotations: { [timeout]: "90" } } },
    },
  });
  const balancers = (await renderObjects(plan)).filter(
    ({ spec }) => (spec as { type?: string })?.type === "LoadBalancer",
  );
  assert.deepEqual(
    balancers.map(({ metadata: { annotations = {} } }) => `${annotations[timeout]} ${annotations[tags]}`).sort(),
    ["3600", "90"].map((seconds) => `${seconds} team=ml,tandem:stack=tandem/lab`),
  );
});

test("nothing waits for a pod on hybrid servers before one has joined, whatever the stack has", async () => {
  const onServers = async (nodes: number) => {
    const plan = planWith({
      pool: { hybrid: true, nodes },
      graph: { topology: "1P1D", scale: { max: "2P2D", idleAfter: "30m" } },
      stack: {
        cluster: { eks: { region: "us-west-2", hybrid: { nodeCidrs: ["10.80.0.0/16"], podCidrs: ["10.85.0.0/16"] } } },
        endpoint: {},
        monitoring: { namespace: "monitoring" },
        graphs: { parked: { engine: "mocker", model: "Qwen/Qwen3-8B", topology: "0A" } },
      },
    });
    const awaited = (await renderObjects(plan)).filter(({ kind }) =>
      /^(Deployment|StatefulSet|Job|APIService)$/.test(kind),
    );
    return awaited.filter(({ metadata }) => metadata.namespace !== "kube-system").map(({ metadata }) => metadata.name);
  };
  assert.deepEqual(await onServers(0), []);
  const joined = await onServers(1);
  for (const name of ["tandem-endpoint", "keda-operator", "parked-proxy"]) assert.ok(joined.includes(name), name);
});
