// What a pod needs in order to hold cards and work with them.
import { families } from "../../catalog/families.ts";
import { claimTemplateName } from "../names.ts";
import { cardsPerPod } from "../pools/capacity.ts";
import { defaultMemoryGiB, usualLimitOf } from "../pools/host-memory.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { Container, PodSpec, SecurityContext } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, lockedDown } from "./base.ts";
import { needsPtrace } from "./collectives.ts";
import { stepResources } from "./steps.ts";

// A node can advertise cards that no pod can open, and a download can take an hour.
const cardCheck = `
import glob, os, sys
pattern, wanted, pool = sys.argv[1], int(sys.argv[2]), sys.argv[3]
devices = [path for path in sorted(glob.glob(pattern)) if "control" not in path]
if len(devices) < wanted:
    sys.exit(f"This pod was given {wanted} card(s) and sees {len(devices)} at {pattern}. Check the driver and the device plugin on the node.")
opened, failure = 0, None
for path in devices:
    try:
        os.close(os.open(path, os.O_RDWR))
        opened += 1
    except PermissionError:
        failure = f"{path} belongs to group {os.stat(path).st_gid}, which this pod is not in. Add it to pools.{pool}.groups."
    except OSError as error:
        failure = f"{path} cannot be opened: {error.strerror}. Check the card on the node, and that no other process holds it."
if opened < wanted:
    sys.exit(failure)
`;

const coresPerCard = 2;

/** Multus reads this, and gives the pod an interface on each network. */
export const networksAnnotation = "k8s.v1.cni.cncf.io/networks";

/** The resource of the RDMA adapters, for a role that uses them. */
export function rdmaOf(graph: GraphShape, role: RolePlan): string | undefined {
  // An encoder's embeddings take the same network as the KV cache.
  const direct = graph.disaggregated && graph.settings.kvTransfer === "direct";
  return direct || role.nodesPerReplica > 1 ? role.pool.rdmaResource : undefined;
}

export interface CardAccess {
  resources: NonNullable<Container["resources"]>;
  securityContext: SecurityContext;
  folders: Folder[];
  initContainers: Container[];
  /** What the steps that need no card must hold all the same. */
  stepResources?: Container["resources"];
  spec: Partial<PodSpec>;
}

export function cardAccess(stack: StackShape, graph: GraphShape, role: RolePlan, privileged = false): CardAccess {
  const { pool, settings } = role;
  const family = families[pool.accelerator.family];
  const cards = cardsPerPod(role);
  const computes = !graph.engine.simulated && settings.cards !== 0;
  const dra = cards > 0 && pool.settings.allocation === "dra";
  const rdma = rdmaOf(graph, role);
  const held = dra
    ? { claims: [{ name: "cards" }] }
    : cards > 0
      ? { limits: { [pool.accelerator.resource ?? ""]: String(cards) } }
      : {};
  // No estimate of a real engine's memory has been tried on a card, and a limit that is too low ends a sound worker.
  const memoryLimit = settings.memoryLimit ?? (graph.engine.simulated ? usualLimitOf(settings) : undefined);
  const stepWithCards = { ...stepResources, ...held, limits: { ...stepResources.limits, ...held.limits } };
  const limits = {
    ...held.limits,
    ...(memoryLimit && { memory: memoryLimit }),
    ...(rdma && { [rdma]: "1" }),
    ...(settings.hugePages && { "hugepages-2Mi": settings.hugePages }),
  };

  const needed = [...(rdma ? ["IPC_LOCK"] : []), ...(needsPtrace(graph, role) ? ["SYS_PTRACE"] : [])];
  // Intel's own vLLM pod for OpenShift goes without the family's capabilities.
  const usual = stack.settings.openShift ? [] : family.capabilities;
  const add = computes && cards > 0 ? [...usual, ...needed] : [];
  const asRoot = { runAsUser: 0, runAsNonRoot: false };
  const securityContext = privileged
    ? { ...asRoot, privileged }
    : add.length > 0
      ? { ...lockedDown, ...asRoot, capabilities: { drop: ["ALL"], add } }
      : lockedDown;
  const sharedMemory = settings.sharedMemory ?? "8Gi";
  const check: Container = {
    name: "check-card",
    image: role.image,
    command: ["python3", "-c", cardCheck, family.devices ?? "", String(cards), pool.name],
    // An init container's cards are the ones that the main container then gets.
    resources: stepWithCards,
    securityContext,
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  return {
    resources: {
      requests: {
        cpu: settings.cpu ?? (computes ? (cards > 0 ? String(cards * coresPerCard) : "500m") : "50m"),
        memory: settings.memory ?? (computes ? `${defaultMemoryGiB(graph, role)}Gi` : "256Mi"),
      },
      ...held,
      ...(Object.keys(limits).length > 0 && { limits }),
    },
    securityContext,
    folders: [
      ...(sharedMemory
        ? [
            {
              volume: { name: "shared-memory", emptyDir: { medium: "Memory", sizeLimit: String(sharedMemory) } },
              path: "/dev/shm",
            },
          ]
        : []),
      ...(settings.hugePages
        ? [{ volume: { name: "huge-pages", emptyDir: { medium: "HugePages" } }, path: "/dev/hugepages" }]
        : []),
    ],
    initContainers: computes && cards > 0 ? [check] : [],
    // Habana's runtime gives a container the ports of its cards, and one without cards the ports of all.
    stepResources: computes && cards > 0 && pool.settings.scaleOutPorts ? stepWithCards : undefined,
    spec: {
      nodeSelector: pool.placement.nodeSelector,
      tolerations: pool.placement.tolerations,
      runtimeClassName: computes ? pool.settings.runtimeClass : undefined,
      ...(dra && {
        resourceClaims: [{ name: "cards", resourceClaimTemplateName: claimTemplateName(pool.objectName, cards) }],
      }),
      // Spreading single cards over the nodes would leave no node whole for a worker that needs many.
      ...(cards > 1 && { topologySpreadConstraints: undefined }),
    },
  };
}
