// The plugin that a Gaudi worker gets, laid out as in its pod, and judged by vLLM's own connector and scheduler.
import assert from "node:assert/strict";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { workerImages } from "../../catalog/worker-images.ts";
import { gaudiPlugin } from "../../dev/sandbox/oracle/index.ts";
import { parserEnvironment } from "../../dev/sandbox/parser/environment.ts";
import { run } from "../../dev/sandbox/tools/process.ts";
import { podOf, writeFiles } from "../support/planned.ts";

// vllm-gaudi is on no package index, so its runner is used only where there is a clone.
const clone = process.env.TANDEM_VLLM_GAUDI;
const { dynamo, vllm } = workerImages.gaudi;
const config = { architectures: ["LlamaForCausalLM"], model_type: "llama", torch_dtype: "bfloat16" };

/** Writes the files that the kubelet would put in the pod's working folder, and returns that folder. */
function workingFolderOf({ spec, main, annotations }) {
  const { items } = spec.volumes.find(({ name }) => name === "files").downwardAPI;
  const mounts = main.volumeMounts.filter(({ name }) => name === "files");
  const files = mounts.flatMap(({ mountPath }) =>
    items.map(({ path, fieldRef }) => [
      join(relative(main.workingDir, mountPath), path),
      annotations[/'(.*)'/.exec(fieldRef.fieldPath)[1]],
    ]),
  );
  return dirname(writeFiles({ "config.json": JSON.stringify(config), ...Object.fromEntries(files) }));
}

test(`a request whose transfer failed ends with an error, on ${clone ? "Intel's" : "a stand-in"} runner`, async () => {
  // Intel's other plugins register models and operators, which no step here uses.
  const pod = podOf({ graph: { image: null, env: { VLLM_PLUGINS: "hpu" } } });
  const cwd = workingFolderOf(pod);
  const environment = await parserEnvironment(dynamo);
  const env = {
    PYTHONPATH: [import.meta.dirname, join(import.meta.dirname, "../../dev/sandbox/oracle")].join(":"),
    GAUDI_PLUGIN: clone ? await gaudiPlugin(clone, vllm) : "",
    VLLM_PLUGINS: pod.env.VLLM_PLUGINS,
    HF_HUB_OFFLINE: "1",
    VLLM_HOST_IP: "127.0.0.1",
    VLLM_NO_USAGE_STATS: "1",
    VLLM_CACHE_ROOT: join(environment, `oracle-${clone ? "gaudi" : "xpu"}`),
  };
  const command = [join(environment, "bin/python3"), "-m", "failed_transfer", cwd, pod.flag("--kv-transfer-config")];
  const output = await run(command, { cwd, env });
  // Each has the outcome without asynchronous scheduling, and with it.
  assert.deepEqual(JSON.parse(output.trim().split("\n").at(-1)), {
    plain: ["RUNNING, 0 counted", "RUNNING, 0 counted"],
    corrected: ["FINISHED_ERROR, 1 counted", "FINISHED_ERROR, 1 counted"],
  });
});
