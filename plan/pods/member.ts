// The pods of a generation: its workers and its frontend.
import { httpPort, label } from "../../release/contract.ts";
import { launchFrontend } from "../engines/dynamo.ts";
import { filesFolder, homeFolder } from "../engines/launch.ts";
import { pinnedCommit } from "../engines/revision.ts";
import { envList, literal } from "../env.ts";
import { isUnder } from "../names.ts";
import { cardsPerPod, podRoles } from "../pools/capacity.ts";
import { usualLimitOf } from "../pools/host-memory.ts";
import { isVllmWorker, type Launch } from "../types/engines.ts";
import type { GraphShape, RolePlan, Workload } from "../types/graphs.ts";
import type { Container, Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { isMakersVllmImage, workerImageNamed } from "../versions.ts";
import { inlineFiles, lockedDown, reserve, restrictedPod, scrapeAnnotations } from "./base.ts";
import { handOverSteps } from "./cache.ts";
import { cardAccess, networksAnnotation, rdmaOf } from "./cards.ts";
import { discoveryEnv, discoveryTunables } from "./discovery.ts";
import { shareHubAccess } from "./download.ts";
import { addedDynamo } from "./dynamo-wheels.ts";
import { splitIntoRanks } from "./group.ts";
import { offLeavingNodes } from "./leaving-nodes.ts";
import { openFilesHook } from "./open-files.ts";
import { commitEnv, modelAccess } from "./models.ts";
import { withUserUnlessAssigned } from "./openshift.ts";
import { changePod, changesOfRole, type PodChanges } from "./patch.ts";
import { probeFolders, probesOf } from "./probes.ts";
import { secretEnvOf } from "./secret-env.ts";
import { containerOf } from "./steps.ts";
import { awaitRouting, serveWhileAsked } from "./stopping.ts";
import { identityAnnotations } from "./weights.ts";

/** One kind of pod in a generation. `role` is absent for Dynamo's own frontend. */
export interface Member {
  name: string;
  component: string;
  replicas: number;
  image: string;
  settings: RolePlan["settings"];
  launch: Launch;
  takesRequests: boolean;
  role?: RolePlan;
}

export function membersOf(graph: GraphShape): Member[] {
  const members = podRoles(graph).map((role): Member => {
    const takesRequests =
      role.component === "frontend" ? Boolean(graph.settings.gate?.path ?? graph.servedName) : !graph.dynamo;
    return { ...role, role, launch: graph.engine.launch(graph, role), takesRequests };
  });
  if (!graph.dynamo || !graph.servedName || members.some(({ name }) => name === "frontend")) return members;
  const { frontend: settings } = graph.settings;
  const image = settings.image ?? graph.settings.image ?? members[0]?.image ?? "";
  const frontend = { name: "frontend", component: "frontend", replicas: settings.replicas, image, settings };
  return [{ ...frontend, launch: launchFrontend(graph), takesRequests: true }, ...members];
}

/** Whether any pod of the graph gets Dynamo from wheels as it starts. */
export const addsDynamo = (graph: GraphShape): boolean =>
  isVllmWorker(graph.engine) && membersOf(graph).some(({ image }) => workerImageNamed(image));

/** Where a member's settings are written. */
export const pathsOf = ({ role }: Member, { path }: GraphShape): RolePlan["pathOf"] =>
  role?.pathOf ?? ((key) => `${path}.frontend.${key}`);

/** The variables that Tandem sets on a member and that must hold. */
export const fixedEnv = (stack: StackShape, graph: GraphShape, member: Member, generation: string): Env => ({
  ...discoveryEnv(stack, graph, generation),
  ...modelAccess(stack, graph, generation, member.image, member.role?.pool).env,
  // An engine that is told the commit waits until the release has pinned one.
  ...(member.launch.args.includes(pinnedCommit) && commitEnv(graph, generation, false)),
  ...member.launch.env,
});

/**
 * The makers' images start in a folder that only root may enter, or in vLLM's source tree, which `python3 -m` would
 * import in place of the installed package.
 */
function workingDirOf({ engine }: GraphShape, { image, settings, launch }: Member): string | undefined {
  const startsBadly = engine.runsVllm && isMakersVllmImage(image);
  const hasFilesAtHome = launch.filesAt?.some((path) => isUnder(path, homeFolder));
  return startsBadly || hasFilesAtHome ? homeFolder : settings.workingDir;
}

/**
 * Kubernetes pulls a `latest` image for every container that starts. A worker could then restart into another build
 * than its steps checked and the gate passed, or wait for a registry that is away.
 */
const pullPolicyOf = (image: string): Pick<Container, "imagePullPolicy"> =>
  isMakersVllmImage(image) && image.endsWith(":latest") ? { imagePullPolicy: "IfNotPresent" } : {};

function workloadOf(stack: StackShape, graph: GraphShape, member: Member, generation: string): Workload {
  const { name, component, replicas, image, settings, launch, takesRequests, role } = member;
  const models = modelAccess(stack, graph, generation, image, role?.pool);
  const cards = role && cardAccess(stack, graph, role, launch.privileged);
  const dynamo = addedDynamo(stack, graph, member);
  const files = launch.files && inlineFiles(filesFolder, launch.files);
  const fileFolders = files ? (launch.filesAt ?? [filesFolder]).map((path) => ({ ...files.folder, path })) : [];
  const folders = [
    ...models.folders,
    ...(cards?.folders ?? []),
    ...fileFolders,
    ...(dynamo ? [dynamo.folder] : []),
    ...probeFolders(member),
  ];
  // Dynamo comes before the model: a fault in it shows in seconds, and a download can take an hour.
  const downloads = [...(dynamo ? [dynamo.step] : []), ...models.steps];
  const stepFolders = downloads.flatMap((step) => step.folders);
  const steps = [...handOverSteps([...folders, ...stepFolders]), ...downloads].map((step) => ({
    ...containerOf(step, image),
    ...(cards?.stepResources && { resources: cards.stepResources }),
  }));
  const pull = pullPolicyOf(image);
  const initContainers = [...(cards?.initContainers ?? []), ...steps].map((step) => ({ ...step, ...pull }));
  const ownArgs = launch.args.map((arg) => (arg === pinnedCommit ? arg : literal(arg)));
  const port = takesRequests
    ? { name: "http", containerPort: httpPort }
    : launch.metricsPort && { name: "metrics", containerPort: launch.metricsPort };
  const startHook = openFilesHook(graph, launch);
  const template = restrictedPod(stack, {
    labels: {
      [label.graph]: graph.name,
      [label.component]: component,
      [label.role]: name,
      [label.generation]: generation,
      ...(takesRequests && { [label.entry]: "true" }),
    },
    annotations: {
      ...scrapeAnnotations(launch.metricsPort),
      ...files?.annotations,
      ...identityAnnotations(stack, graph),
    },
    folders,
    stepFolders,
    main: {
      image,
      ...pull,
      command: launch.command.map(literal),
      args: [...ownArgs, ...(settings.args ?? []).map(literal)],
      workingDir: workingDirOf(graph, member),
      env: envList({
        ...discoveryTunables(stack, graph),
        ...models.tunables,
        ...launch.tunables,
        ...fixedEnv(stack, graph, member, generation),
        ...settings.env,
        ...launch.overrides,
        ...dynamo?.env,
        ...secretEnvOf(stack, settings.secretEnv),
      }),
      ports: port ? [port] : undefined,
      resources:
        cards?.resources ??
        reserve(settings.cpu ?? "100m", settings.memory ?? "512Mi", settings.memoryLimit ?? usualLimitOf(settings)),
      // Engines write compiled kernels to folders of their own choosing, so the root stays writable.
      securityContext: cards?.securityContext ?? lockedDown,
      lifecycle: takesRequests ? { ...startHook, preStop: role ? awaitRouting : serveWhileAsked(graph) } : startHook,
      ...probesOf(graph, member),
    },
    spec: {
      ...cards?.spec,
      initContainers: initContainers.length > 0 ? initContainers : undefined,
      terminationGracePeriodSeconds: graph.drainSeconds + 15,
      // As process 1, an engine that is still starting would ignore SIGTERM, and keep its card for all of that time.
      shareProcessNamespace: true,
      ...(graph.dynamo &&
        stack.settings.discovery === "kubernetes" && {
          serviceAccountName: stack.names.discovery,
          automountServiceAccountToken: true,
        }),
    },
  });
  if (role?.pool.settings.groups.length)
    template.spec.securityContext = { ...template.spec.securityContext, supplementalGroups: role.pool.settings.groups };
  const held = role && role.cardsPerReplica > 0 ? { pool: role.pool, count: cardsPerPod(role) } : undefined;
  return {
    name: `${graph.name}-${name}-${generation}`,
    kind: "Deployment",
    role: name,
    component,
    replicas,
    cards: held,
    template,
  };
}

function changesOf(graph: GraphShape, { role, settings }: Member): PodChanges {
  if (!role) return settings;
  const changes = changesOfRole(graph, role);
  const networks = rdmaOf(graph, role) && role.pool.settings.rdma?.networks?.join(",");
  return {
    ...changes,
    podAnnotations: { ...changes.podAnnotations, ...(networks && { [networksAnnotation]: networks }) },
  };
}

export function workloadsOf(stack: StackShape, graph: GraphShape, generation: string): Workload[] {
  return membersOf(graph).flatMap((member) => {
    const whole = workloadOf(stack, graph, member, generation);
    const nodes = member.role?.nodesPerReplica ?? 1;
    const parts = nodes > 1 ? splitIntoRanks(stack, graph, generation, whole, nodes) : [whole];
    const changes = changesOf(graph, member);
    return parts.map((part) => ({
      ...part,
      template: offLeavingNodes(
        stack,
        withUserUnlessAssigned(stack, shareHubAccess(changePod(stack, part.template, changes))),
      ),
    }));
  });
}
