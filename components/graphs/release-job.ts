import * as k8s from "@pulumi/kubernetes";
import { releaseSpecOf } from "../../plan/graphs/release-spec.ts";
import { componentLabels } from "../../plan/labels.ts";
import { digest } from "../../plan/names.ts";
import { releaseAccount, releasePermissions, releasePod } from "../../plan/pods/release.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { releaseSeconds } from "../../release/contract.ts";
import { createAccount } from "../access.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { after, declare, metadata, type Scope } from "../scope.ts";
import { releaseEntry } from "./release-program.ts";

// 128, plus SIGKILL or SIGTERM.
const killedExitCodes = [137, 143];

export const runsToItsVerdict = {
  // A pod that is evicted or killed runs again and carries on. A pod that fails by itself ends the Job through
  // `backoffLimit`: where the provider waits for the Job, it would not notice a `FailJob` rule.
  backoffLimit: 0,
  podReplacementPolicy: "Failed",
  podFailurePolicy: {
    rules: [
      { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
      { action: "Ignore", onExitCodes: { containerName: "main", operator: "In", values: killedExitCodes } },
    ],
  },
};

/** The Job that makes the graph's generation the live one. It runs again on any change, failure or drift. */
export function createReleaseJob(
  scope: Scope,
  plan: Plan,
  graph: GraphPlan,
  needs: Dependency[],
): Promise<k8s.batch.v1.Job> {
  const { name } = graph;
  const spec = releaseSpecOf(plan, graph);

  const account = createAccount(scope, releaseAccount(name), releasePermissions(spec));

  const labels = componentLabels("release", name);
  const template = releasePod(plan, graph, spec, releaseEntry);
  // Releases that are short of cards wait for each other.
  const queueLength = graph.update === "seamless" ? 1 : plan.graphs.length;
  const annotations = {
    "pulumi.com/replaceUnready": "true",
    "pulumi.com/timeoutSeconds": String(queueLength * releaseSeconds(spec)),
  };
  return declare(
    scope,
    k8s.batch.v1.Job,
    `${scope.name}-release`,
    {
      // A Job cannot be changed, so under one fixed name, one that a killed `up` left would block the next.
      metadata: metadata(scope, `${name}-release-${digest(template)}`, labels, annotations),
      spec: {
        template,
        ...runsToItsVerdict,
      },
    },
    { ...after(scope, ...account, ...needs), deleteBeforeReplace: true },
  );
}
