import { dynamoSince } from "../../../catalog/dynamo.ts";
import { families } from "../../../catalog/families.ts";
import { error, warning } from "../../../settings/finding.ts";
import { followsBranch, pinsCommit } from "../../engines/revision.ts";
import { switchIn, wordIn } from "../../args/read.ts";
import { blockSizeOf } from "../../engines/vllm-options.ts";
import { isVllmWorker } from "../../types/engines.ts";
import type { GraphPlan, RolePlan } from "../../types/graphs.ts";
import { atLeast } from "../../versions.ts";
import { graphRule, roleRule } from "../rule.ts";

function pairOf({ roles, disaggregated }: GraphPlan): [prefill: RolePlan, decode: RolePlan][] {
  const [prefill, decode] = ["prefill", "decode"].map((name) => roles.find((role) => role.name === name));
  return disaggregated && prefill && decode ? [[prefill, decode]] : [];
}

/** The path of whichever role sets the key for itself. */
const ownPath = (key: keyof RolePlan["settings"], prefill: RolePlan, decode: RolePlan) =>
  decode.pathOf(key).endsWith(`.decode.${key}`) ? decode.pathOf(key) : prefill.pathOf(key);

export const transferRules = [
  roleRule(
    "direct-transfer",
    "Direct KV transfer is asked of a pool without RDMA.",
    function* ({ pool }, { settings, path, disaggregated }) {
      if (settings.kvTransfer !== "direct" || !disaggregated) return;
      if (!families[pool.accelerator.family].transfer.direct) {
        yield error(`${path}.kvTransfer`, `${pool.accelerator.title} has no direct transfer. Set kvTransfer: host.`);
      } else if (!pool.rdmaResource) {
        yield error(
          `${path}.kvTransfer`,
          `Direct transfer needs RDMA adapters, and pool ${pool.name} declares none. Set pools.${pool.name}.rdma: {}, or kvTransfer: host.`,
        );
      }
    },
  ),
  graphRule(
    "roles-disagree",
    "Prefill and decode differ in something that their KV caches must share.",
    function* (graph) {
      for (const [prefill, decode] of pairOf(graph)) {
        const valueOf = (role: RolePlan, key: "blockSize" | "dtype" | "kvCacheDtype") =>
          key === "blockSize" ? blockSizeOf(role) : (role.settings[key] ?? "auto");
        for (const key of ["blockSize", "dtype", "kvCacheDtype"] as const) {
          const [ours, theirs] = [valueOf(prefill, key), valueOf(decode, key)];
          if (ours !== theirs && prefill.pool.accelerator.family === decode.pool.accelerator.family) {
            yield error(
              ownPath(key, prefill, decode),
              `Prefill has ${key} ${ours} and decode ${theirs}, so decode could not use prefill's KV cache. Set it once, on the graph.`,
            );
          }
        }
        const lopsided = isVllmWorker(graph.engine) && !prefill.settings.kvOffloadGiB !== !decode.settings.kvOffloadGiB;
        if (lopsided && !atLeast(graph.dynamo?.version ?? "", dynamoSince.offloadOnOneRole)) {
          yield warning(
            ownPath("kvOffloadGiB", prefill, decode),
            "Offload on one role gives the roles different connectors, which can fail their handshake. Set it on the graph.",
          );
        }
      }
    },
  ),
  graphRule("unequal-tensor-parallel", "Prefill and decode have different tensor-parallel sizes.", function* (graph) {
    for (const [prefill, decode] of isVllmWorker(graph.engine) ? pairOf(graph) : []) {
      const [sends, takes] = [prefill, decode].map(({ settings }) => settings.tensorParallel ?? 1) as [number, number];
      const path = ownPath("tensorParallel", prefill, decode);
      const sizes = `Prefill has tensorParallel ${sends} and decode ${takes}`;
      if (Math.max(sends, takes) % Math.min(sends, takes) !== 0)
        yield error(path, `${sizes}, and NIXL needs one to be a multiple of the other. Change either.`);
      else if (sends > takes)
        yield warning(
          path,
          `${sizes}. Some vLLM releases crash when prefill's is the larger. Make decode's at least as large.`,
        );
      else if (sends < takes)
        yield warning(
          path,
          `${sizes}. vLLM supports that, and few have run it on Intel cards. Try it on a test stack first.`,
        );
    }
  }),
  roleRule(
    "kv-events",
    "KV routing is on, and a setting stops the events that it needs.",
    function* ({ name, settings, chosen, pathOf }, graph) {
      const { router, frontend } = graph.settings;
      // Told to do without events, the router guesses each worker's cache from what it has sent there.
      const guesses = switchIn(frontend.args, "--kv-events") === false;
      if (router !== "kv" || guesses || (name !== "prefill" && name !== "worker")) return;
      const silent = "so the KV router would get no events, and say nothing. Remove it, or set router: round-robin.";
      if (chosen?.prefixCaching === false)
        yield error(
          `${graph.path}.router`,
          "Prefix caching is off, as this vllm-gaudi can answer wrongly with it for a model with recurrent layers. So the KV router would get no events. Set router: round-robin.",
        );
      else if (settings.prefixCaching === false)
        yield error(pathOf("prefixCaching"), `This turns prefix caching off, ${silent}`);
      const flag = wordIn(settings.args, "--enable-prefix-caching");
      if (switchIn(settings.args, "--enable-prefix-caching") === false)
        yield error(pathOf("args", flag), `${flag} turns prefix caching off, ${silent}`);
      if (/^(true|1)$/i.test(settings.env?.VLLM_CONTIGUOUS_PA ?? ""))
        yield error(
          `${pathOf("env", "VLLM_CONTIGUOUS_PA")}.VLLM_CONTIGUOUS_PA`,
          `This turns prefix caching off, ${silent}`,
        );
    },
  ),
  graphRule(
    "hybrid-kv-routing",
    "KV routing on a hybrid model, whose block size the engine chooses.",
    function* ({ model, settings, path, engine }) {
      if (model?.hybrid && settings.router === "kv" && !engine.simulated) {
        yield warning(
          `${path}.router`,
          "A hybrid model's block size can differ from the one that the router assumes, which then drops every event. Check its hit rate, or set router: round-robin.",
        );
      }
    },
  ),
  graphRule(
    "unpinned-revision",
    "A protected graph follows a branch of its model, and Tandem cannot hold its engine to one commit.",
    function* (graph, plan) {
      if (plan.settings.protect && followsBranch(graph) && !pinsCommit(graph)) {
        yield warning(
          `${graph.path}.model`,
          `A worker that starts later can load other weights than those that passed the gate. Set revision to a commit, or run: tandem pin ${graph.settings.model}`,
        );
      }
    },
  ),
];
