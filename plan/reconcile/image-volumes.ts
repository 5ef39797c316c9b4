// Whether the nodes can mount the images that hold a graph's models.
import { type Finding, refusal } from "../../settings/finding.ts";
import type { Plan } from "../types/stack.ts";
import { atLeast } from "../versions.ts";
import { isSelected, type NodeObject, nodesIn } from "./nodes.ts";
import type { Snapshot } from "./snapshot.ts";

/** The first releases that mount an image with no feature gate to turn on. */
const firstReleases: Record<string, string> = { Kubernetes: "1.35", containerd: "2.1", "cri-o": "1.31" };

function obstacleOn({ status }: NodeObject): string | undefined {
  const { kubeletVersion = "", containerRuntimeVersion = "" } = status?.nodeInfo ?? {};
  for (const each of [containerRuntimeVersion, `Kubernetes://${kubeletVersion}`]) {
    const [, program = "", version = ""] = /^(.+):\/\/v?(\d+\.\d+)/.exec(each) ?? [];
    const first = firstReleases[program];
    if (first && !atLeast(version, first)) return `${program} ${version}, and that takes ${first}`;
  }
  return undefined;
}

export function imageVolumeFindings(plan: Plan, snapshot: Snapshot): Finding[] {
  return plan.graphs.flatMap(({ path, workloads }) => {
    const pods = workloads
      .map(({ template }) => template.spec)
      .filter(({ volumes }) => volumes?.some(({ image }) => image));
    const nodes = nodesIn(snapshot).filter((node) => pods.some((pod) => isSelected(plan, node, pod.nodeSelector)));
    const unable = nodes.find(obstacleOn);
    if (!unable) return [];
    const remedy =
      "Upgrade it, or copy the model to an S3 store. If the feature gate ImageVolume is on, set allow: [no-image-volumes].";
    const message = `Node ${unable.metadata.name} cannot mount an image: it has ${obstacleOn(unable)}. ${remedy}`;
    return [refusal("no-image-volumes", `${path}.model`, message)];
  });
}
