import { dynamoReleases, workerImagePins } from "../../catalog/dynamo.ts";
import { type Finding, refusal } from "../../settings/finding.ts";
import { engineSettings, type RoleSettings } from "../../settings/graphs/role.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import { parseTopology } from "../../settings/graphs/topology.ts";
import type { ModelSource } from "../../settings/models.ts";
import { suggestion } from "../../settings/nearest.ts";
import { choice, seconds } from "../../settings/values.ts";
import { withChosenSettings } from "../engines/chosen-settings.ts";
import { engineFor, engineNames, engines } from "../engines/index.ts";
import { loadPathOf } from "../engines/weights.ts";
import { describeModel, fitRole } from "../fit/index.ts";
import { mirrored, sortedEntries } from "../names.ts";
import { anyNode } from "../pools/index.ts";
import { cardsOf, layoutOf } from "../roles/layout.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { Engine, GraphShape, RolePlan } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { isMakersVllmImage, minorOf, profileOf, versionInTag, workerImageNamed } from "../versions.ts";

/** A gap in a graph's settings that leaves nothing to plan. */
class Unplannable extends Error {
  readonly findings: Finding[];
  constructor(...findings: Finding[]) {
    super();
    this.findings = findings;
  }
}

interface RoleSource {
  name: string;
  component: string;
  replicas: number;
  path: string;
  own: RolePlan["settings"];
}

function roleSources(path: string, settings: GraphSettings, engine: Engine): RoleSource[] {
  if (!engine.userPrograms) {
    return parseTopology(settings.topology).map(([name, replicas]) => ({
      name,
      component: name,
      replicas,
      path: `${path}.${name}`,
      own: settings[name] ?? {},
    }));
  }
  return sortedEntries(settings.components).map(([name, own]) => ({
    name,
    component: name === "frontend" ? name : "worker",
    replicas: own.replicas,
    path: `${path}.components.${name}`,
    own,
  }));
}

function poolFor(stack: StackShape, named: string | undefined, path: string, needsCards: boolean): PoolPlan {
  const names = Object.keys(stack.settings.pools);
  const name = named ?? (names.length === 1 ? names[0] : undefined);
  const pool = stack.pools.find((each) => each.name === name);
  if (pool) return pool;
  // A pool that could not be planned has a finding of its own.
  if (name && names.includes(name)) throw new Unplannable();
  if (!name && !needsCards) return anyNode(stack);
  const message =
    names.length === 0
      ? "This graph has no pool to run on. Add one, as in pools: { gaudi: { accelerator: gaudi3, nodes: [gaudi-01] } }."
      : name
        ? `There is no pool ${name}. ${suggestion(name, names)}`
        : `The stack has several pools. Set pool to one of: ${names.join(", ")}.`;
  throw new Unplannable(refusal("pool", path, message));
}

const holds = (value: unknown, item: string | undefined) =>
  value !== undefined &&
  (item === undefined || (Array.isArray(value) ? value : Object.keys(value ?? {})).includes(item));

function planRole(stack: StackShape, path: string, graph: GraphSettings, engine: Engine, source: RoleSource): RolePlan {
  const { own } = source;
  const common: RoleSettings = Object.fromEntries(Object.entries(graph).filter(([key]) => key in engineSettings));
  const settings = {
    ...common,
    ...own,
    args: [...(common.args ?? []), ...(own.args ?? [])],
    env: { ...common.env, ...own.env },
    secretEnv: { ...common.secretEnv, ...own.secretEnv },
  };
  const pathOf: RolePlan["pathOf"] = (key, item) => `${holds(own[key], item) ? source.path : path}.${key}`;
  const cards = own.cards ?? cardsOf(layoutOf(settings));
  const needsCards = engine.simulated ? stack.pools.length > 0 : cards > 0;
  const pool =
    cards === 0 && !settings.pool ? anyNode(stack) : poolFor(stack, settings.pool, pathOf("pool"), needsCards);
  const published = engine.defaultImage?.(pool);
  const image = settings.image ?? (published && mirrored(published, stack.settings.registry.mirror));
  if (!image) {
    throw new Unplannable(
      refusal(
        "required",
        `${path}.image`,
        `No image is published for engine ${engine.name} on ${pool.accelerator.title}. Set image.`,
      ),
    );
  }
  const { name, component, replicas } = source;
  const cardsPerReplica = pool.accelerator.resource ? cards : 0;
  return {
    name,
    component,
    replicas,
    pool,
    image,
    cardsPerReplica,
    nodesPerReplica: settings.nodesPerWorker ?? 1,
    settings,
    pathOf,
  };
}

function dynamoOf(
  path: string,
  settings: GraphSettings,
  engine: Engine,
  image: string,
): NonNullable<GraphShape["dynamo"]> {
  if (isVllmWorker(engine) && isMakersVllmImage(image)) {
    const version = workerImageNamed(image)?.dynamo ?? settings.dynamo?.replace(/^v/, "");
    if (version) return { version, profile: profileOf(version) };
    const message = `${image} holds no Dynamo, and Tandem has none for its vLLM. Remove image, or run it with engine: ${engineFor.withoutDynamo.name}.`;
    throw new Unplannable(refusal("required", `${path}.image`, message));
  }
  const tagged = versionInTag(image);
  // The tag of a user's own components may count their releases. Tandem writes no flags for them, so it can guess.
  const guessed = engine.userPrograms && !(minorOf(tagged ?? "") in dynamoReleases);
  const version = settings.dynamo?.replace(/^v/, "") ?? (guessed ? workerImagePins.dynamo : tagged);
  if (version) return { version, profile: profileOf(version) };
  const message = `Dynamo's flags differ by release, and the tag of ${image} does not start with a version. Set it, as in dynamo: "1.4.2".`;
  throw new Unplannable(refusal("required", `${path}.dynamo`, message));
}

const engineChoice = choice(engineNames);

/** Fills in a graph's defaults; or adds to `findings` what is missing, and returns nothing. */
export function shapeGraph(
  stack: StackShape,
  name: string,
  source: ModelSource | undefined,
  findings: Finding[],
): GraphShape | undefined {
  const given = stack.settings.graphs[name] as GraphSettings;
  const path = `graphs.${name}`;
  const chosen = engineChoice.safeParse(given.engine ?? engineFor.default.name, { jitless: true });
  const engine = engines.find((each) => each.name === chosen.data);
  if (!engine) return void findings.push(refusal("value", `${path}.engine`, chosen.error?.issues[0]?.message ?? ""));
  const settings = { ...given, engine: engine.name };
  const sources = roleSources(path, settings, engine);
  const missing =
    sources.length === 0
      ? [
          refusal(
            "required",
            `${path}.components`,
            "A custom graph runs your own programs. Add components, each with a command.",
          ),
        ]
      : !settings.model && !engine.userPrograms
        ? [
            refusal(
              "required",
              `${path}.model`,
              "This graph does not say what to serve. Set model, as in Qwen/Qwen3-0.6B.",
            ),
          ]
        : [];
  try {
    const roles = sources.map((each) => planRole(stack, path, settings, engine, each));
    if (missing.length > 0) throw new Unplannable();
    const has = (role: string) => !engine.userPrograms && roles.some((each) => each.name === role);
    const graph: GraphShape = {
      name,
      path,
      settings,
      engine,
      dynamo: engine.dynamo ? dynamoOf(path, settings, engine, roles[0]?.image ?? "") : undefined,
      model: describeModel(settings.model, source),
      revision: settings.revision ?? source?.revision,
      servedName: settings.servedName ?? (engine.servesByPath ? loadPathOf({ settings, engine }) : settings.model),
      roles,
      disaggregated: has("prefill"),
      multimodal: settings.multimodal ?? has("encode"),
      startupSeconds: seconds(settings.startupTimeout ?? (engine.simulated ? "10m" : "2h")),
      drainSeconds: seconds(settings.drainTimeout),
      parked: roles.some(({ pool, replicas }) => pool.nodeCount === 0 || replicas === 0),
    };
    const completed = roles.map((role) => withChosenSettings(graph, role));
    return { ...graph, roles: completed.map((role) => ({ ...role, ...fitRole(graph, role) })) };
  } catch (error) {
    if (!(error instanceof Unplannable)) throw error;
    findings.push(...missing, ...error.findings);
    return undefined;
  }
}
