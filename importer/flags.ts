// The flags of Dynamo's programs, as settings. A flag that no setting stands for stays an argument.
import { flagOf } from "../plan/args/read.ts";
import { numberFrom } from "../plan/args/values.ts";
import { sizeSettings } from "../plan/roles/layout.ts";
import { optionalFeatures } from "../plan/types/engines.ts";
import type { Engine } from "../plan/types/graphs.ts";
import { graphSchema } from "../settings/graphs/schema.ts";
import { isTree, type Tree } from "../settings/merge.ts";
import { parseModelConfig } from "../settings/models.ts";
import { UserError } from "../settings/user-error.ts";
import type { Note } from "./notes.ts";
import { fillIn, isPlaceholder } from "./placeholders.ts";
import { unknownMark } from "./shell.ts";
import type { Member } from "./types.ts";

export interface Flag {
  /** Its one name, whatever the spelling. Empty for words that follow no flag. */
  name: string;
  words: string[];
  value?: string;
}

type Key = keyof typeof graphSchema.shape;

const settingOf: Record<string, Key> = {
  "--model": "model",
  "--model-path": "model",
  "--served-model-name": "servedName",
  "--model-name": "servedName",
  "--revision": "revision",
  "--tensor-parallel-size": "tensorParallel",
  "--tp": "tensorParallel",
  "--tp-size": "tensorParallel",
  "--pipeline-parallel-size": "pipelineParallel",
  "--pp": "pipelineParallel",
  "--pp-size": "pipelineParallel",
  "--data-parallel-size": "dataParallel",
  "--dp": "dataParallel",
  "--dp-size": "dataParallel",
  "--max-model-len": "maxModelLen",
  "--context-length": "maxModelLen",
  "--max-num-seqs": "maxNumSeqs",
  "--max-running-requests": "maxNumSeqs",
  "--gpu-memory-utilization": "memoryUtilization",
  "--mem-fraction-static": "memoryUtilization",
  "--dtype": "dtype",
  "--quantization": "quantization",
  "--kv-cache-dtype": "kvCacheDtype",
  "--block-size": "blockSize",
  "--page-size": "blockSize",
  "--dyn-tool-call-parser": "toolCallParser",
  "--dyn-reasoning-parser": "reasoningParser",
  "--migration-limit": "migrationLimit",
  "--router-mode": "router",
};

/** `role` is not a setting: it decides the topology. */
const switches: Record<string, Tree> = {
  "--enable-prefix-caching": { prefixCaching: true },
  "--disable-radix-cache": { prefixCaching: false },
  "--enable-expert-parallel": { expertParallel: true },
  "--enable-multimodal": { multimodal: true },
  "--is-prefill-worker": { role: "prefill" },
  "--is-decode-worker": { role: "decode" },
  "--multimodal-worker": { multimodal: true },
  "--multimodal-decode-worker": { role: "decode", multimodal: true },
  "--multimodal-encode-worker": { role: "encode" },
};

// vLLM 0.26.0 runs these only on CUDA or ROCm, or with kernels for them (config/parallel.py and config/vllm.py).
const cudaFeature = /^--(enable-(dbo|eplb|elastic-ep)|eplb-config|dbo-.*|.*flashinfer.*)$/;
const choosesKernels = /^--(.*-backend|load-format|attention-config|kernel-config)$/;
const cudaKernels =
  /flash_?(infer|attn|mla|kda)|deep_?(ep|gemm)|cutlass|cutedsl|trtllm|marlin|pplx|nixl_ep|fastsafetensors|\b(fa[34]|[nd]sa|gms)\b/i;

const needsCuda = ({ name, words }: Flag) =>
  cudaFeature.test(name) || (choosesKernels.test(name) && cudaKernels.test(words.join(" ")));

/** Whether the engine acts on these settings. If not, their flag is the engine's own, and stays an argument. */
const takes = ({ features }: Engine, settings: Tree) =>
  optionalFeatures.every((feature) => !(feature in settings) || features.includes(feature));

export function groupFlags(args: string[]): Flag[] {
  const flags: Flag[] = [];
  for (const word of args) {
    const name = flagOf(word);
    const last = flags.at(-1);
    const full = last && (last.name in switches || (last.name in settingOf && last.value !== undefined));
    if (name || !last || full) flags.push({ name: name ?? "", words: [word], value: /^-[^=]+=(.*)/s.exec(word)?.[1] });
    else Object.assign(last, { words: [...last.words, word], value: last.value ?? word });
  }
  return flags;
}

export const modelIn = (args: string[]): string | undefined =>
  groupFlags(args).find(({ name }) => settingOf[name] === "model")?.value;

/** vLLM's other spellings: `32k` is 32,000 tokens, `32K` is 32,768, and `half` is float16. */
function spelled(key: Key, value: string): string | number {
  if (key === "maxModelLen") return numberFrom(value) ?? value;
  return key === "dtype" ? value.replace(/^half$/, "float16").replace(/^float$/, "float32") : value;
}

/** Tandem writes the connector itself, so only what it has settings for is kept. */
function transferSettings(config: unknown, note: Note): Tree {
  const {
    kv_connector: name,
    kv_buffer_device: device,
    kv_connector_extra_config,
    ...rest
  } = isTree(config) ? config : {};
  const {
    connectors,
    cpu_bytes_to_use: bytes,
    ...extra
  } = isTree(kv_connector_extra_config) ? kv_connector_extra_config : {};
  if (Array.isArray(connectors)) return Object.assign({}, ...connectors.map((each) => transferSettings(each, note)));
  if (name === "OffloadingConnector" && Number(bytes) > 0) return { kvOffloadGiB: Number(bytes) / 2 ** 30 };
  if (name !== "NixlConnector") {
    note(
      `Left out the KV connector ${String(name ?? "")}: Tandem uses NIXL, and kvOffloadGiB for a cache in host memory.`,
    );
    return {};
  }
  const direct = device === "xpu" || device === "hpu";
  const how = direct
    ? "card to card, by RDMA. Without RDMA adapters, remove kvTransfer and the pool's rdma"
    : "through host memory. With RDMA adapters, set kvTransfer: direct";
  note(`Tandem writes --kv-transfer-config, with each side's kv_role. The KV cache moves ${how}.`);
  const others = Object.keys({ ...rest, ...extra }).filter((key) => key !== "kv_role");
  if (others.length > 0) note(`Left out of --kv-transfer-config: ${others.join(", ")}.`);
  return direct ? { kvTransfer: "direct" } : {};
}

/** Graph and role settings together, with the flags that are left as `args`. */
export function readFlags({ program, service: { name: service, note }, retargeted }: Member, engine: Engine): Tree {
  const settings: Tree = {};
  const kept: string[] = [];
  for (const flag of groupFlags(program.args)) {
    const { name, words, value = "" } = flag;
    const key = settingOf[name];
    const unknown = words.join(" ").split(unknownMark)[1]?.split(" ")[0];
    const parsed = key && graphSchema.shape[key].safeParse(spelled(key, value));
    if (unknown && (key || name === "--disaggregation-mode")) {
      throw new UserError(
        `${service} takes ${name} from ${unknown}, which the manifest does not set. Write the value out.`,
      );
    } else if (unknown) note(`Left out ${name || "an argument"}: only the running pod knows ${unknown}.`);
    else if (key && parsed?.success) settings[key] = parsed.data;
    else if (key === "model" || sizeSettings.some((size) => size === key)) {
      const remedy = isPlaceholder(value) ? fillIn : parsed?.error?.issues[0]?.message;
      throw new UserError(`${name} of ${service} cannot be used. ${remedy}`);
    } else if (retargeted && needsCuda(flag)) note(`Left out ${name}: written for other cards.`);
    else if (name in switches && takes(engine, switches[name] ?? {})) {
      const negated = /^--no[-_]/.test(words[0] ?? "");
      Object.assign(
        settings,
        negated ? name === "--enable-prefix-caching" && { prefixCaching: false } : switches[name],
      );
    } else if (name === "--disaggregation-mode")
      settings.role = /^(prefill|decode|encode)$/.test(value) ? value : "worker";
    else if (name === "--kv-transfer-config") Object.assign(settings, transferSettings(parseModelConfig(value), note));
    else if (name === "" && "servedName" in settings) note("Left out the model's further names: a graph serves one.");
    else kept.push(...words);
  }
  for (const size of sizeSettings) if (settings[size] === 1) delete settings[size];
  return { ...settings, args: kept };
}
