import { vllmPlugins } from "../../../catalog/vllm/plugins.ts";
import { error, warning } from "../../../settings/finding.ts";
import { vllmOf } from "../../roles/vllm-release.ts";
import { roleRule } from "../rule.ts";

export const pluginRule = roleRule(
  "vllm-plugins",
  "`VLLM_PLUGINS` leaves out plugins that vLLM needs for the cards.",
  function* (role, graph) {
    const { family, title } = role.pool.accelerator;
    const needed = vllmPlugins[family];
    // vLLM splits at commas, and trims nothing.
    const listed = role.settings.env?.VLLM_PLUGINS?.split(",");
    if (!listed || !needed || !vllmOf(graph, role)) return;
    const missing = [needed.platform, ...needed.general].filter((name) => !listed.includes(name));
    if (missing.length === 0) return;
    const blind = missing.includes(needed.platform);
    yield (blind ? error : warning)(
      `${role.pathOf("env", "VLLM_PLUGINS")}.VLLM_PLUGINS`,
      `vLLM loads only the plugins listed here, and would ${blind ? `find no ${title} card` : `lack its code for ${title}`}. Without the variable it loads all that the image has; or add ${missing.join(",")}.`,
    );
  },
);
