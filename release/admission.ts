// A graph's network policy takes moments to learn of a new pod, such as a Job's. Until then it refuses the pod's requests.
import type { Clock, Pod } from "./cluster.ts";
import { httpPort } from "./contract.ts";
import { Refusal, send } from "./http.ts";
import { readyEntries } from "./situation.ts";

const patienceSeconds = 30;

/** Waits until each ready pod that takes requests gives any answer. Pods that stay silent are the caller's to judge. */
export async function waitForAdmission(
  clock: Clock,
  reach: (pod: Pod, port: number) => Promise<string>,
  pods: Pod[],
): Promise<void> {
  const deadline = clock.now() + patienceSeconds;
  for (const pod of readyEntries(pods)) {
    const endpoint = { url: await reach(pod, httpPort), answerSeconds: 5 };
    const isAdmitted = () =>
      send(endpoint, "/health", undefined).then(
        () => true,
        (error) => error instanceof Refusal,
      );
    while (clock.now() < deadline && !(await isAdmitted())) await clock.sleep(1);
  }
}
