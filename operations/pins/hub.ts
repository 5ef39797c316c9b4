// The only code in Tandem that calls the Hugging Face Hub.
import * as z from "zod";
import { parseModelConfig, type Pin } from "../../settings/models.ts";
import { UserError } from "../../settings/user-error.ts";
import { causeOf, weightBytesOf } from "./files.ts";

const infoSchema = z.object({
  sha: z.string().regex(/^[0-9a-f]{40}$/),
  siblings: z.array(z.object({ rfilename: z.string(), size: z.number().nullish() })).default([]),
  safetensors: z.object({ parameters: z.record(z.string(), z.number()) }).nullish(),
  // A card is free text. A merge of several models names them all, and is then taken for none of them.
  cardData: z
    .object({ base_model: z.union([z.string(), z.tuple([z.string()])]) })
    .optional()
    .catch(undefined),
});
type Info = z.output<typeof infoSchema>;
const indexSchema = z.object({ metadata: z.object({ total_size: z.number().positive() }) });

const timeoutSeconds = 30;
const indexFile = "model.safetensors.index.json";

/** Types are named by their bits, as in BF16 and F8_E4M3. Packed integers are counted in ways that vary, so not at all. */
function bytesOfParameters({ safetensors }: Info): number {
  const counts = Object.entries(safetensors?.parameters ?? {});
  return counts.reduce((sum, [type, count]) => sum + (count * Number(/^B?F(\d+)/.exec(type)?.[1])) / 8, 0) || 0;
}

export async function fetchPin(model: string, revision: string, env: NodeJS.ProcessEnv): Promise<Pin> {
  const hub = URL.parse(env.HF_ENDPOINT || "https://huggingface.co");
  if (!hub || !/^https?:$/.test(hub.protocol) || hub.username || hub.password) {
    throw new UserError("HF_ENDPOINT must be an http or https URL with no user or password. Put a token in HF_TOKEN.");
  }
  const token = env.HF_TOKEN?.trim();

  const get = async (path: string, missing: string): Promise<unknown> => {
    let status: number, text: string;
    try {
      const response = await fetch(`${hub.href.replace(/\/+$/, "")}/${path}`, {
        headers: token ? { authorization: `Bearer ${token}` } : {},
        signal: AbortSignal.timeout(timeoutSeconds * 1000),
      });
      [status, text] = [response.status, await response.text()];
    } catch (error) {
      throw new UserError(
        `${hub.origin} did not answer (${causeOf(error)}). Check the network, HF_ENDPOINT and HF_TOKEN; behind a proxy, set NODE_USE_ENV_PROXY=1.`,
      );
    }
    if (status === 401 || status === 403) {
      throw new UserError(
        `The Hub refused ${model} (${status}): it is gated, private or misspelt. Check the name, and set HF_TOKEN to a token that can read it.`,
      );
    }
    if (status === 404) throw new UserError(missing);
    if (status !== 200) throw new UserError(`${hub.origin} answered ${status}. Try again later.`);
    return parseModelConfig(text);
  };

  const absent = `The Hub has no ${model} at ${revision}. Check the name and the revision.`;
  const info = infoSchema.safeParse(
    await get(`api/models/${model}/revision/${encodeURIComponent(revision)}?blobs=true`, absent),
  ).data;
  if (!info) throw new UserError(`${hub.origin} does not answer as the Hub does. Check HF_ENDPOINT.`);
  // By commit, so that a push between two requests cannot mix two versions.
  const file = (name: string) =>
    get(`${model}/resolve/${info.sha}/${name}`, `${model} has no ${name}. Pin a model in Transformers' format.`);
  const config = z.record(z.string(), z.unknown()).safeParse(await file("config.json")).data;
  if (!config) throw new UserError(`The config.json of ${model} is not a JSON object. Pin another revision.`);
  const indexed = async () =>
    info.siblings.some(({ rfilename }) => rfilename === indexFile) &&
    indexSchema.safeParse(await file(indexFile)).data?.metadata.total_size;
  const weightBytes =
    weightBytesOf(info.siblings.map(({ rfilename, size }) => [rfilename, size])) ||
    (await indexed()) ||
    bytesOfParameters(info) ||
    undefined;
  const [baseModel] = [info.cardData?.base_model].flat();
  return { version: 1, model, revision: info.sha, weightBytes, ...(baseModel && { baseModel }), config };
}
