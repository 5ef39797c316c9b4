// Faults of vllm-gaudi's releases that a stack's own settings can bring about.
import { error, warning } from "../../../settings/finding.ts";
import { releasesCorrected } from "../../engines/gaudi-transfers.ts";
import { comfortableSequences, sequencesIn, warmupOf } from "../../engines/gaudi-warmup.ts";
import { asksForPrefixCaching, hasFragileState } from "../../engines/vllm-corrections.ts";
import { withArgs } from "../../roles/user-args.ts";
import { isAmong, isAsRead, vllmOf } from "../../roles/vllm-release.ts";
import { isVllmWorker } from "../../types/engines.ts";
import { gibibytes, grouped } from "../../words.ts";
import { roleRule } from "../rule.ts";

// Below this, a limit that the stack did not ask for costs enough throughput to be worth a word.
const fewSequences = 32;

export const gaudiRules = [
  roleRule(
    "gaudi-warmup",
    "Gaudi's warm-up would run out of memory. A warning where Tandem has set a low `maxNumSeqs` to prevent that.",
    function* (role, graph) {
      const warmup = warmupOf(graph, role);
      const { maxNumSeqs } = withArgs(role.settings);
      if (!warmup || maxNumSeqs === undefined) return;
      const { spareGiB, sequenceGiB, length, guessed } = warmup;
      const path = role.pathOf(role.settings.maxNumSeqs === undefined ? "args" : "maxNumSeqs");
      const pin = `Set modelConfig, or run: tandem pin ${graph.settings.model}`;
      if (maxNumSeqs > sequencesIn(warmup) && !guessed) {
        const fitting = comfortableSequences(warmup);
        const shorter = Math.floor((length * fitting) / maxNumSeqs / 128) * 128;
        const remedies = [
          ...(sequencesIn(warmup) > 0
            ? [`maxNumSeqs: ${fitting}`, `maxModelLen: ${Math.max(128, shorter)}`]
            : ["a lower maxModelLen"]),
          "a lower memoryUtilization",
        ];
        yield (isAsRead(graph, role) ? error : warning)(
          path,
          `Warm-up copies one layer's cache for ${grouped(maxNumSeqs)} sequences of ${grouped(length)} tokens. That takes ${gibibytes(maxNumSeqs * sequenceGiB)}, and the card has ${gibibytes(spareGiB)} to spare. Set ${remedies.join(", or ")}.`,
        );
      } else if (role.chosen?.maxNumSeqs !== undefined && maxNumSeqs < fewSequences) {
        const remedy = guessed
          ? `That is a guess, as the model's shape is not known. ${pin}`
          : "For more, lower maxModelLen. To accept it, set maxNumSeqs.";
        yield warning(
          path,
          `A worker runs at most ${maxNumSeqs} requests at once, so that Gaudi's warm-up for ${grouped(length)} tokens each does not run out of memory. ${remedy}`,
        );
      }
    },
  ),
  roleRule(
    "gaudi-recurrent-prefix",
    "Prefix caching is on for a model with recurrent layers, on a vllm-gaudi that can then use a stale state.",
    function* (role, graph) {
      if (!graph.model?.recurrent || !hasFragileState(graph, role) || !asksForPrefixCaching(role)) return;
      yield warning(
        role.pathOf(role.settings.prefixCaching ? "prefixCaching" : "args"),
        "Before 0.30, vllm-gaudi can continue from a stale recurrent state after a cache hit, and answer wrongly. Remove this, or use a later image.",
      );
    },
  ),
  roleRule(
    "gaudi-transfer",
    "A Gaudi decode worker might answer from a KV cache that is not the request's.",
    function* (role, graph) {
      if (role.name !== "decode" || role.pool.accelerator.family !== "gaudi" || !isVllmWorker(graph.engine)) return;
      if (role.settings.warmup === false) {
        yield warning(
          role.pathOf("warmup"),
          "Without warm-up, decode compiles while requests wait. If that outlasts prefill's hold on their KV caches, they are answered from other requests' caches. Remove this for real traffic.",
        );
      }
      const version = vllmOf(graph, role)?.version;
      if (version && !isAmong(version, releasesCorrected)) {
        yield warning(
          role.pathOf("image"),
          "Up to 0.26, vllm-gaudi answers a request whose KV transfer failed, and Tandem corrects those releases. This image holds a later one, which is not known to be free of the fault. Remove image to run one that is corrected.",
        );
      }
    },
  ),
];
