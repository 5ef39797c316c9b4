// The cards that a manifest asks for, and those that the stack will use.
import * as z from "zod";
import { type AcceleratorName, accelerators } from "../catalog/accelerators.ts";
import { families } from "../catalog/families.ts";
import { engines } from "../plan/engines/index.ts";
import { groupFlags } from "./flags.ts";
import type { Manifest } from "./manifests.ts";
import type { Service } from "./services.ts";
import type { Cards, ParsedService } from "./types.ts";

export const isCardResource = (name: string): boolean =>
  /^(nvidia\.com\/(gpu$|mig-)|amd\.com\/gpu$|habana\.ai\/gaudi$|gpu\.intel\.com\/(xe|i915)$)/.test(name);

const devices = z.object({ deviceClassName: z.string().optional(), count: z.number().default(1) });
const claimTemplate = z.object({
  spec: z.object({
    spec: z.object({ devices: z.object({ requests: z.array(devices.extend({ exactly: devices.optional() })) }) }),
  }),
});

const knownFamilies = ["gaudi", "xpu", "cpu"] as const;

/** The first request for cards in a pod's claim templates, and whether any template is missing from the manifests. */
function claimedCards({ pod }: Service, manifests: Manifest[]) {
  const templates = pod.resourceClaims.map(({ resourceClaimTemplateName: name }) =>
    manifests.find(({ kind, metadata }) => kind === "ResourceClaimTemplate" && metadata.name === name),
  );
  const request = templates
    .flatMap((template) => claimTemplate.safeParse(template).data?.spec.spec.devices.requests ?? [])
    .map((each) => each.exactly ?? each)
    .find(({ deviceClassName }) => /^(gpu|gaudi)\./.test(deviceClassName ?? ""));
  return { request, lacksTemplate: templates.includes(undefined) };
}

export function requestedCards(service: Service, manifests: Manifest[]): Cards {
  const { resources, env, image } = service.main;
  const amounts = { ...resources.requests, ...resources.limits };
  const resource = Object.keys(amounts).find(isCardResource);
  if (resource) {
    const family = Object.values(accelerators).find((each) => each.resource === resource)?.family;
    return { count: Number(amounts[resource]) || undefined, family, resource };
  }
  const { request, lacksTemplate } = claimedCards(service, manifests);
  if (request) {
    const family = knownFamilies.find((each) => families[each].deviceClass === request.deviceClassName);
    return { count: request.count, family, dra: true };
  }
  // With no request to go by, only the image and vLLM's variable hint at the family.
  const device = env.find(({ name }) => name === "VLLM_TARGET_DEVICE")?.value;
  const family = knownFamilies.find((each) => each === device || image?.includes(each));
  return { count: lacksTemplate ? undefined : 0, family, dra: lacksTemplate };
}

/** Gaudi runs neither every engine nor a model in pipeline stages. */
function needsXpu({ program: { module, args } }: ParsedService): boolean {
  const engine = engines.find(({ imported }) => imported && module?.startsWith(imported.module));
  if (engine && !engine.families.includes("gaudi")) return true;
  return groupFlags(args).some(({ name, value }) => name === "--pipeline-parallel-size" && value !== "1");
}

/** A manifest names at most the family of its cards, so this is a guess that the user is told of. */
export function likelyAccelerator(sources: ParsedService[]): AcceleratorName {
  const { family, resource } = sources.find(({ cards }) => cards.family)?.cards ?? {};
  if (resource === accelerators.max1550.resource) return "max1550";
  if (family === "cpu") return "cpu";
  const wantsXpu = family ? family === "xpu" : sources.some(needsXpu);
  return wantsXpu ? "b60" : "gaudi3";
}
