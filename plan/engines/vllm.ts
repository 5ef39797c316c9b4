import { families, type Transfer } from "../../catalog/families.ts";
import { workerImageFor } from "../../catalog/worker-images.ts";
import { systemPort } from "../../release/contract.ts";
import { podAddress } from "../env.ts";
import { sortedEntries } from "../names.ts";
import { featuresBut } from "../types/engines.ts";
import type { Engine, GraphShape, RolePlan } from "../types/graphs.ts";
import { asDynamoWorker, profileOfGraph, roleArgs, taskArgs, workerMigrationArgs } from "./dynamo.ts";
import { transferPlugin } from "./gaudi-transfers.ts";
import { option, python, pythonProbe, toggle } from "./launch.ts";
import { workerParserArgs } from "./parsers/args.ts";
import { offloadConnector, vllmArgs, vllmEnv } from "./vllm-options.ts";
import { workerProgress } from "./vllm-progress.ts";
import { loadPathOf } from "./weights.ts";

/** Each data-parallel rank listens at these ports plus its number. NIXL's is vLLM's default. */
export const rankPorts = { nixl: 5600, events: 20080 };

const kvEvents = {
  publisher: "zmq",
  topic: "kv-events",
  endpoint: `tcp://*:${rankPorts.events}`,
  enable_kv_cache_events: true,
};

// Dynamo loads adapters only on request, and forgets them with the process. A start-up probe runs after every
// restart, and keeps the pod unready until it passes.
const loadAdapters = `
import json, sys, urllib.request
base = "http://127.0.0.1:${systemPort}"
urllib.request.urlopen(base + "/health")
for name, uri in json.loads(sys.argv[1]).items():
    body = json.dumps({"lora_name": name, "source": {"uri": uri}}).encode()
    reply = json.load(urllib.request.urlopen(urllib.request.Request(base + "/v1/loras", body, {"Content-Type": "application/json"})))
    if reply.get("status") == "error":
        sys.exit(f"LoRA adapter {name}: {reply.get('message')}")
`;

/** How this role moves the KV cache, where it does. Prefill and decode both derive from it, so they agree. */
const transferOf = (graph: GraphShape, role: RolePlan): Transfer | undefined =>
  role.name === "prefill" || role.name === "decode"
    ? families[role.pool.accelerator.family].transfer[graph.settings.kvTransfer]
    : undefined;

/** These bind all of a process's NIXL, and so the encoder, whose embeddings travel by NIXL too, must agree. */
function networkTunables(graph: GraphShape, role: RolePlan): Transfer["tunables"] | undefined {
  if (!graph.disaggregated) return undefined;
  return families[role.pool.accelerator.family].transfer[graph.settings.kvTransfer]?.tunables;
}

function connectorArgs(graph: GraphShape, role: RolePlan): readonly string[] {
  const profile = profileOfGraph(graph);
  const transfer = transferOf(graph, role);
  const { kvLeaseSeconds } = families[role.pool.accelerator.family];
  const offload = role.name === "encode" ? undefined : offloadConnector(role);
  const nixl = transfer && {
    kv_connector: "NixlConnector",
    kv_role: profile.kvRole[role.name],
    kv_buffer_device: transfer.bufferDevice,
    kv_connector_extra_config: { backends: ["UCX"], kv_lease_duration: kvLeaseSeconds },
  };
  const connector =
    nixl && offload
      ? {
          kv_connector: "MultiConnector",
          kv_role: "kv_both",
          kv_connector_extra_config: { connectors: [nixl, offload] },
        }
      : (nixl ?? offload);
  return [...profile.noDefaultConnectorArgs, ...option("--kv-transfer-config", connector)];
}

const classifies = { flag: "--classify-worker", since: "1.4" };

/** vLLM as a Dynamo worker. */
export const vllm: Engine = {
  name: "vllm",
  dynamo: true,
  runsVllm: true,
  families: ["gaudi", "xpu", "cpu"],
  roles: ["encode", "prefill", "decode", "worker"],
  features: featuresBut("swapModels", "components"),
  compiles: true,
  defaultImage: ({ accelerator }) => workerImageFor(accelerator.family)?.image,
  // Dynamo 1.2.1 to 1.6.1, backend_args.py. It has no worker that reranks.
  pooling: {
    tasks: { embed: { flag: "--embedding-worker", since: "1.3" }, classify: classifies, pool: classifies },
    envPrefix: "DYN_VLLM",
  },
  imported: { module: "vllm", server: /(^|\s)serve(\s|$)/ },
  launch(graph, role) {
    const { router, lora } = graph.settings;
    const { env, tunables } = vllmEnv(graph, role);
    const transfer = transferOf(graph, role);
    const encodes = graph.roles.some(({ name }) => name === "encode");
    const takesPrompts = role.name === "prefill" || role.name === "worker";
    const adapters =
      role.name === "encode"
        ? []
        : sortedEntries(lora).map(([name, at]) => [name, at.startsWith("/") ? `file://${at}` : at]);
    return asDynamoWorker(graph, {
      command: python("dynamo.vllm"),
      parser: { title: "worker", tables: ["worker", "engine"] },
      args: [
        ...option("--model", loadPathOf(graph)),
        ...roleArgs(graph, role),
        ...taskArgs(graph),
        ...vllmArgs(graph, role),
        ...connectorArgs(graph, role),
        ...option("--kv-events-config", router === "kv" && takesPrompts ? kvEvents : undefined),
        ...toggle("--enable-multimodal", graph.multimodal),
        ...toggle("--enable-mm-embeds", encodes),
        ...toggle("--route-to-encoder", encodes && takesPrompts),
        ...workerParserArgs(graph, role),
        ...workerMigrationArgs(graph),
      ],
      env: {
        ...env,
        ...(transfer && { ...transfer.env, VLLM_NIXL_SIDE_CHANNEL_HOST: podAddress }),
        ...(adapters.length > 0 && { DYN_LORA_ENABLED: "true" }),
      },
      ...(transfer && transferPlugin(graph, role)),
      tunables: { ...tunables, ...networkTunables(graph, role), VLLM_HOST_IP: podAddress },
      progress: workerProgress(role),
      started:
        adapters.length > 0
          ? { ...pythonProbe(loadAdapters, JSON.stringify(Object.fromEntries(adapters))), timeoutSeconds: 600 }
          : undefined,
    });
  },
};
