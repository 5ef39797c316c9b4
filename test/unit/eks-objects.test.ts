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
