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

export function requestedCards({ main, pod }: Service, manifests: Manifest[]): Cards {
  const amounts = { ...main.resources.requests, ...main.resources.limits };
  const resource = Object.keys(amounts).find(isCardResource);
  if (resource) {
    const family = Object.values(accelerators).find((each) => each.resource === resource)?.family;
    return { count: Number(amounts[resource]) || undefined, family, resource };
  }
  const templates = pod.resourceClaims.map(({ resourceClaimTemplateName }) =>
    manifests.find(
      ({ kind, metadata }) => kind === "ResourceClaimTemplate" && metadata.name === resourceClaimTemplateName,
    ),
  );
  const request = templates
    .flatMap((each) => claimTemplate.safeParse(each).data?.spec.spec.devices.requests ?? [])
    .map((each) => each.exactly ?? each)
    .find(({ deviceClassName }) => /^(gpu|gaudi)\./.test(deviceClassName ?? ""));
  const device = main.env.find(({ name }) => name === "VLLM_TARGET_DEVICE")?.value;
  const family = (["gaudi", "xpu", "cpu"] as const).find((each) =>
    request ? families[each].deviceClass === request.deviceClassName : each === device || main.image?.includes(each),
  );
  const dra = request !== undefined || templates.includes(undefined);
  return { count: dra ? request?.count : 0, family, dra };
}

/** A manifest names at most the family of its cards, so this is a guess that the user is told of. */
export function likelyAccelerator(sources: ParsedService[]): AcceleratorName {
  const { family, resource } = sources.find(({ cards }) => cards.family)?.cards ?? {};
  if (resource === accelerators.max1550.resource) return "max1550";
  if (family === "cpu") return "cpu";
  // Gaudi runs neither every engine nor a model in stages.
  const needsXpu = ({ program: { module, args } }: ParsedService) =>
    engines.some(
      ({ imported, families }) => imported && module?.startsWith(imported.module) && !families.includes("gaudi"),
    ) || groupFlags(args).some(({ name, value }) => name === "--pipeline-parallel-size" && value !== "1");
  return family === "xpu" || (!family && sources.some(needsXpu)) ? "b60" : "gaudi3";
}
