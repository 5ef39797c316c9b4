import { error, type Problem } from "../../spec/finding.ts";
import type { ExposeSettings } from "../../spec/graphs/expose.ts";

/** What an `expose` lacks for its type, and what that type would ignore. */
export function* exposeProblems(expose: ExposeSettings | undefined, path: string): Iterable<Problem> {
  if (!expose) return;
  const { type } = expose;
  const needed = { LoadBalancer: [], Ingress: ["host"], Gateway: ["host", "gateway"] } as const;
  const unused = {
    LoadBalancer: ["gateway"],
    Ingress: ["gateway", "sourceRanges"],
    Gateway: ["tlsSecret", "className", "sourceRanges"],
  } as const;
  for (const key of needed[type].filter((each) => !expose[each]))
    yield error(`${path}.${key}`, `Type ${type} needs this. Set ${key}.`);
  for (const key of unused[type].filter((each) => expose[each]))
    yield error(`${path}.${key}`, `Type ${type} would ignore this. Remove ${key}.`);
}

export const isPlainHttp = (expose: ExposeSettings | undefined): boolean =>
  expose !== undefined && expose.type !== "Gateway" && !expose.tlsSecret;
