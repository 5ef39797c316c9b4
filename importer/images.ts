// The images of a graph, and the Dynamo release in them.
import { workerImagePins } from "../catalog/dynamo.ts";
import { exampleImage } from "../plan/stack/placeholders.ts";
import { versionInTag } from "../plan/versions.ts";
import { UserError } from "../settings/user-error.ts";
import * as v from "../settings/values.ts";
import { engineOf } from "./kinds.ts";
import type { Note } from "./notes.ts";
import type { GraphService, ParsedService, StackDraft } from "./types.ts";

/** An image as the manifest has it, if it has one. Manifests leave a tag for `envsubst` to fill in. */
export function ownImage({ service: { main, note } }: GraphService): string | undefined {
  const image = v.image.safeParse(main.image?.replace(/:[^:/]*[$<][^/]*$/, `:${workerImagePins.dynamo}`)).data;
  if (image && image !== main.image)
    note(`The image's tag is a placeholder, and became ${workerImagePins.dynamo}. Check it.`);
  return image;
}

/** Absent where the engine's default image will do. */
export function imageOf(member: GraphService, { image, accelerator }: StackDraft): string | undefined {
  const { service, retargeted, custom } = member;
  const given = image ?? (retargeted ? undefined : ownImage(member));
  if (given) return given;
  if (custom && !retargeted)
    throw new UserError(`${service.name} has no image, or a placeholder for one. Fill it in, or pass --image.`);
  const engine = engineOf(member);
  const fault = retargeted ? "Its image is for other cards" : "It names no image";
  if (engine?.defaultImage && !custom) {
    service.note(`${fault}, so it gets the default one.`);
    return undefined;
  }
  const { name = "dynamo", build = "one" } = engine?.imported?.placeholder ?? {};
  const remedy = custom
    ? "one for these cards that holds your program, and check that the program does not call CUDA"
    : build;
  service.note(`${fault}, so the stack has a placeholder. Build ${remedy}.`);
  return exampleImage(accelerator, name);
}

/** The `dynamo` setting, where the workers' tag does not give it. */
export function dynamoOf(image: string, sources: ParsedService[], note?: Note): string | undefined {
  const stated = sources.find(({ service }) => service.dynamo && service.main.image === image)?.service.dynamo;
  if (stated || versionInTag(image)) return stated;
  const beside = sources.map(({ service }) => versionInTag(service.main.image ?? "")).find(Boolean);
  const early = sources.some(({ program }) => program.args.some((arg) => /^--(is-\w+-worker|connector)$/.test(arg)));
  const version = beside ?? (early ? "0.9" : workerImagePins.dynamo);
  note?.(`The image's tag does not say which Dynamo it holds, so dynamo: "${version}" is a guess. Check it.`);
  return version;
}
