// The autoscaler and a release would undo each other's sizes, so it rests while one runs.
import { type Api, ApiError } from "./api.ts";
import type { Clock } from "./cluster.ts";
import { label, patienceOf, type ReleaseSpec } from "./contract.ts";
import type { Metadata } from "./objects.ts";

const paused = "autoscaling.keda.sh/paused";

interface ScaledObject {
  metadata: Metadata;
  status?: { conditions?: { type: string; status: string }[] };
}

export function autoscalerOf(api: Api, spec: ReleaseSpec, clock: Clock) {
  const path = `/apis/keda.sh/v1alpha1/namespaces/${spec.namespace}/scaledobjects`;
  // Only the Job of a graph that has any may list them.
  const list = (): Promise<ScaledObject[]> =>
    api(
      "GET",
      `${path}?${new URLSearchParams({ labelSelector: `${label.graph}=${spec.graph},${label.generation}` })}`,
    ).then(
      (text) => (JSON.parse(text) as { items: ScaledObject[] }).items,
      (error: Error) => (error instanceof ApiError && [403, 404].includes(error.status) ? [] : Promise.reject(error)),
    );
  const mark = ({ metadata }: ScaledObject, value: string | null) =>
    api("PATCH", `${path}/${metadata.name}`, { metadata: { annotations: { [paused]: value } } });
  const rests = ({ status }: ScaledObject) =>
    status?.conditions?.some((each) => each.type === "Paused" && each.status === "True");

  return {
    async pause(): Promise<void> {
      let all = await list();
      for (const each of all) await mark(each, "true");
      // A KEDA that does not answer scales nothing either.
      for (
        const deadline = clock.now() + patienceOf(spec);
        !all.every(rests) && clock.now() < deadline;
        all = await list()
      )
        await clock.sleep(0.5);
    },
    /** For the generation that is live. After a release that succeeds, only for the roles that still scale. */
    async resume(live: string | undefined, released: boolean): Promise<void> {
      for (const each of await list()) {
        const { [label.generation]: generation, [label.role]: role = "" } = each.metadata.labels ?? {};
        if (generation === live && (!released || spec.scaling?.most[role])) await mark(each, null);
      }
    },
  };
}
