import { error } from "../../../settings/finding.ts";
import { exposuresOf } from "../../stack/exposures.ts";
import { firm, stackRule } from "../rule.ts";

const needed = { LoadBalancer: [], Ingress: ["host"], Gateway: ["host", "gateway"] } as const;
const unused = {
  LoadBalancer: ["gateway"],
  Ingress: ["gateway", "sourceRanges"],
  Gateway: ["tlsSecret", "className", "sourceRanges"],
} as const;

export const exposureRules = [
  firm(
    stackRule("expose", "`expose` lacks what its type needs.", function* ({ settings, graphs }) {
      for (const { path } of graphs.filter((graph) => graph.settings.expose && !graph.gate))
        yield error(`${path}.expose`, "This graph takes no requests. Remove expose, or add a gate.");
      for (const { expose, path } of exposuresOf(settings)) {
        const { type } = expose;
        for (const key of needed[type].filter((each) => !expose[each]))
          yield error(`${path}.${key}`, `Type ${type} needs this. Set ${key}.`);
        for (const key of unused[type].filter((each) => expose[each]))
          yield error(`${path}.${key}`, `Type ${type} would ignore this. Remove ${key}.`);
      }
    }),
  ),
  stackRule("plain-http", "A graph or the endpoint is exposed without TLS.", function* ({ settings }) {
    for (const { expose, path } of exposuresOf(settings)) {
      if (expose.type === "Gateway" || expose.tlsSecret) continue;
      yield error(
        `${path}.tlsSecret`,
        "API keys and prompts would cross the network in clear text. Set tlsSecret; if TLS ends in front of the cluster, set allow: [plain-http].",
      );
    }
  }),
  stackRule(
    "shared-host",
    "Two graphs, or a graph and the endpoint, are exposed under one host.",
    function* ({ settings }) {
      const owners = new Map<string, string>();
      for (const { expose, path, owner } of exposuresOf(settings)) {
        const { host } = expose;
        if (!host) continue;
        const first = owners.get(host);
        if (!first) owners.set(host, owner);
        else
          yield error(
            `${path}.host`,
            `${first} has the host ${host} too, and only one of them would get its requests. Give each a host of its own.`,
          );
      }
    },
  ),
];
