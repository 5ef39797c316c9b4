// One worker across several nodes. Each rank is a StatefulSet, and the pods of one index form a group.
import { label } from "../../release/contract.ts";
import { literal } from "../env.ts";
import { groupServiceName } from "../names.ts";
import type { GraphShape, Workload } from "../types/graphs.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";

export const groupPort = 29400;

// vLLM's ranks cannot rejoin each other. Each holds a connection to the leader for as long as its engine runs, and
// exits when one closes, so the kubelet restarts them all.
export const groupSupervisor = `
import select, signal, socket, subprocess, sys, time
leader, port, rank, size, *engine = sys.argv[1:]
child = None
signal.signal(signal.SIGTERM, lambda *_: child.terminate() if child else sys.exit(0))
if rank == "0":
    with socket.create_server(("", int(port))) as server:
        peers = [server.accept()[0] for _ in range(int(size) - 1)]
else:
    peers = []
    while not peers:
        try:
            peers = [socket.create_connection((leader, int(port)), 5)]
        except OSError:
            time.sleep(1)
    # The leader drains first, and its exit ends this rank.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
for peer in peers:
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (socket.TCP_KEEPIDLE, 10), (socket.TCP_KEEPINTVL, 5), (socket.TCP_KEEPCNT, 4):
        peer.setsockopt(socket.IPPROTO_TCP, option, value)
child = subprocess.Popen(engine)
while child.poll() is None:
    if select.select(peers, [], [], 0.5)[0]:
        child.kill()
        sys.exit("Another node of this worker stopped, so this one restarts with it.")
sys.exit(child.returncode)
`;

/** Splits a worker's workload into one for each of its nodes. */
export function splitIntoRanks(
  stack: StackShape,
  graph: GraphShape,
  generation: string,
  whole: Workload,
  size: number,
): Workload[] {
  // A StatefulSet's name may have 52 characters at most.
  const nameOf = (rank: number) => `${graph.name}-${whole.role}-${generation}-${rank}`;
  const leader = `${nameOf(0)}-$(POD_INDEX).${groupServiceName(graph.name, generation)}.${stack.namespace}.svc`;
  const index = {
    name: "POD_INDEX",
    valueFrom: { fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" } },
  };
  return Array.from({ length: size }, (_, rank) => {
    const { metadata, spec } = whole.template;
    const labels = Object.entries(metadata.labels).filter(([key]) => rank === 0 || key !== label.entry);
    // Only the leader serves metrics.
    const annotations = Object.entries(metadata.annotations ?? {}).filter(
      ([key]) => rank === 0 || !key.startsWith("prometheus.io/"),
    );
    const containers = spec.containers.map((container) => {
      if (container.name !== "main") return container;
      const { startupProbe, readinessProbe, livenessProbe, ports, lifecycle, ...serverless } = container;
      const place = [leader, String(groupPort), String(rank), String(size)];
      return {
        ...(rank === 0 ? container : serverless),
        command: ["python3", "-c", literal(groupSupervisor), ...place, ...(container.command ?? [])],
        args: [
          ...(container.args ?? []),
          ...[
            "--distributed-executor-backend",
            "mp",
            "--nnodes",
            String(size),
            "--node-rank",
            String(rank),
            "--master-addr",
            leader,
          ],
          ...(rank === 0 ? [] : ["--headless"]),
        ],
        env: [...(container.env ?? []), index],
      };
    });
    const template: PodTemplate = {
      metadata: {
        labels: { ...Object.fromEntries(labels), "tandem/rank": String(rank) },
        ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
      },
      spec: { ...spec, containers },
    };
    return { ...whole, name: nameOf(rank), kind: "StatefulSet", template };
  });
}
