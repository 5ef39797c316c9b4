import { warning } from "../../../settings/finding.ts";
import { stackRule } from "../rule.ts";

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
            `Its maker tags the default image only as latest, so a pod that restarts can get another build. Set image to ${role.image.replace(/:latest$/, "")} ${pin}`,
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
];
