import * as k8s from "@pulumi/kubernetes";
import { roundsOf } from "../../plan/graphs/rounds.ts";
import { componentLabels } from "../../plan/labels.ts";
import { roundAccount, roundPermissions, roundPod } from "../../plan/pods/release.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { createAccount } from "../access.ts";
import { after, declare, metadata, type Scope } from "../scope.ts";
import { roundEntry } from "./release-program.ts";

// A round of many long questions, on a graph that is busy.
const longestRoundSeconds = 3600;

/** The CronJob that asks the live generation again. After a failed release it keeps the old generation's questions. */
export function createRounds(scope: Scope, plan: Plan, graph: GraphPlan): void {
  const rounds = roundsOf(plan, graph);
  if (!rounds) return;
  const { name } = graph;
  const { schedule, minutes, spec } = rounds;
  const account = createAccount(scope, roundAccount(name), roundPermissions(name));
  const job = {
    template: roundPod(plan, spec, roundEntry),
    backoffLimit: 0,
    activeDeadlineSeconds: (spec.waitSeconds ?? 0) + longestRoundSeconds,
  };
  declare(
    scope,
    k8s.batch.v1.CronJob,
    `${scope.name}-round`,
    {
      metadata: metadata(scope, `${name}-round`, componentLabels("round", name)),
      spec: {
        schedule,
        suspend: false,
        concurrencyPolicy: "Forbid",
        // Without a deadline, Kubernetes counts every round that it has missed, and complains past 100.
        startingDeadlineSeconds: 60 * minutes,
        successfulJobsHistoryLimit: 1,
        failedJobsHistoryLimit: 1,
        jobTemplate: { spec: job },
      },
    },
    { ...after(scope, ...account), afterReleases: [name] },
  );
}
