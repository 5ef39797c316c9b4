// A service's environment, as settings.
import { graphSchema } from "../settings/graphs/schema.ts";
import type { Tree } from "../settings/merge.ts";
import { howToSetSecret, isSecretName } from "../settings/secrets.ts";
import type { SecretRef } from "../settings/values.ts";
import { modelIn } from "./flags.ts";
import { type Note, noteLeftOut, share } from "./notes.ts";
import type { Service } from "./services.ts";
import { unknownMark } from "./shell.ts";
import type { GraphService } from "./types.ts";

const hubToken = /^(HF_TOKEN|HUGGING_FACE_HUB_TOKEN)$/;
export const hubFolder = /^(HF_HOME|HF_HUB_CACHE|HUGGINGFACE_HUB_CACHE|TRANSFORMERS_CACHE)$/;
const forNvidia =
  /^(CUDA|NCCL|NVIDIA|NVSHMEM|UCX|FI|DYN_KVBM|PYTORCH_CUDA|TORCH_CUDA)_|DEEP_?GEMM|FLASHINFER|^VLLM_(ATTENTION_BACKEND|ALL2ALL_BACKEND|TARGET_DEVICE)$/;
// These replace the image's own values, which another image needs.
const forImage = /^(PATH|PYTHONPATH|LD_LIBRARY_PATH|LD_PRELOAD)$/;
const offline = /^(HF_HUB|TRANSFORMERS)_OFFLINE$/;
const readByEngines = /^(DYN|VLLM|SGLANG|HF)_/;

export interface ImportedEnv {
  settings: Tree;
  /** What only a patch of the container can say. */
  patch: Tree;
}

type Variable = Service["main"]["env"][number];

/** The container's variables and those that its script exports. Of two with one name, the later one counts. */
function variablesOf({ service, program, custom }: GraphService): Variable[] {
  // A custom program keeps its script, which then sets these itself.
  const exported = custom ? [] : [...program.env].map(([name, value]) => ({ name, value }));
  const byName = new Map([...service.main.env, ...exported].map((variable) => [variable.name, variable]));
  return [...byName.values()];
}

/** How settings refer to a variable's secret, if it has one. A secret that was typed into the manifest is not copied. */
function secretRefOf({ name, value, valueFrom }: Variable, note: Note): SecretRef | undefined {
  const reference = valueFrom?.secretKeyRef;
  if (reference) return { existingSecret: reference.name, key: reference.key };
  if (valueFrom || !value || !isSecretName(name)) return undefined;
  const entry = name.toLowerCase();
  note(`The value of ${name} is not copied. Store it: ${howToSetSecret(entry)}`);
  return entry;
}

/** The graph's settings that stand for a variable of an engine. */
function settingsFor(name: string, value: string): Tree | undefined {
  if (name === "VLLM_SKIP_WARMUP") return { warmup: !/^(true|1)$/i.test(value) };
  const router = name === "DYN_ROUTER_MODE" ? graphSchema.shape.router.safeParse(value).data : undefined;
  return router && { router };
}

/** Why a variable with a plain value cannot be kept. */
function whyLeftOut(name: string, value: string, { program, custom }: GraphService): string | undefined {
  if (value.includes(unknownMark)) return "only the running pod knows its value";
  if (hubFolder.test(name)) return "Tandem chooses the folder, and the setting cache keeps models";
  if (offline.test(name) && !custom && !modelIn(program.args)?.startsWith("/")) {
    return "Tandem's folder for models starts empty. For a site with no Hub, set huggingFace.mirror";
  }
  return undefined;
}

/** Turns a Secret that is named after the Hub into the stack's token, and returns the other sources. */
function readEnvFrom({ main, note }: Service, stack: Tree): Service["main"]["envFrom"] {
  const kept = [];
  for (const source of main.envFrom) {
    const { secretRef } = source;
    if (!secretRef || !/(^|-)(hf|hugging-?face)(-|$)/.test(secretRef.name)) {
      kept.push(source);
    } else if (secretRef.optional) {
      note(`Left out the optional Secret ${secretRef.name}. For a gated model, set huggingFace.token.`);
    } else {
      share(stack, "huggingFace.token", { existingSecret: secretRef.name, key: "HF_TOKEN" }, note);
      note(`Of the Secret ${secretRef.name}, only HF_TOKEN is used.`);
    }
  }
  return kept;
}

export function readEnv(member: GraphService, stack: Tree): ImportedEnv {
  const { service, program, retargeted, custom } = member;
  const { note } = service;
  const settings: Tree = {};
  const env = new Map<string, string>();
  const secretEnv = new Map<string, SecretRef>();
  const references: Variable[] = [];
  const forOtherCards: string[] = [];

  function readPlainValue(name: string, value: string): void {
    const why = whyLeftOut(name, value, member);
    const replacement = custom ? undefined : settingsFor(name, value);
    // A variable that only fed the command line is not needed, now that its value is written there.
    const onlyFedArguments = !custom && program.inlined.has(name) && !readByEngines.test(name);
    if (why) noteLeftOut([name], note, why);
    else if (replacement) Object.assign(settings, replacement);
    else if (name === "HF_ENDPOINT") share(stack, "huggingFace.mirror", value, note);
    else if (!onlyFedArguments) env.set(name, value);
  }

  for (const variable of variablesOf(member)) {
    const { name, value = "", valueFrom } = variable;
    const secret = secretRefOf(variable, note);
    if (secret && hubToken.test(name)) share(stack, "huggingFace.token", secret, note);
    else if (secret) secretEnv.set(name, secret);
    else if (retargeted && (forNvidia.test(name) || forImage.test(name))) forOtherCards.push(name);
    else if (valueFrom) references.push({ name, valueFrom });
    else readPlainValue(name, value);
  }
  noteLeftOut(forOtherCards, note, "written for other cards");

  return {
    settings: { ...settings, env: Object.fromEntries(env), secretEnv: Object.fromEntries(secretEnv) },
    patch: { env: references, envFrom: readEnvFrom(service, stack) },
  };
}
