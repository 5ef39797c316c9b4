// Rules on the names that clients ask for: aliases, and how many names Kubernetes can hold.
import { error, warning } from "../../../settings/finding.ts";
import { checkedGraphs } from "../../endpoint/check.ts";
import { policyOf } from "../../endpoint/policy.ts";
import { namesOf } from "../../engines/served-apis.ts";
import { siteOf } from "../../pods/endpoint.ts";
import { modelMaps } from "../../proxy/routes.ts";
import { grouped } from "../../words.ts";
import { firm, graphRule, stackRule } from "../rule.ts";

const KiB = 1024;
// A ConfigMap holds 1 MiB, and so does a Secret.
const mostPolicyBytes = 1000 * KiB;
const mostKeys = 5000;
// A pod's annotations hold 256 KiB: the proxy's has its configuration there, and the endpoint's check the adapters.
const mostProxyMapBytes = 220 * KiB;
const mostCheckedBytes = 220 * KiB;

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

export const nameRules = [
  firm(
    stackRule("alias-clash", "An alias is the name of another model, or has no model.", function* ({ graphs }) {
      const servedNames = new Map(graphs.flatMap((graph) => namesOf(graph).map((name) => [name, graph])));
      const aliased = new Map<string, string>();
      for (const { path, servedName, settings } of graphs) {
        for (const [index, alias] of (settings.aliases ?? []).entries()) {
          const place = `${path}.aliases.${index}`;
          const server = servedNames.get(alias);
          const earlier = aliased.get(alias) ?? servedName;
          if (!servedName) yield error(place, "This graph serves no model. Set servedName, or remove aliases.");
          else if (server) yield error(place, `Graph ${server.name} already serves ${alias}. Remove this alias.`);
          else if (earlier !== servedName) yield error(place, `${alias} is an alias of ${earlier} too. Remove one.`);
          else aliased.set(alias, servedName);
        }
      }
    }),
  ),
  graphRule("unused-alias", "A graph has aliases, and the stack has no endpoint.", function* (graph, { endpoint }) {
    if (graph.settings.aliases?.length && !endpoint)
      yield warning(
        `${graph.path}.aliases`,
        "Only the endpoint knows aliases. Add endpoint: {} to the stack, or remove aliases.",
      );
  }),
  firm(
    stackRule(
      "too-many-names",
      "The models, teams or keys are more than Kubernetes can hold for a proxy or the endpoint.",
      function* ({ graphs, endpoint, namespace }) {
        for (const graph of graphs) {
          const names = namesOf(graph);
          const bytes = names.length > 1 ? modelMaps(names).length : 0;
          const most = Math.floor((names.length * mostProxyMapBytes) / bytes);
          if (bytes > mostProxyMapBytes)
            yield error(
              `${graph.path}.lora`,
              `The graph's proxy can hold about ${grouped(most, 0)} names of this length, not ${grouped(names.length, 0)}. Share the adapters between graphs.`,
            );
        }
        if (!endpoint) return;
        const policy = policyOf(endpoint, siteOf(namespace, endpoint));
        const keys = policy.teams.flatMap((team) => team.keys).length;
        if (keys > mostKeys)
          yield error(
            "endpoint.teams",
            `The endpoint can hold ${grouped(mostKeys, 0)} keys, not ${grouped(keys, 0)}. Share the teams between stacks.`,
          );
        else if (bytesOf(policy) > mostPolicyBytes || bytesOf(checkedGraphs(graphs)) > mostCheckedBytes)
          yield error(
            "endpoint",
            "The models and the teams' lists of them are more than Kubernetes can hold for one endpoint. Share them between stacks.",
          );
      },
    ),
  ),
];
