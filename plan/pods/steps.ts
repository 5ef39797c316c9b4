// The init containers that prepare a pod. Most run a script with the Python of the pod's own image.
import { envList, literal } from "../env.ts";
import type { Container, Env } from "../types/pods.ts";
import { type Folder, lockedDown, mountsOf, reserve } from "./base.ts";

export interface Step {
  name: string;
  /** The script, and then its arguments; or else a command, with the image that has it. */
  python?: string[];
  command?: string[];
  image?: string;
  /** The main container sees these only if it lists them too. */
  folders: Folder[];
  env?: Env;
  workingDir?: string;
  asRoot?: boolean;
}

/** A step asks for less than any main container, and so adds nothing to its pod. One of them loads PyTorch. */
export const stepResources = reserve("50m", "128Mi", "8Gi");

export function containerOf(step: Step, podImage: string): Container {
  const { name, python = [], command = ["python3", "-c", ...python], image = podImage, env, asRoot } = step;
  return {
    name,
    image,
    command: command.map(literal),
    workingDir: step.workingDir,
    env: env && envList(env),
    volumeMounts: mountsOf(step.folders),
    resources: stepResources,
    securityContext: asRoot ? { ...lockedDown, runAsUser: 0, runAsNonRoot: false } : lockedDown,
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}
