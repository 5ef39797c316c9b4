// The flags of Dynamo's programs, as settings. A flag that no setting stands for stays an argument.
import { flagOf, negates } from "../plan/args/read.ts";
import { numberFrom } from "../plan/args/values.ts";
import { ownedFlags } from "../plan/flags/owned.ts";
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
import type { GraphService } from "./types.ts";

export interface TypedFlag {
  /** The flag's one name, whatever the spelling. Empty for words that follow no flag. */
  name: string;
  words: string[];
  value?: string;
}

type GraphKey = keyof typeof graphSchema.shape;

/** The setting that takes a flag's value. */
function settingOf(flag: string): GraphKey | undefined {
  const owned = ownedFlags.get(flag);
  return owned?.imported ? (owned.setting as GraphKey) : undefined;
}

// vLLM 0.26.0 runs these only on CUDA or ROCm, or with kernels for them (config/parallel.py and config/vllm.py).
const cudaFeature = /^--(enable-(dbo|eplb|elastic-ep)|eplb-config|dbo-.*|.*flashinfer.*)$/;
const choosesKernels = /^--(.*-backend|load-format|attention-config|kernel-config)$/;
const cudaKernels =
  /flash_?(infer|attn|mla|kda)|deep_?(ep|gemm)|cutlass|cutedsl|trtllm|marlin|pplx|nixl_ep|fastsafetensors|\b(fa[34]|[nd]sa|gms)\b/i;

const needsCuda = ({ name, words }: TypedFlag) =>
  cudaFeature.test(name) || (choosesKernels.test(name) && cudaKernels.test(words.join(" ")));

/** Whether the engine acts on these settings. If not, their flag is the engine's own, and stays an argument. */
const actsOn = ({ features }: Engine, settings: Tree) =>
  optionalFeatures.every((feature) => !(feature in settings) || features.includes(feature));

/** Whether a flag is known to take no further word. A flag that Tandem does not know may take any number. */
function isComplete({ name, value }: TypedFlag): boolean {
  const takesNoValue = ownedFlags.get(name)?.implies !== undefined;
  return takesNoValue || (settingOf(name) !== undefined && value !== undefined);
}

/** Groups each flag with the words that follow it: `-tp 2 --dtype=half` gives two groups. */
export function groupFlags(args: string[]): TypedFlag[] {
  const flags: TypedFlag[] = [];
  for (const word of args) {
    const name = flagOf(word);
    const previous = flags.at(-1);
    if (!name && previous && !isComplete(previous)) {
      previous.words.push(word);
      previous.value ??= word;
    } else {
      const afterEquals = /^-[^=]+=(.*)/s.exec(word)?.[1];
      flags.push({ name: name ?? "", words: [word], value: afterEquals });
    }
  }
  return flags;
}

export const modelIn = (args: string[]): string | undefined =>
  groupFlags(args).find(({ name }) => settingOf(name) === "model")?.value;

/** Reads vLLM's other spellings: `32k` is 32,000 tokens, `32K` is 32,768, and `half` is float16. */
function normalizeValue(key: GraphKey, value: string): string | number {
  if (key === "dtype") return value.replace(/^half$/, "float16").replace(/^float$/, "float32");
  return key === "maxModelLen" ? (numberFrom(value) ?? value) : value;
}

const asTree = (value: unknown): Tree => (isTree(value) ? value : {});

/** Tandem writes the connector itself, so only what it has settings for is kept. */
function transferSettings(config: unknown, note: Note): Tree {
  const { kv_connector: name, kv_buffer_device: device, kv_connector_extra_config, ...rest } = asTree(config);
  const { connectors, cpu_bytes_to_use: bytes, ...extra } = asTree(kv_connector_extra_config);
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

/** The setting for a flag with a value. Returns nothing for a value that the setting refuses and `args` can keep. */
function valueSetting({ name, value = "" }: TypedFlag, key: GraphKey, serviceName: string): Tree | undefined {
  const { data, error } = graphSchema.shape[key].safeParse(normalizeValue(key, value));
  if (!error) return { [key]: data };
  const decidesShape = key === "model" || sizeSettings.some((size) => size === key);
  if (!decidesShape) return undefined;
  const remedy = isPlaceholder(value) ? fillIn : error.issues[0]?.message;
  throw new UserError(`${name} of ${serviceName} cannot be used. ${remedy}`);
}

/** The settings for a flag that takes no value. Of the forms that turn one off, only that of prefix caching changes a default. */
function switchSettings({ name, words }: TypedFlag, engine: Engine): Tree | undefined {
  const implied = ownedFlags.get(name)?.implies;
  if (!implied || !actsOn(engine, implied)) return undefined;
  if (!negates(words[0] ?? "", name)) return implied;
  return name === "--enable-prefix-caching" ? { prefixCaching: false } : {};
}

/** The settings that replace a flag: none for a flag that is left out, and `undefined` for one that stays in `args`. */
function settingsFor(flag: TypedFlag, { service, retargeted }: GraphService, engine: Engine): Tree | undefined {
  const { name, words, value = "" } = flag;
  const key = settingOf(name);
  const unknownVariable = words.join(" ").split(unknownMark)[1]?.split(" ")[0];
  if (unknownVariable) {
    if (key || name === "--disaggregation-mode") {
      throw new UserError(
        `${service.name} takes ${name} from ${unknownVariable}, which the manifest does not set. Write the value out.`,
      );
    }
    service.note(`Left out ${name || "an argument"}: only the running pod knows ${unknownVariable}.`);
    return {};
  }
  if (key) return valueSetting(flag, key, service.name);
  if (retargeted && needsCuda(flag)) {
    service.note(`Left out ${name}: written for other cards.`);
    return {};
  }
  if (name === "--disaggregation-mode") return { role: /^(prefill|decode|encode)$/.test(value) ? value : "worker" };
  if (name === "--kv-transfer-config") return transferSettings(parseModelConfig(value), service.note);
  return switchSettings(flag, engine);
}

/** Returns graph and role settings together, with the flags that no setting stands for as `args`. */
export function readFlags(member: GraphService, engine: Engine): Tree {
  const settings: Tree = {};
  const args: string[] = [];
  for (const flag of groupFlags(member.program.args)) {
    const replacement = settingsFor(flag, member, engine);
    const isFurtherName = flag.name === "" && "servedName" in settings;
    if (replacement) Object.assign(settings, replacement);
    else if (isFurtherName) member.service.note("Left out the model's further names: a graph serves one.");
    else args.push(...flag.words);
  }
  for (const size of sizeSettings) {
    if (settings[size] === 1) delete settings[size];
  }
  return { ...settings, args };
}
