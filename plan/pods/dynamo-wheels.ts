// The step that adds Dynamo to a pod that runs a maker's vLLM image.
import { families } from "../../catalog/families.ts";
import { requirementOf, wheelsOf } from "../../catalog/worker-images.ts";
import { homeFolder } from "../engines/launch.ts";
import { isUnder } from "../names.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { minorOf, workerImageNamed } from "../versions.ts";
import { type Folder, scratch } from "./base.ts";
import { nodeCache, scratchCache, sharedCache } from "./cache.ts";
import { addDynamo, checkDynamo, type WheelsOrder } from "./dynamo-scripts.ts";
import { homeEnv, mountedFolders } from "./models.ts";
import { networkEnv, networkFolders } from "./network.ts";
import type { Step } from "./steps.ts";

export const dynamoFolder = "/opt/tandem-dynamo";
const packagesFolder = `${dynamoFolder}/packages`;

export interface AddedDynamo {
  step: Step;
  /** What the main container needs in order to import it. */
  folder: Folder;
  env: Env;
}

function sourceOf(index: string | undefined): WheelsOrder["source"] {
  if (!index) return { flags: [], title: "the Python package index" };
  if (index.startsWith("/")) return { flags: ["--no-index", `--find-links=${index}`], title: index };
  // pip passes over an index without TLS unless it is told to trust it. The hashes guard the files.
  const trust = index.startsWith("http:") ? [`--trusted-host=${index.split("/")[2]}`] : [];
  return { flags: [`--index-url=${index}`, ...trust], title: index };
}

/** Nothing for an image that holds Dynamo already. `role` is absent for the frontend, which needs no NIXL. */
export function addedDynamo(
  stack: StackShape,
  graph: GraphShape,
  { image, settings, role }: Pick<RolePlan, "image" | "settings"> & { role?: RolePlan },
): AddedDynamo | undefined {
  const base = isVllmWorker(graph.engine) ? workerImageNamed(image) : undefined;
  if (!base) return undefined;
  const { pythonIndex } = stack.settings.registry;
  const cache = sharedCache(stack) ?? nodeCache(stack, role?.pool) ?? scratchCache;
  const order: WheelsOrder = {
    python: base.python,
    vllm: minorOf(base.vllm),
    requirements: (role ? wheelsOf(base) : base.dynamoWheels).map(requirementOf),
    source: sourceOf(pythonIndex),
    cache: `${cache.path}/wheels`,
    target: packagesFolder,
  };
  const usesNixl = role !== undefined && graph.roles.length > 1;
  const packages = scratch("dynamo", dynamoFolder);
  const wheelFolders = mountedFolders(graph).filter(({ path }) => pythonIndex && isUnder(pythonIndex, path));
  const pythonPath = [packagesFolder, ...base.pythonPath];
  // PyTorch loads the cards' plugin, which has to be told where it may write.
  const cardEnv = role && families[role.pool.accelerator.family].tunables;
  const ownPath = settings.env?.PYTHONPATH;
  return {
    step: {
      name: "add-dynamo",
      python: [addDynamo, JSON.stringify(order), checkDynamo, ...(usesNixl ? ["nixl"] : [])],
      // Its home is not the main container's, whose user may be another.
      folders: [packages, { ...packages, path: homeFolder }, cache, ...networkFolders(stack), ...wheelFolders],
      env: { ...homeEnv, ...cardEnv, ...networkEnv(stack), PYTHONPATH: pythonPath.join(":") },
      workingDir: homeFolder,
    },
    folder: { ...packages, readOnly: true },
    env: { PYTHONPATH: [...(ownPath ? [ownPath] : []), ...pythonPath].join(":") },
  };
}
