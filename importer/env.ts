// A service's environment, as settings.
import { graphSchema } from "../settings/graphs/schema.ts";
import type { Tree } from "../settings/merge.ts";
import { howToSetSecret, isSecretName } from "../settings/secrets.ts";
import { modelIn } from "./flags.ts";
import { leaveOut, share } from "./notes.ts";
import { unknownMark } from "./shell.ts";
import type { Member } from "./types.ts";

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

export function readEnv({ service, program, retargeted, custom }: Member, stack: Tree): ImportedEnv {
  const { main, note } = service;
  const scripted = custom ? [] : [...program.env].map(([name, value]) => ({ name, value, valueFrom: undefined }));
  const variables = new Map([...main.env, ...scripted].map((variable) => [variable.name, variable]));
  const [env, secretEnv, settings, left] = [
    new Map<string, string>(),
    new Map<string, unknown>(),
    {} as Tree,
    [] as string[],
  ];
  const patched: unknown[] = [];
  for (const [name, { value = "", valueFrom }] of variables) {
    const held = valueFrom?.secretKeyRef;
    const typedSecret = !valueFrom && value !== "" && isSecretName(name);
    const secret = held ? { existingSecret: held.name, key: held.key } : typedSecret ? name.toLowerCase() : undefined;
    const router = name === "DYN_ROUTER_MODE" && !custom && graphSchema.shape.router.safeParse(value).data;
    if (typedSecret) note(`The value of ${name} is not copied. Store it: ${howToSetSecret(name.toLowerCase())}`);
    if (secret && hubToken.test(name)) share(stack, "huggingFace.token", secret, note);
    else if (secret) secretEnv.set(name, secret);
    else if (retargeted && (forNvidia.test(name) || forImage.test(name))) left.push(name);
    else if (valueFrom) patched.push({ name, valueFrom });
    else if (value.includes(unknownMark)) note(`Left out ${name}: only the running pod knows its value.`);
    else if (router) settings.router = router;
    else if (name === "VLLM_SKIP_WARMUP" && !custom) settings.warmup = !/^(true|1)$/i.test(value);
    else if (name === "HF_ENDPOINT") share(stack, "huggingFace.mirror", value, note);
    else if (hubFolder.test(name))
      note(`Left out ${name}: Tandem chooses the folder, and the setting cache keeps models.`);
    else if (offline.test(name) && !custom && !modelIn(program.args)?.startsWith("/"))
      note(
        `Left out ${name}: Tandem's folder for models starts empty. For a site with no Hub, set huggingFace.mirror.`,
      );
    else if (custom || !program.inlined.has(name) || readByEngines.test(name)) env.set(name, value);
  }
  leaveOut(Object.fromEntries(left.map((name) => [name, true])), note, "written for other cards");

  const envFrom = main.envFrom.filter(({ secretRef }) => {
    if (!secretRef || !/(^|-)(hf|hugging-?face)(-|$)/.test(secretRef.name)) return true;
    if (secretRef.optional)
      note(`Left out the optional Secret ${secretRef.name}. For a gated model, set huggingFace.token.`);
    else {
      share(stack, "huggingFace.token", { existingSecret: secretRef.name, key: "HF_TOKEN" }, note);
      note(`Of the Secret ${secretRef.name}, only HF_TOKEN is used.`);
    }
    return false;
  });
  return {
    settings: { ...settings, env: Object.fromEntries(env), secretEnv: Object.fromEntries(secretEnv) },
    patch: { env: patched, envFrom },
  };
}
