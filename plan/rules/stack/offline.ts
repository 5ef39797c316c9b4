// With `offline`, what would still reach outside the site.
import { isPublicHost } from "../../../catalog/images.ts";
import { error } from "../../../settings/finding.ts";
import { placeOf } from "../../../settings/weights.ts";
import { imagePulls, modelPulls, wheelsOfGraph } from "../../stack/pulls.ts";
import type { Plan } from "../../types/stack.ts";
import { type Rule, stackRule } from "../rule.ts";

const privateHost =
  /^[^.]+$|\.(internal|local|lan|corp|svc|test|invalid|home\.arpa)$|^(10|127|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+$/;

const hostOfUrl = (url: string | undefined) => URL.parse(url ?? "")?.hostname;

/** An image whose name starts with no host is on Docker Hub. */
function hostOfImage(image: string): string {
  const [first = "", ...rest] = image.split("/");
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? first.replace(/:\d+$/, "") : "docker.io";
}

/** Inside are the stack's mirrors, their neighbours in one domain, and names that the internet cannot have. */
function isInside({ settings: { registry, huggingFace, s3 } }: Plan, host: string | undefined): boolean {
  if (host === undefined || isPublicHost(host)) return false;
  const urls = [registry.pythonIndex, huggingFace.mirror, s3?.endpoint];
  const mirrors = [registry.mirror && hostOfImage(`${registry.mirror}/`), ...urls.map(hostOfUrl)];
  const domainOf = (name: string) => (/^[\d.]+$/.test(name) ? name : name.replace(/^[^.]+\.(?=.+\.)/, ""));
  return privateHost.test(host) || mirrors.some((mirror) => mirror && domainOf(mirror) === domainOf(host));
}

const offlineRule = (id: string, about: string, check: Rule["check"]): Rule =>
  stackRule(id, `With \`offline\`, ${about}`, (plan) => (plan.settings.offline ? check(plan) : []));

export const offlineRules = [
  offlineRule("offline-image", "an image would be pulled from outside.", function* (plan) {
    const { mirror } = plan.settings.registry;
    if (!mirror || !isInside(plan, hostOfImage(`${mirror}/`))) {
      const remedy = "Set registry.mirror to a registry inside the site; tandem images says what to copy there.";
      return yield error("registry.mirror", `The stack's images would come from their makers. ${remedy}`);
    }
    for (const { name, path } of imagePulls(plan).filter((each) => !isInside(plan, hostOfImage(each.name)))) {
      const remedy = `Copy it to ${mirror}, and name the copy. If ${hostOfImage(name)} is inside the site, set allow: [offline-image].`;
      yield error(path, `${name} would be pulled from outside. ${remedy}`);
    }
  }),
  offlineRule("offline-wheels", "Dynamo's wheels would come from outside.", function* (plan) {
    const { pythonIndex } = plan.settings.registry;
    const isLocal = pythonIndex?.startsWith("/") || isInside(plan, hostOfUrl(pythonIndex));
    if (!isLocal && plan.graphs.some((graph) => wheelsOfGraph(graph).length > 0))
      yield error(
        "registry.pythonIndex",
        "Pods would take Dynamo's wheels from PyPI. Set this to an index inside the site, or to a folder under mounts.",
      );
  }),
  offlineRule("offline-model", "a model, an adapter or a vocabulary would come from outside.", function* (plan) {
    const { huggingFace, s3 } = plan.settings;
    for (const graph of plan.graphs) {
      for (const { name, path } of modelPulls(graph)) {
        if (placeOf(name) === "hub" && !isInside(plan, hostOfUrl(huggingFace.mirror)))
          yield error(
            path,
            `${name} would come from huggingface.co. Copy it to a store or a share and name it there, or set huggingFace.mirror. If the cache holds it, set allow: [offline-model].`,
          );
        if (placeOf(name) === "s3" && !path.includes(".lora.") && !s3?.endpoint)
          yield error(path, `${name} would come from AWS. Set s3.endpoint to the site's store.`);
      }
      const needsVocabulary = graph.model?.config?.model_type === "gpt_oss" && !graph.engine.simulated;
      for (const { settings, pathOf } of needsVocabulary ? graph.roles : []) {
        if (!settings.env?.TIKTOKEN_ENCODINGS_BASE && !settings.env?.TIKTOKEN_RS_CACHE_DIR)
          yield error(
            pathOf("env"),
            "This model's server fetches its vocabulary from OpenAI. Put o200k_base.tiktoken under mounts, and set TIKTOKEN_ENCODINGS_BASE to its folder.",
          );
      }
    }
  }),
  offlineRule("offline-cloud", "the stack would create a cluster on AWS.", function* ({ settings }) {
    if (settings.cluster.eks)
      yield error(
        "cluster.eks",
        "EKS and its nodes call AWS, and pull images from there. Use a cluster that exists, or remove offline.",
      );
  }),
];
