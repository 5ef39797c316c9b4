// What a pod that takes requests does between being deleted and being told to stop.
import { httpPort } from "../../release/contract.ts";
import { literal } from "../env.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Container } from "../types/pods.ts";

type Hook = NonNullable<Container["lifecycle"]>["preStop"];

// Time for every node to stop routing to a pod, before it stops accepting.
export const routingDelaySeconds = 3;

export const awaitRouting: Hook = { sleep: { seconds: routingDelaySeconds } };

const waitUntilUnused = `
import http.client, re, sys, time
port, quiet, longest = map(int, sys.argv[1:])

def sample():
    try:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=2)
        connection.request("GET", "/metrics")
        metrics = connection.getresponse().read().decode(errors="replace")
    except (OSError, http.client.HTTPException):
        metrics = ""
    values = lambda name: [float(each) for each in re.findall(f"(?m)^dynamo_frontend_{name}[{{ ].*?([^ ]+)$", metrics)]
    return sum(values("requests_total")), any(values("(?:active|inflight)_requests"))

began = used = time.monotonic()
before, _ = sample()
while time.monotonic() < min(used + quiet, began + max(quiet, longest)):
    time.sleep(0.5)
    ended, is_busy = sample()
    if is_busy or ended != before:
        used, before = time.monotonic(), ended
`;

/**
 * A Service with no ready pod goes on using those that are stopping. So a lone frontend that is evicted serves for as
 * long as requests reach it, which ends when its replacement is ready. Half of the grace period is left for its answers.
 */
export function serveWhileAsked({ drainSeconds }: GraphShape): Hook {
  const args = [httpPort, routingDelaySeconds, Math.floor(drainSeconds / 2)].map(String);
  return { exec: { command: ["python3", "-IS", "-c", literal(waitUntilUnused), ...args] } };
}
