// Makes a Gaudi worker report a KV transfer that failed.
//
// NIXL's connector lists a failed request among those that it has received, and names its blocks as invalid separately.
// In a step that computes tokens, vllm-gaudi passes on only the first (HPUModelRunner.sample_tokens). The scheduler then
// decodes from whatever those blocks held, which may be another request's cache. A vLLM plugin adds what is missing.
import { isAmong, vllmOf } from "../roles/vllm-release.ts";
import type { Launch } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { homeFolder } from "./launch.ts";

/** The releases of vllm-gaudi whose runner was read, from 0.11.2 to 0.26.0. */
export const releasesCorrected = { since: "0.11", until: "0.27" };

const name = "tandem_gaudi";

const source = `
def sample_tokens(wrapper, *args, **kwargs):
    from vllm.distributed.kv_transfer import get_kv_transfer_group, has_kv_transfer_group

    output = wrapper.worker.sample_tokens(*args, **kwargs)
    # With asynchronous scheduling, the step's output is inside an object that waits for its tokens.
    step = getattr(output, "_model_runner_output", output)
    report = getattr(step, "kv_connector_output", None)
    if report is not None and has_kv_transfer_group():
        connector = get_kv_transfer_group()
        report.invalid_block_ids |= connector.get_block_ids_with_load_errors()
        report.kv_connector_stats = report.kv_connector_stats or connector.get_kv_connector_stats()
    return output


def register():
    from vllm.logger import init_logger
    from vllm.v1.worker.worker_base import WorkerWrapperBase

    WorkerWrapperBase.sample_tokens = sample_tokens
    init_logger("vllm.${name}").info("Failed KV transfers are reported in every step.")
`;

/** For a prefill or decode role. Nothing where it needs no correction, or where its release was not read. */
export function transferPlugin(graph: GraphShape, role: RolePlan): Pick<Launch, "files" | "filesAt" | "overrides"> {
  const onGaudi = role.pool.accelerator.family === "gaudi";
  if (!onGaudi || !isAmong(vllmOf(graph, role)?.version, releasesCorrected)) return {};
  const listed = role.settings.env?.VLLM_PLUGINS;
  return {
    files: {
      "transfers.py": source,
      METADATA: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1\n`,
      "entry_points.txt": `[vllm.general_plugins]\n${name} = ${name}.transfers:register\n`,
    },
    // `python3 -m` finds a package and its entry points in the working folder, so an image keeps its own PYTHONPATH.
    filesAt: [`${homeFolder}/${name}`, `${homeFolder}/${name}-1.dist-info`],
    // Where this is set, vLLM loads only the plugins that it lists.
    overrides: listed === undefined ? undefined : { VLLM_PLUGINS: `${listed},${name}` },
  };
}
