import type { Engine } from "../types/graphs.ts";
import { asDynamoWorker, taskArgs } from "./dynamo.ts";
import { option, python, toggle } from "./launch.ts";
import { workerParserArgs } from "./parsers/args.ts";
import { revisionOf } from "./revision.ts";
import { blockSizeOf } from "./vllm-options.ts";
import { loadPathOf } from "./weights.ts";

const bootstrapPort = 12345;

/** SGLang as a Dynamo worker on XPU, after Dynamo's examples/backends/sglang/deploy/xpu/. */
export const sglang: Engine = {
  name: "sglang",
  dynamo: true,
  compiles: true,
  families: ["xpu"],
  roles: ["prefill", "decode", "worker"],
  features: [
    ...(["tensorParallel", "maxModelLen", "maxNumSeqs", "memoryUtilization", "dtype", "quantization"] as const),
    ...(["kvCacheDtype", "prefixCaching", "blockSize", "toolCallParser", "reasoningParser"] as const),
  ],
  // Dynamo 1.6.1, backend_args.py.
  pooling: {
    tasks: { embed: { flag: "--embedding-worker" }, rerank: { flag: "--rerank-worker", since: "1.6" } },
    envPrefix: "DYN_SGL",
  },
  imported: {
    module: "sglang",
    server: /\bsglang\.launch_server\b/,
    placeholder: { name: "dynamo-sglang", build: "one with Dynamo and SGLang for XPU" },
  },
  launch(graph, role) {
    const { settings } = role;
    const { router } = graph.settings;
    const transferArgs = [
      ...option("--disaggregation-mode", role.name),
      ...option("--disaggregation-transfer-backend", "nixl"),
      ...option("--disaggregation-bootstrap-port", bootstrapPort),
      ...option("--host", "0.0.0.0"),
    ];
    const events = { publisher: "zmq", topic: "kv-events", endpoint: "tcp://*:5557" };
    return asDynamoWorker(graph, {
      command: python("dynamo.sglang"),
      args: [
        ...option("--model-path", loadPathOf(graph)),
        ...option("--served-model-name", graph.servedName),
        ...option("--revision", revisionOf(graph)),
        ...taskArgs(graph),
        ...option("--device", "xpu"),
        ...option("--tp", settings.tensorParallel ?? 1),
        ...option("--page-size", blockSizeOf(role)),
        ...option("--context-length", settings.maxModelLen),
        ...option("--max-running-requests", settings.maxNumSeqs),
        ...option("--mem-fraction-static", settings.memoryUtilization),
        ...option("--dtype", settings.dtype),
        ...option("--quantization", settings.quantization),
        ...option("--kv-cache-dtype", settings.kvCacheDtype),
        ...toggle("--disable-radix-cache", settings.prefixCaching === false),
        ...(graph.disaggregated ? transferArgs : []),
        ...option("--kv-events-config", router === "kv" && role.name !== "decode" ? events : undefined),
        ...workerParserArgs(graph, role),
      ],
      tunables: graph.disaggregated
        ? {
            UCX_TLS:
              graph.settings.kvTransfer === "direct" ? "ib,rc,ze_copy" : "ze_ipc,ze_copy,tcp,cma,sysv,posix,self",
          }
        : {},
    });
  },
};
