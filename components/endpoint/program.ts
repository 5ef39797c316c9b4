import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { errorFiles, haproxyConfig, type Surroundings } from "../../plan/endpoint/config.ts";
import { policyOf } from "../../plan/endpoint/policy.ts";
import type { EndpointPlan } from "../../plan/types/endpoint.ts";

/** HAProxy's configuration, and the Lua that it loads. */
export function endpointFiles(endpoint: EndpointPlan, around: Surroundings): Record<string, string> {
  const folder = join(
    dirname(createRequire(import.meta.url).resolve("pulumi-tandem/package.json")),
    "components/endpoint/lua",
  );
  const sources = readdirSync(folder).map((name) => [
    name,
    readFileSync(join(folder, name), "utf8").replaceAll("\r\n", "\n"),
  ]);
  return {
    ...(Object.fromEntries(sources) as Record<string, string>),
    ...errorFiles(),
    "policy.lua": policyOf(endpoint, around.folders),
    "haproxy.cfg": haproxyConfig(endpoint, around),
  };
}
