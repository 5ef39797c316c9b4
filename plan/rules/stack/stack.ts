import { liveServiceName } from "../../../release/contract.ts";
import { etcdHasVolumes } from "../../../settings/discovery/schema.ts";
import { error, warning } from "../../../settings/finding.ts";
import { isSystemNamespace, publicServiceName } from "../../names.ts";
import { firm, graphRule, stackRule } from "../rule.ts";

export const stackRules = [
  stackRule(
    "empty-stack",
    "The stack has no graph, pool or cluster.",
    function* ({ settings: { graphs, pools, cluster } }) {
      if (!cluster.eks && Object.keys({ ...graphs, ...pools }).length === 0) {
        yield error(
          "graphs",
          "This stack deploys nothing, so an up would remove all that it runs. Add graphs, or set extends to a file in stacks/. To remove everything, run pulumi destroy, or set allow: [empty-stack].",
        );
      }
    },
  ),
  firm(
    stackRule(
      "system-namespace",
      "The stack would own, and so delete, one of Kubernetes' namespaces.",
      function* ({ namespace, settings }) {
        if (isSystemNamespace(namespace) && !settings.existingNamespace) {
          yield error(
            "namespace",
            `${namespace} belongs to Kubernetes, and destroy would try to delete it. Choose another, or set existingNamespace: true.`,
          );
        }
      },
    ),
  ),
  firm(
    graphRule("name-clash", "Two graphs would need a Service of the same name.", function* ({ name }, { settings }) {
      for (const clash of [liveServiceName(name), publicServiceName(name)].filter((each) =>
        Object.hasOwn(settings.graphs, each),
      )) {
        yield error(
          `graphs.${clash}`,
          `Graph ${name} needs the name ${clash} for a Service. Rename one of the graphs.`,
        );
      }
    }),
  ),
  firm(
    stackRule("protected-ttl", "A stack is both protected and meant to expire.", function* ({ settings }) {
      if (settings.protect && settings.ttl)
        yield error("ttl", "A protected stack never expires. Remove ttl or protect.");
    }),
  ),
  firm(
    stackRule(
      "rehearsal",
      "A stack that is protected, or was deployed for real, has `rehearse`.",
      function* ({ settings }) {
        if (settings.rehearse && settings.protect)
          yield error(
            "rehearse",
            "A rehearsal would replace what this protected stack runs. Rehearse in a new stack, whose extends names this one's file.",
          );
      },
    ),
  ),
  firm(
    stackRule("proven-by", "A stack is to be proven by itself.", function* ({ settings, stack }) {
      if (settings.provenBy === stack)
        yield error("provenBy", "This is the stack itself. Name the one that deploys first, such as staging.");
    }),
  ),
  stackRule(
    "unseen-config",
    "The stack takes config from an ESC environment, which only Pulumi reads.",
    function* ({ spec }) {
      if (spec.hasUnseenConfig)
        yield warning(
          "environment",
          "Settings and secrets from this ESC environment are missing here. pulumi preview has them all.",
        );
    },
  ),
  stackRule(
    "cache-class",
    "The cache's claim takes the cluster's default class.",
    function* ({ settings: { cache, cluster } }) {
      if (cache?.size && !cache.storageClass && !cluster.eks)
        yield warning(
          "cache.size",
          "The claim is ReadWriteMany, which the default class of k3s, kind and most clouds never binds. Set cache.storageClass, or use cache.hostPath.",
        );
    },
  ),
  stackRule("lone-etcd", "A protected stack depends on a single etcd.", function* ({ settings, needs }) {
    if (settings.protect && needs.etcd && !etcdHasVolumes(settings.etcd)) {
      yield warning(
        "etcd.members",
        "Losing a lone etcd restarts every worker, and each loads its model again. Set etcd.members: 3, etcd.volume: true, or discovery: kubernetes.",
      );
    }
  }),
  graphRule(
    "single-entry",
    "A protected graph has only one proxy or frontend.",
    function* ({ path, settings, gate, workloads, engine }, plan) {
      const lone = [
        ...(gate && settings.proxy.replicas === 1 ? ["proxy"] : []),
        ...(!engine.userPrograms && workloads.some(({ role, replicas }) => role === "frontend" && replicas === 1)
          ? ["frontend"]
          : []),
      ];
      if (plan.settings.protect && lone.length > 0) {
        yield warning(
          `${path}.${lone[0]}`,
          `Losing one pod stops this graph. Set ${lone.map((part) => `${part}.replicas: 2`).join(" and ")}.`,
        );
      }
    },
  ),
];
