// The init containers that prepare a pod. Each runs a script with the Python of the pod's own image.
import { envList, literal } from "../env.ts";
import type { Container, Env } from "../types/pods.ts";
import { type Folder, lockedDown, mountsOf } from "./base.ts";

export interface Step {
  name: string;
  /** The script, and then its arguments. */
  python: string[];
  /** The main container sees these only if it lists them too. */
  folders: Folder[];
  env?: Env;
  workingDir?: string;
  asRoot?: boolean;
}

export const containerOf = ({ name, python, folders, env, workingDir, asRoot }: Step, image: string): Container => ({
  name,
  image,
  command: ["python3", "-c", ...python].map(literal),
  workingDir,
  env: env && envList(env),
  volumeMounts: mountsOf(folders),
  securityContext: asRoot ? { ...lockedDown, runAsUser: 0, runAsNonRoot: false } : lockedDown,
  terminationMessagePolicy: "FallbackToLogsOnError",
});
