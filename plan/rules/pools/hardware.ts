import { laterGaudiImages } from "../../../catalog/dynamo.ts";
import { families } from "../../../catalog/families.ts";
import { error, warning } from "../../../settings/finding.ts";
import { engineFor, engines } from "../../engines/index.ts";
import { mainOf } from "../../pools/host-memory.ts";
import { isVllmWorker } from "../../types/engines.ts";
import { gaudiSoftwareOf, minorOf, withoutBuild } from "../../versions.ts";
import { graphRule, roleRule } from "../rule.ts";

// FP8 warm-up of an 8B model takes over 8 minutes, and upstream's own health check allows 83.
const leastWarmupSeconds = 30 * 60;

export const hardwareRules = [
  roleRule("engine-hardware", "The engine does not run on the pool's cards.", function* ({ pool }, { engine, path }) {
    const { family, title } = pool.accelerator;
    if (engine.families.includes(family)) return;
    const able = engines.filter((each) => each.families.includes(family) && !each.userPrograms);
    const note = family === "qaic" ? ", which is not a Gaudi" : "";
    yield error(
      `${path}.engine`,
      `Engine ${engine.name} does not run on ${title}${note}. Use engine: ${able.map(({ name }) => name).join(" or ")}.`,
    );
  }),
  roleRule(
    "gaudi1-vllm",
    "vLLM does not start on first-generation Gaudi, which is what AWS DL1 has.",
    function* ({ pool }, { engine, path }) {
      if (pool.acceleratorName === "gaudi1" && engine.runsVllm) {
        yield error(
          `${path}.engine`,
          `vLLM does not start on first-generation Gaudi (AWS DL1). Use Gaudi 2 or 3 in your own cluster or as hybrid nodes, engine: ${engineFor.rehearsal.name} to rehearse, or engine: ${engineFor.userPrograms.name} with your own server. With an image that does work, set allow: [gaudi1-vllm].`,
        );
      }
    },
  ),
  graphRule(
    "mixed-families",
    "The roles of one graph are on cards of different families.",
    function* ({ roles, engine }) {
      const [first, ...rest] = roles;
      const other = rest.find(({ pool }) => pool.accelerator.family !== first?.pool.accelerator.family);
      if (first && other && !engine.userPrograms) {
        const [one, two] = [first, other].map(
          ({ name, pool }) => `${name} on ${families[pool.accelerator.family].title}`,
        );
        yield error(
          other.pathOf("pool"),
          `The KV cache is not known to move from ${one} to ${two}. Use pools of one family.`,
        );
      }
    },
  ),
  roleRule(
    "gaudi-software",
    "The image's Gaudi software differs from the nodes'.",
    function* ({ pool, image, pathOf, settings }, { dynamo, engine }) {
      const onNodes = withoutBuild(pool.settings.gaudiSoftware);
      const inImage = gaudiSoftwareOf(image, isVllmWorker(engine) ? dynamo?.version : undefined);
      if (!engine.simulated && onNodes && inImage && onNodes !== inImage && onNodes !== minorOf(inImage)) {
        const served = !settings.image && onNodes in laterGaudiImages;
        const other = served
          ? ` Or set engine: ${engineFor.withoutDynamo.name}, which has a default image for it.`
          : "";
        yield error(
          pathOf("image"),
          `${settings.image ? "This" : "The default"} image is built on Gaudi software ${inImage}, and pool ${pool.name} has ${onNodes}. Use an image for ${onNodes}, with gaudi${onNodes} in its tag, or give the nodes ${inImage}.${other}`,
        );
      }
    },
  ),
  roleRule("gaudi-fp8", "FP8 on Gaudi lacks its calibration file.", function* ({ pool, settings, pathOf }, { engine }) {
    const { calibrationFile, quantization, kvCacheDtype } = settings;
    const onGaudi = pool.accelerator.family === "gaudi";
    const remedy = "Put one made on the same generation of card under mounts, and set calibrationFile.";
    if (engine.simulated) return;
    if (calibrationFile && !onGaudi)
      yield error(pathOf("calibrationFile"), "Only Gaudi reads a calibration file. Remove it.");
    if (calibrationFile || !onGaudi) return;
    if (quantization === "inc") {
      yield error(pathOf("quantization"), `The Neural Compressor stops at start without a calibration. ${remedy}`);
    } else if (quantization === "fp8" || kvCacheDtype?.startsWith("fp8")) {
      yield warning(
        pathOf(quantization === "fp8" ? "quantization" : "kvCacheDtype"),
        `Unless the checkpoint is FP8 already, Intel documents FP8 on Gaudi only with a calibration. ${remedy}`,
      );
    }
  }),
  roleRule(
    "startup-budget",
    "The start-up budget is shorter than a Gaudi warm-up can take.",
    function* ({ pool, settings }, graph) {
      const warms = pool.accelerator.family === "gaudi" && settings.warmup !== false && graph.engine.runsVllm;
      if (warms && graph.startupSeconds < leastWarmupSeconds) {
        yield warning(
          `${graph.path}.startupTimeout`,
          "Warm-up on Gaudi can take longer than this, and the worker would restart for ever. Set 30m or more.",
        );
      }
    },
  ),
  roleRule(
    "xpu-tensor-parallel",
    "Tensor parallelism on XPU cards, where it is known to be fragile.",
    function* ({ pool, cardsPerReplica, pathOf, settings: { tensorParallel = 1 } }, { engine }) {
      const { accelerator, settings } = pool;
      if (accelerator.family !== "xpu" || cardsPerReplica < 2 || engine.simulated) return;
      if (accelerator.fragileCollectives && tensorParallel > 1) {
        yield warning(
          pathOf("tensorParallel"),
          `Tensor parallelism on ${accelerator.title} is reported to hang with some drivers. Prefer a model that fits one card, or pipelineParallel, or try it on a test stack first.`,
        );
      }
      if (!settings.installPlugins && settings.allocation !== "dra") {
        yield warning(
          `pools.${pool.name}.installPlugins`,
          "Several cards in one pod need /dev/dri/by-path. Check that the cluster's GPU plugin runs with -bypath=all.",
        );
      }
    },
  ),
  roleRule(
    "device-groups",
    "XPU workers run without root, and no group lets them open a card.",
    function* ({ name, pool, cardsPerReplica }, { engine, workloads }) {
      const pod = workloads.find(({ role }) => role === name)?.template.spec;
      const { runAsUser, supplementalGroups } = { ...pod?.securityContext, ...(pod && mainOf(pod)?.securityContext) };
      const opensCard = pool.accelerator.family === "xpu" && cardsPerReplica > 0 && !engine.simulated;
      if (opensCard && runAsUser !== 0 && !supplementalGroups) {
        yield warning(
          `pools.${pool.name}.groups`,
          "Workers run without root, and most hosts open a card only to one group. Set groups to the id that `stat -c %g /dev/dri/renderD128` prints on a node.",
        );
      }
    },
  ),
];
