// Which component has which names, so that two in one program never take the same.
import * as pulumi from "@pulumi/pulumi";

type Claims = Map<string, pulumi.Resource>;

const runs = new WeakMap<object, Map<unknown, Claims>>();
let wholeProcess: object | undefined;

/** For a process that serves one run, and gets a new connection to the engine for each component. */
export const serveOneRun = (): void => void (wholeProcess = {});

/** Claims a name on a component's cluster. False where another component has it. */
export function claim(component: pulumi.ComponentResource, name: string): boolean {
  const run = wholeProcess ?? pulumi.runtime.getMonitor() ?? runs;
  const provider = component.getProvider("kubernetes:core/v1:Namespace");
  const clusters = runs.get(run) ?? new Map<unknown, Claims>();
  const claims: Claims = clusters.get(provider) ?? new Map();
  runs.set(run, clusters.set(provider, claims));
  return claims.set(name, claims.get(name) ?? component).get(name) === component;
}
