// How the kubelet learns that a worker or a frontend has started, can serve, or must be restarted.
import { httpPort, restartAnnotation } from "../../release/contract.ts";
import { seconds } from "../../settings/values.ts";
import { switchIn } from "../args/read.ts";
import { literal } from "../env.ts";
import type { Launch, ProgressSigns } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { Container, Probe } from "../types/pods.ts";
import type { Folder } from "./base.ts";
import { livenessScript, type LivenessSettings } from "./liveness-script.ts";

/** What the probes need to know of a kind of pod. `role` is absent for Dynamo's own frontend. */
interface Probed {
  launch: Launch;
  settings: RolePlan["settings"];
  takesRequests: boolean;
  role?: RolePlan;
}

// A long compile can hold up an answer to /health, and a restart costs a model load.
const unhealthySeconds = 60;
const periodSeconds = 5;
// A hung worker finishes no answer, and its requests can move to another only once it has gone.
const hungGraceSeconds = 5;
const restartFolder = "/etc/tandem-restart";

/** Gaudi compiles for minutes when it meets a shape that it has not warmed up, and is silent meanwhile. */
function stallSecondsOf(graph: GraphShape, { pool, settings }: RolePlan): number | undefined {
  const compiles = pool.accelerator.family === "gaudi" && !graph.engine.simulated;
  const usual = compiles ? (settings.warmup === false ? "30m" : "15m") : "2m";
  const { stallTimeout = usual } = graph.settings;
  return stallTimeout === "never" ? undefined : seconds(stallTimeout);
}

/** Shows a worker's probe the annotation by which a round asks for a restart. */
export function probeFolders({ launch }: Probed): Folder[] {
  const items = [{ path: "request", fieldRef: { fieldPath: `metadata.annotations['${restartAnnotation}']` } }];
  const folder = { volume: { name: "restart", downwardAPI: { items } }, path: restartFolder, readOnly: true };
  return launch.progress ? [folder] : [];
}

function progressProbe(graph: GraphShape, role: RolePlan, signs: ProgressSigns): Probe {
  const stallSeconds = stallSecondsOf(graph, role);
  const hasLongSteps =
    role.pool.accelerator.family === "cpu" || switchIn(role.settings.args, "--enable-chunked-prefill") === false;
  const settings: LivenessSettings = {
    ...signs,
    unhealthySeconds: Math.min(unhealthySeconds, stallSeconds ?? Infinity),
    stallSeconds,
    computingSeconds: hasLongSteps ? graph.startupSeconds : undefined,
    restartFile: `${restartFolder}/request`,
    stateFile: "/dev/shm/tandem-liveness.json",
    reasonFile: "/dev/termination-log",
  };
  // With -IS, Python loads nothing of the image's own, and so starts in milliseconds.
  const command = ["python3", "-IS", "-c", livenessScript, JSON.stringify(settings)].map(literal);
  return { exec: { command }, periodSeconds: 4, timeoutSeconds: 30, failureThreshold: 3 };
}

function livenessProbe(graph: GraphShape, { launch, role }: Probed, health: Probe): Probe {
  const worker = { periodSeconds, terminationGracePeriodSeconds: hungGraceSeconds };
  if (role && launch.progress) return { ...worker, ...progressProbe(graph, role, launch.progress) };
  if (role && graph.engine.simulated) {
    // The simulator is one process, so /health stops with it.
    const limit = Math.min(unhealthySeconds, stallSecondsOf(graph, role) ?? Infinity);
    const failureThreshold = Math.max(3, Math.ceil(limit / periodSeconds));
    return { ...health, ...worker, timeoutSeconds: 4, failureThreshold };
  }
  return { ...health, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: unhealthySeconds / 10 };
}

export function probesOf(graph: GraphShape, probed: Probed): Partial<Container> {
  const { launch, settings, takesRequests, role } = probed;
  const { health, started = health } = launch;
  if (!health || !started) {
    const listening = takesRequests ? { tcpSocket: { port: httpPort }, periodSeconds: 2 } : undefined;
    return {
      readinessProbe: (settings.readinessProbe as Probe | undefined) ?? listening,
      livenessProbe: settings.livenessProbe as Probe | undefined,
    };
  }
  const startPeriod = started.exec ? 3 : 1;
  const exec = started.exec && { exec: { command: started.exec.command?.map(literal) } };
  // A frontend waits for its workers, and those of a sleeping graph may not come for weeks.
  const failureThreshold = role ? Math.ceil(graph.startupSeconds / startPeriod) : 2 ** 31 - 1;
  return {
    startupProbe: { timeoutSeconds: 5, ...started, ...exec, periodSeconds: startPeriod, failureThreshold },
    readinessProbe: { ...health, periodSeconds, timeoutSeconds: 4, failureThreshold: 3 },
    livenessProbe: livenessProbe(graph, probed, health),
  };
}
