import { families } from "../../../catalog/families.ts";
import { hasOwnNixl, workerImageFor } from "../../../catalog/worker-images.ts";
import { error, warning } from "../../../settings/finding.ts";
import { isUnder } from "../../names.ts";
import { addsDynamo } from "../../pods/member.ts";
import { isVllmWorker } from "../../types/engines.ts";
import { minorOf, workerImageNamed } from "../../versions.ts";
import { firm, graphRule, roleRule, stackRule } from "../rule.ts";

const floats = (image: string) => image.endsWith(":latest");

export const imageRules = [
  stackRule(
    "floating-image",
    "A default image has no tag but `latest`. A plugin's is reported only on a protected stack.",
    function* ({ graphs, pools, settings }) {
      const pin = "with the digest that you have tried, as in IMAGE@sha256:DIGEST.";
      for (const role of graphs.flatMap(({ roles }) => roles))
        if (!role.settings.image && floats(role.image))
          yield warning(
            role.pathOf("image"),
            `Its maker tags the default image only as latest, so nodes that pull it at different times can get different builds. Set image to ${role.image.replace(/:latest$/, "")} ${pin}`,
          );
      for (const pool of settings.protect ? pools : [])
        for (const { name, image } of pool.plugins)
          if (!pool.settings.pluginImages[name] && floats(image))
            yield warning(
              `pools.${pool.name}.pluginImages.${name}`,
              `Its maker's manifest names ${image}, so a pod that restarts can get another build. Set this ${pin}`,
            );
    },
  ),
  roleRule(
    "added-dynamo",
    "A setting asks for more than the maker's image has, with the wheels that Tandem adds to it.",
    function* ({ image, pool, pathOf }, { engine, settings, path, disaggregated }) {
      const base = isVllmWorker(engine) ? workerImageNamed(image) : undefined;
      if (!base) return;
      const { family, title } = pool.accelerator;
      if (base !== workerImageFor(family))
        yield error(
          pathOf("image"),
          `This image is not built for ${title}. Remove image, and the role gets one that is.`,
        );
      if (settings.dynamo && minorOf(settings.dynamo) !== minorOf(base.dynamo)) {
        yield error(
          `${path}.dynamo`,
          `The image for ${title} has vLLM ${base.vllm}, and so gets Dynamo ${base.dynamo}. Remove dynamo, or set image to one that holds ${settings.dynamo}.`,
        );
      }
      const isDirect = disaggregated && settings.kvTransfer === "direct" && families[family].transfer.direct;
      if (isDirect && !hasOwnNixl(base)) {
        yield error(
          `${path}.kvTransfer`,
          `Direct transfer on ${title} needs a NIXL that is compiled for it. Set kvTransfer: host, or build the image that docs/images.md describes and set image.`,
        );
      }
    },
  ),
  firm(
    graphRule("python-index", "The folder of wheels lies under none of a graph's mounts.", function* (graph, plan) {
      const { pythonIndex } = plan.settings.registry;
      if (!pythonIndex?.startsWith("/") || !addsDynamo(graph)) return;
      if (Object.keys(graph.settings.mounts).some((folder) => isUnder(pythonIndex, folder))) return;
      yield error(
        `${graph.path}.mounts`,
        `This graph's pods take Dynamo from ${pythonIndex}, as registry.pythonIndex says, and would not have that folder. Add it to mounts.`,
      );
    }),
  ),
];
