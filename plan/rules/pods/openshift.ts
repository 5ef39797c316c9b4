import { error } from "../../../settings/finding.ts";
import { meetsRestrictedV2 } from "../../pods/openshift.ts";
import { outlineOf, proxyOutline, supportChanges } from "../../pods/support.ts";
import type { PodTemplate } from "../../types/pods.ts";
import { stackRule } from "../rule.ts";

const id = "openshift-scc";
const grant = (accounts: string) => `have an administrator run \`oc adm policy ${accounts}\`, and set allow: [${id}].`;

function excessOf({ spec }: PodTemplate): string {
  const text = JSON.stringify(spec);
  if (text.includes('"nfs":')) return "an NFS share without a claim";
  const added = /"add":\["(\w+)"/.exec(text)?.[1];
  if (text.includes('"hostPath":')) return "a host folder, for cache.hostPath or mounts";
  return added ? `the capability ${added}` : "a user, a group or a privilege of its own choosing";
}

export const openShiftRule = stackRule(
  id,
  "With `openShift`, a pod needs more than the constraint `restricted-v2` gives.",
  function* (plan) {
    if (!plan.settings.openShift) return;
    for (const { name } of plan.pools.filter(({ plugins }) => plugins.length > 0)) {
      const accounts = `add-scc-to-group privileged system:serviceaccounts:${plan.names.pluginNamespace}`;
      yield error(
        `pools.${name}.installPlugins`,
        `OpenShift would refuse this pool's plugins. Set installPlugins: false, and let the card's operator run them; or ${grant(accounts)}`,
      );
    }
    const refusal = (path: string, role: string, template: PodTemplate) => {
      const account = template.spec.serviceAccountName ?? "default";
      return error(
        path,
        `OpenShift would refuse the ${role} pod, which asks for ${excessOf(template)}. Do without that; or ${grant(`add-scc-to-user privileged -z ${account} -n ${plan.namespace}`)}`,
      );
    };
    for (const [path, changes] of supportChanges(plan)) {
      const template = outlineOf(plan, changes);
      if (!meetsRestrictedV2(template)) yield refusal(`${path}.pod`, path, template);
    }
    for (const graph of plan.graphs) {
      const proxy = graph.gate ? [{ role: "proxy", template: proxyOutline(plan, graph) }] : [];
      const refused = [...graph.workloads, ...proxy].find(({ template }) => !meetsRestrictedV2(template));
      if (refused) yield refusal(graph.path, refused.role, refused.template);
    }
  },
);
