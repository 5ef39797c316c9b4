import type { Probe } from "../types/pods.ts";

export const homeFolder = "/home/tandem";
export const filesFolder = "/etc/tandem";
/** `local` is on the node's own disk, as Gaudi's recipes need. `shared` is the stack's claim. */
export const cacheFolder = { local: "/cache", shared: "/shared-cache" } as const;

/** A flag and its value, or nothing where there is no value. */
export const option = (flag: string, value: string | number | object | undefined): string[] =>
  value === undefined ? [] : [flag, typeof value === "object" ? JSON.stringify(value) : String(value)];

export const toggle = (flag: string, on: boolean | undefined): string[] => (on ? [flag] : []);

export const python = (module: string): string[] => ["python3", "-m", module];
export const httpProbe = (path: string, port: number): Probe => ({ httpGet: { path, port } });
export const pythonProbe = (script: string, ...args: string[]): Probe => ({
  exec: { command: ["python3", "-c", script, ...args] },
});
