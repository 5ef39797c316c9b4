import coerce from "semver/functions/coerce.js";
import {
  type DynamoProfile,
  dynamoProfiles,
  dynamoReleases,
  gaudiReleases,
  vllmDrainsSince,
} from "../catalog/dynamo.ts";
import { type WorkerImage, workerImages } from "../catalog/worker-images.ts";

const tagOf = (image: string) => /:([^:/]+)$/.exec(image.replace(/@.*/, ""))?.[1];

export const minorOf = (version: string): string => /\d+\.\d+/.exec(version)?.[0] ?? version;

/** `v1.24.1-482` as `1.24.1`. */
export const withoutBuild = (version: string | undefined): string | undefined => version?.replace(/^v|-.*/g, "");

export const atLeast = (version: string, floor: string): boolean =>
  (coerce(version)?.compare(coerce(floor) ?? floor) ?? -1) >= 0;

/** The version that an image's tag starts with, as in `1.4.2-gaudi1.24.1`. */
export const versionInTag = (image: string): string | undefined =>
  /^v?(\d{1,2}\.\d{1,3}(\.\d{1,3})?)(?!\d)/.exec(tagOf(image) ?? "")?.[1];

/** Whether an image is one of the makers' vLLM images, in any registry. Those hold no Dynamo. */
export const isMakersVllmImage = (image: string): boolean =>
  /(^|\/)(vllm\/vllm-openai(-\w+)?|habanalabs\/vllm-[\w.-]+)([:@]|$)/.test(image);

const repositoryOf = (image: string) => image.replace(/@.*/, "").replace(/:[^:/]+$/, "");

/** The catalog's entry for an image that names it: in any registry, by its tag, or by a digest alone. */
export function workerImageNamed(image: string): WorkerImage | undefined {
  const tag = tagOf(image);
  return Object.values(workerImages).find((known) => {
    const path = repositoryOf(known.image).replace(/^[^/]+/, "");
    const isSameRelease = tag === undefined ? image.includes("@") : tag === tagOf(known.image);
    return isSameRelease && `/${repositoryOf(image)}`.endsWith(path);
  });
}

/** The Dynamo that a pod of this image runs: the one that Tandem adds to it, or else the one in its tag. */
export const dynamoInImage = (image: string): string | undefined =>
  workerImageNamed(image)?.dynamo ?? versionInTag(image);

/** False where an image's name shows an old vLLM. Intel puts the version in the path, and once wrote `plugin` there. */
export const vllmDrains = (image: string): boolean =>
  !image.includes("/vllm-plugin-") &&
  atLeast(/\/vllm-(0\.\d+)/.exec(image)?.[1] ?? versionInTag(image) ?? vllmDrainsSince, vllmDrainsSince);

export const profileOf = (version: string): DynamoProfile =>
  dynamoProfiles.findLast(({ from }) => atLeast(version, from)) ?? dynamoProfiles[0];

/** The Gaudi software in an image: as its name says, or else that of the vllm-gaudi that goes with its Dynamo. */
export const gaudiSoftwareOf = (image: string, dynamo: string | undefined): string | undefined =>
  /gaudi-docker\/(\d+\.\d+\.\d+)\//.exec(image)?.[1] ??
  /gaudi-?(\d+\.\d+\.\d+)/.exec(tagOf(image) ?? "")?.[1] ??
  gaudiReleases[dynamoReleases[minorOf(dynamo ?? "")] ?? ""]?.software;
