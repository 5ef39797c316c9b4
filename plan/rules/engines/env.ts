// What a stack's own `env` may not contradict.
import { error, warning } from "../../../settings/finding.ts";
import { isSecretName } from "../../../settings/secrets.ts";
import { fixedEnv } from "../../pods/member.ts";
import { memberRule } from "../pods/member-rule.ts";

const allocator = "the device plugin gives each pod its cards";
/** Variables that a stack may never set, with the reason or the setting to use. */
const reservedEnv: [RegExp, string][] = [
  [/^VLLM_NIXL_SIDE_CHANNEL_HOST$/, "decode must reach prefill at its pod's address"],
  [/^DYN_NAMESPACE/, "each generation has an exact namespace of its own, so that no graph sees another's workers"],
  [
    /^DYN_(EVENT_PLANE|REQUEST_PLANE|DISCOVERY_BACKEND|STORE_KV|KV_STORE)$/,
    "all pods of a graph must use the same planes",
  ],
  [/^DYN_(CONNECTOR|ROUTER_MODE|HTTP_PORT|MIGRATION_LIMIT)$/, "the graph's settings decide it"],
  [
    /^(NATS_SERVER|ETCD_ENDPOINTS|NATS_AUTH_.*|ETCD_AUTH_.*)$/,
    "Tandem gives etcd and NATS to the pods that use them. For your own, set etcd.existing or nats.existing",
  ],
  [/^(HABANA_VISIBLE_(DEVICES|MODULES)|HL_VISIBLE_DEVICES.*|ZE_AFFINITY_MASK)$/, allocator],
  [/^(HF_TOKEN|HUGGING_FACE_HUB_TOKEN)$/, "the frontend needs it too: set huggingFace.token"],
];

const envOwners: Record<string, string> = {
  VLLM_SKIP_WARMUP: "warmup",
  VLLM_NIXL_DEVICE_TO_DEVICE: "kvTransfer",
  QUANT_CONFIG: "calibrationFile",
  HF_HUB_CACHE: "cache",
  HF_ENDPOINT: "huggingFace.mirror",
};

export const envRules = [
  memberRule(
    "managed-env",
    "`env` contradicts a variable that Tandem sets or reserves.",
    function* (member, pathOf, graph, plan) {
      const fixed = fixedEnv(plan, graph, member, graph.generation);
      for (const key of ["env", "secretEnv"] as const) {
        for (const [name, value] of Object.entries(member.settings[key] ?? {})) {
          if (key === "env" && fixed[name] === value) continue;
          const path = `${pathOf(key, name)}.${name}`;
          const owner = envOwners[name] ? `use the setting ${envOwners[name]}` : "the graph's settings decide it";
          const reserved = reservedEnv.find(([pattern]) => pattern.test(name))?.[1];
          if (reserved || Object.hasOwn(fixed, name)) yield error(path, `Remove ${name}: ${reserved ?? owner}.`);
          else if (name === "HF_HOME") yield warning(path, "Models are not kept under HF_HOME. Use the setting cache.");
        }
      }
    },
  ),
  memberRule("plain-secret-env", "`env` holds what looks like a secret.", function* ({ settings }, pathOf) {
    for (const [name, value] of Object.entries(settings.env ?? {})) {
      if (isSecretName(name) && value && name !== "HF_TOKEN") {
        yield error(
          `${pathOf("env", name)}.${name}`,
          `This would show in previews and manifests. Store it in tandem:secrets, and name it under secretEnv.`,
        );
      }
    }
  }),
];
