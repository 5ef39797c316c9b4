// The teams' keys: those that Tandem generates, and those that the user brings.
import { createHmac } from "node:crypto";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { gateEntry, shortestKey, teamKeyEntry } from "../../endpoint/contract.ts";
import { endpointKeysName } from "../../plan/endpoint/contract.ts";
import { sortedKeys } from "../../plan/names.ts";
import type { EndpointPlan } from "../../plan/types/endpoint.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { type ApiKeys, createApiKeys } from "../graphs/proxy.ts";
import type { Secrets } from "../inputs/plan.ts";
import { refusalText, refuse } from "../refuse.ts";
import { declare, metadata, type Scope } from "../scope.ts";

export interface EndpointKeys {
  teamKeys: Record<string, ApiKeys>;
  secret: Dependency;
  /** Changes with any key that Pulumi knows, and tells nothing of it. */
  version: pulumi.Output<string>;
}

/** The values of the keys that are entries of `tandem:secrets`. Those that the pods would not admit are refused. */
function broughtKeys({ teams }: EndpointPlan, secrets: Record<string, string>): string[] {
  const pathByValue = new Map<string, string>();
  for (const [team, { secretKeys = {} }] of Object.entries(teams)) {
    for (const [name, entry] of Object.entries(secretKeys)) {
      // A rendering has no values, and another rule finds an entry that is missing.
      const value = typeof entry === "string" ? secrets[entry]?.trim() : undefined;
      if (!value) continue;
      const path = `endpoint.teams.${team}.secretKeys.${name}`;
      const other = pathByValue.get(value);
      if (other) refuse(refusalText("weak-key", path, `This key has the same value as ${other}. Give each its own.`));
      if (value.length < shortestKey || /[^!-~]/.test(value))
        refuse(
          refusalText(
            "weak-key",
            path,
            `A key needs ${shortestKey} or more ASCII characters and no space. Set another.`,
          ),
        );
      pathByValue.set(value, path);
    }
  }
  return [...pathByValue].map(([value, path]) => `${path} ${value}`).sort();
}

export function createKeys(scope: Scope, endpoint: EndpointPlan, secrets: Secrets = {}): EndpointKeys {
  const teamKeys = Object.fromEntries(
    Object.entries(endpoint.teams).map(([team, { apiKeys }]) => [
      team,
      createApiKeys({ ...scope, name: `${scope.name}.${team}` }, apiKeys),
    ]),
  );
  const { gate = pulumi.output("") } = createApiKeys(scope, ["gate"]);
  const entries = Object.entries(teamKeys).flatMap(([team, keys]) =>
    Object.entries(keys).map(([key, value]) => [teamKeyEntry(team, key), value]),
  );
  const secret = declare(scope, k8s.core.v1.Secret, `${scope.name}-keys`, {
    metadata: metadata(scope, endpointKeysName),
    stringData: { [gateEntry]: gate, ...Object.fromEntries(entries) },
  });

  // By itself, so that a first preview, which does not know the generated keys, judges these too.
  const brought = pulumi.secret(secrets).apply((values) => broughtKeys(endpoint, values));
  // Keyed with the gate's secret, as a key that a person chose could be guessed from a plain digest.
  const version = pulumi.all([gate, teamKeys, brought]).apply(([gateSecret, ...keys]) => {
    return createHmac("sha256", gateSecret).update(JSON.stringify(keys, sortedKeys)).digest("hex").slice(0, 8);
  });
  return { teamKeys, secret, version: pulumi.unsecret(version) };
}
