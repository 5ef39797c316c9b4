import { dynamoProfiles, dynamoReleases, dynamoSince } from "../../../catalog/dynamo.ts";
import { error, warning } from "../../../settings/finding.ts";
import { roleNames } from "../../../settings/graphs/topology.ts";
import { isTree } from "../../../settings/merge.ts";
import { engineFor, engines } from "../../engines/index.ts";
import { poolingOf } from "../../engines/served-apis.ts";
import { membersOf } from "../../pods/member.ts";
import { isVllmWorker, optionalFeatures } from "../../types/engines.ts";
import { atLeast, dynamoInImage, minorOf } from "../../versions.ts";
import { firm, graphRule, roleRule } from "../rule.ts";
import { loadPathOf } from "../../engines/weights.ts";

const isSet = (value: unknown) => value !== undefined && !(isTree(value) && Object.keys(value).length === 0);
const offValues: unknown[] = [1, false, "never"];
const newest = Object.keys(dynamoReleases).at(-1) ?? "";

export const engineRules = [
  ...engines.flatMap(({ rule }) =>
    rule ? graphRule(rule.id, rule.about, (graph) => (graph.engine.rule === rule ? rule.check(graph) : [])) : [],
  ),

  firm(
    graphRule(
      "engine-topology",
      "The engine cannot play a role of the topology.",
      function* ({ engine, roles, settings, path }) {
        const foreign = roles.find(({ name }) => !engine.roles.some((role) => role === name));
        if (engine.userPrograms) {
          if (settings.topology !== "1A")
            yield error(`${path}.topology`, "A custom graph counts replicas on its components. Remove topology.");
        } else if (foreign) {
          const remedy = engine.roles.includes("prefill")
            ? "Remove it from the topology"
            : `Set topology: ${roles[0]?.replicas}A`;
          yield error(
            `${path}.topology`,
            `Engine ${engine.name} has no ${foreign.name} role. ${remedy}, or use engine: ${engineFor.default.name}.`,
          );
        } else if (engine.soleWorker && settings.topology !== "1A") {
          yield error(`${path}.topology`, `${engine.soleWorker} Set topology: 1A.`);
        }
      },
    ),
  ),
  graphRule("unused-setting", "A setting would have no effect with this engine or topology.", function* (graph) {
    const { engine, roles, settings, path } = graph;
    for (const key of optionalFeatures.filter((each) => !engine.features.includes(each))) {
      const role = roles.find((each) => isSet(each.settings[key as keyof typeof each.settings]));
      const value = role ? role.settings[key as keyof typeof role.settings] : settings[key];
      const isOff = /Parallel$|^nodesPerWorker$|^stallTimeout$/.test(key) && offValues.includes(value);
      if (!isSet(value) || isOff) continue;
      const takers = engines.filter((each) => !each.simulated && each.features.includes(key));
      yield error(
        role?.pathOf(key as keyof typeof role.settings) ?? `${path}.${key}`,
        `Engine ${engine.name} has no use for ${key}. Remove it, or use engine: ${takers[0]?.name}.`,
      );
    }
    if (settings.gate?.path && !engine.userPrograms && !poolingOf(graph)) {
      yield error(
        `${path}.gate`,
        `Engine ${engine.name} has no use for gate.path. Ask the model under gate.questions, or use engine: ${engineFor.userPrograms.name}.`,
      );
    }
    if (!engine.dynamo && settings.router !== "round-robin") {
      yield error(
        `${path}.router`,
        `Engine ${engine.name} runs without Dynamo's router. Remove router, or use engine: ${engineFor.default.name}.`,
      );
    }
    // Warnings, so that a stack can change the engine or topology of the file that it extends.
    const { replicas, ...frontend } = settings.frontend;
    if ((replicas > 1 || isSet(frontend)) && membersOf(graph).every(({ role }) => role)) {
      yield warning(
        `${path}.frontend`,
        "This graph does not run Dynamo's frontend, so these settings do nothing. Remove them.",
      );
    }
    for (const name of roleNames.filter((each) => settings[each] && !roles.some((role) => role.name === each))) {
      yield warning(
        `${path}.${name}`,
        `Topology ${settings.topology} has no ${name} role, so these settings do nothing. Remove them, or move them to the graph.`,
      );
    }
  }),
  graphRule(
    "dynamo-version",
    "The Dynamo release is too old for a setting, or newer than Tandem knows.",
    function* (graph, plan) {
      const { dynamo, settings, path, roles, engine } = graph;
      if (!dynamo || engine.userPrograms) return;
      const { version, profile } = dynamo;
      const at = `${path}.${settings.dynamo ? "dynamo" : "image"}`;
      if (!atLeast(version, dynamoProfiles[0].from)) {
        yield error(
          at,
          `Tandem knows Dynamo from ${dynamoProfiles[0].from} on, and this is ${version}. If that is not the image's Dynamo, set dynamo; otherwise use a newer image.`,
        );
        return;
      }
      if (!atLeast(newest, minorOf(version))) {
        yield warning(
          at,
          `Dynamo ${version} is newer than ${newest}, the last that Tandem knows, and gets its flags. If the tag is not Dynamo's version, set dynamo.`,
        );
      }
      const encodeSince = dynamoProfiles.find((each) => each.roleArgs.encode)?.from ?? "";
      const pooling = poolingOf(graph);
      const taskSince = pooling && engine.pooling?.tasks[pooling.task]?.since;
      const needs: [wanted: boolean, since: string, path: string, what: string][] = [
        [roles.some(({ name }) => !profile.roleArgs[name]), encodeSince, `${path}.topology`, "An encode role"],
        [
          graph.servedName !== (settings.model && loadPathOf(graph)),
          dynamoSince.servedName,
          `${path}.servedName`,
          "A served name, which an older frontend tries to download,",
        ],
        [
          isVllmWorker(engine) && (graph.disaggregated || roles.some((role) => role.settings.kvOffloadGiB)),
          dynamoSince.transferConfig,
          at,
          "Moving a KV cache off an Intel card",
        ],
        [taskSince !== undefined, taskSince ?? "", pooling?.path ?? path, `A worker for task ${pooling?.task}`],
        [isSet(settings.lora), dynamoSince.lora, `${path}.lora`, "LoRA"],
        [
          plan.settings.discovery === "kubernetes",
          dynamoSince.kubernetesDiscovery,
          "discovery",
          "Kubernetes discovery",
        ],
        [
          roles.some((role) => role.nodesPerReplica > 1),
          dynamoSince.headless,
          `${path}.nodesPerWorker`,
          "A worker across nodes",
        ],
        [
          !["round-robin", "random", "kv"].includes(settings.router),
          dynamoSince.loadRouters,
          `${path}.router`,
          `Router ${settings.router}`,
        ],
      ];
      for (const [wanted, since, place, what] of needs) {
        if (wanted && !atLeast(version, since))
          yield error(
            place,
            `${what} needs Dynamo ${since} or later, and graph ${graph.name} has ${version}. Use a newer image, or remove it.`,
          );
      }
    },
  ),
  graphRule("mixed-versions", "The images of one graph hold different Dynamo releases.", function* (graph) {
    const { dynamo, settings, roles, path, engine } = graph;
    if (!dynamo || engine.userPrograms) return;
    for (const { image, role } of membersOf(graph)) {
      const at = role?.pathOf("image") ?? `${path}${settings.frontend.image ? ".frontend" : ""}.image`;
      const version = image === roles[0]?.image ? undefined : dynamoInImage(image);
      if (version && minorOf(version) !== minorOf(dynamo.version)) {
        yield error(
          at,
          `This image is Dynamo ${version}, and the graph is ${dynamo.version}. Its parts must speak one protocol: use one release.`,
        );
      }
    }
  }),
  roleRule(
    "liveness-threshold",
    "A liveness probe restarts a worker after fewer than three misses.",
    function* (role, graph) {
      const probe = graph.workloads.find((each) => each.role === role.name)?.template.spec.containers[0]?.livenessProbe;
      if ((probe?.failureThreshold ?? 3) < 3) {
        yield warning(
          role.pathOf(role.settings.livenessProbe ? "livenessProbe" : "pod"),
          "One slow answer would restart this pod. Set failureThreshold to 3 or more.",
        );
      }
    },
  ),
  graphRule("no-gate", "A custom graph has no request that could prove it.", function* ({ gate, path, roles, engine }) {
    if (!gate)
      yield warning(
        path,
        "No request can prove this graph, so it gets no proxy and is not verified. Set model, or add a frontend component and a gate.",
      );
    else if (gate.kind === "route" && engine.userPrograms && !roles.some(({ name }) => name === "frontend")) {
      yield error(`${path}.gate`, "The gate has nobody to ask. Name the component that listens on port 8000 frontend.");
    }
  }),
];
