import { error, warning } from "../../../settings/finding.ts";
import { howToSetSecret } from "../../../settings/secrets.ts";
import { exposuresOf } from "../../stack/exposures.ts";
import { podSecrets } from "../../stack/secrets.ts";
import { firm, stackRule } from "../rule.ts";

export const securityRules = [
  firm(
    stackRule(
      "missing-secret",
      "A setting names an entry that `tandem:secrets` lacks.",
      function* ({ settings, secretNames, spec }) {
        const report = spec.hasUnseenConfig ? warning : error;
        const named = [
          ...podSecrets(settings),
          ["cluster.kubeconfig", settings.cluster.kubeconfig],
          ["registry.credentials", settings.registry.credentials],
        ] as const;
        for (const [path, name] of named) {
          // The name is not echoed: it may be the secret itself, pasted in the wrong place.
          if (secretNames && typeof name === "string" && !secretNames.includes(name)) {
            yield report(path, `tandem:secrets has no entry of this name. Add it with: ${howToSetSecret("NAME")}`);
          }
        }
      },
    ),
  ),
  stackRule(
    "missing-object",
    "A setting names an object that must exist in a namespace that Tandem has yet to create.",
    function* ({ settings, namespace }) {
      const paths = [
        ...podSecrets(settings).flatMap(([path, secret]) => (typeof secret === "string" ? [] : [path])),
        ...(settings.cache?.claim && !settings.cache.size ? ["cache.claim"] : []),
        // The pods behind a load balancer mount the certificate, and do not start without it.
        ...exposuresOf(settings).flatMap(({ expose, path }) =>
          expose.type === "LoadBalancer" && expose.tlsSecret ? `${path}.tlsSecret` : [],
        ),
        ...Object.entries(settings.graphs).flatMap(([name, { mounts }]) =>
          Object.entries(mounts).flatMap(([folder, { claim, configMap }]) =>
            claim || configMap ? [`graphs.${name}.mounts.${folder}`] : [],
          ),
        ),
      ];
      for (const path of settings.existingNamespace ? [] : paths) {
        yield warning(
          path,
          `This must exist in namespace ${namespace}, which this stack creates. If the namespace is yours, set existingNamespace: true.`,
        );
      }
    },
  ),
];
