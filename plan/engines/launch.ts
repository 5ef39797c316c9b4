import type { TableName } from "../flags/table.ts";
import type { Env } from "../pods/env.ts";
import type { Probe } from "../pods/types.ts";

/** How to start one role's container. Every string is literal: the pod builder escapes it for Kubernetes. */
export interface Launch {
  command: string[];
  args: string[];
  /** The tables of flags that its parser takes, and how many words come before the flags. Absent where not known. */
  parser?: { title: string; tables: TableName[]; positionals?: number };
  /** What must hold; a stack that contradicts it is refused. */
  env?: Env;
  /** Defaults that a stack's `env` may override. */
  tunables?: Env;
  /** Text files by name, which appear in `filesFolder`. */
  files?: Record<string, string>;
  /** Passes while the server can work. Absent where the user gives the probes. */
  health?: Probe;
  /** Passes once the server has started, where that takes more than `health`. */
  started?: Probe;
  /** The port that serves Prometheus metrics. */
  metricsPort?: number;
  privileged?: boolean;
}

export const filesFolder = "/etc/tandem";

/** A flag and its value, or nothing where there is no value. */
export const option = (flag: string, value: string | number | object | undefined): string[] =>
  value === undefined ? [] : [flag, typeof value === "object" ? JSON.stringify(value) : String(value)];

export const toggle = (flag: string, on: boolean | undefined): string[] => (on ? [flag] : []);

export const python = (module: string): string[] => ["python3", "-m", module];
export const httpProbe = (path: string, port: number): Probe => ({ httpGet: { path, port } });
export const pythonProbe = (script: string, ...args: string[]): Probe => ({
  exec: { command: ["python3", "-c", script, ...args] },
});
