// Which component has which names, so that two in one program never take the same.
import type * as pulumi from "@pulumi/pulumi";
import { currentRun } from "./sdk/run.ts";

type Claims = Map<string, pulumi.Resource>;

/** By run, and then by the provider that stands for a cluster. */
const claimsByRun = new WeakMap<object, Map<unknown, Claims>>();
let onlyRun: object | undefined;

/** For a process that serves one run, and gets a new connection to the engine for each component. */
export function serveOneRun(): void {
  onlyRun = {};
}

function claimsOn(provider: unknown): Claims {
  const run = onlyRun ?? currentRun();
  const clusters = claimsByRun.get(run) ?? new Map<unknown, Claims>();
  claimsByRun.set(run, clusters);
  const claims: Claims = clusters.get(provider) ?? new Map();
  clusters.set(provider, claims);
  return claims;
}

/** Claims a name on a component's cluster. False where another component has it. */
export function claim(component: pulumi.ComponentResource, name: string): boolean {
  const claims = claimsOn(component.getProvider("kubernetes:core/v1:Namespace"));
  if (!claims.has(name)) claims.set(name, component);
  return claims.get(name) === component;
}
