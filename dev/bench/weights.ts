// The step that downloads an `s3://` model, beside rclone alone. Both read 2 GiB from MinIO, over TLS on loopback.
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { planStack } from "../../plan/index.ts";
import type { WeightsOrder } from "../../plan/pods/weights-script.ts";
import { filesVariable } from "../../release/contract.ts";
import { loadValues } from "../../settings/load.ts";
import { currentSandbox } from "../sandbox/state.ts";
import { type Store, startStore } from "../sandbox/store.ts";
import { run } from "../sandbox/tools/process.ts";
import { inPairs, milliseconds, noTarget, ratioAtMost, type Row, timePairs } from "./compare.ts";

function writeModel(folder: string): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.json"), "{}");
  const bytes = 2 ** 29;
  const header = Buffer.from(JSON.stringify({ w: { dtype: "U8", shape: [bytes], data_offsets: [0, bytes] } }));
  for (const shard of [1, 2, 3, 4]) {
    const file = join(folder, `model-${shard}.safetensors`);
    writeFileSync(file, new BigUint64Array([BigInt(header.length)]));
    appendFileSync(file, Buffer.concat([header, randomBytes(bytes)]));
  }
}

/** A worker's step as the plan renders it, with its folders under `pod`. It returns what the step prints. */
function stepIn(pod: string, { endpoint, keys, caFile, client }: Store): (files?: string) => Promise<string> {
  const graphs = { chat: { engine: "vllm-serve", model: "s3://models/large" } };
  const plan = planStack(loadValues({ s3: { endpoint }, pools: { cpu: { accelerator: "cpu" } }, graphs }, "weights"));
  const { command = [], env = [] } = plan.graphs[0]?.workloads[0]?.template.spec.initContainers?.at(-1) ?? {};
  const [python = "", flag = "", script = "", planned = ""] = command.map((word) => word.replaceAll("$$", "$"));
  const sources = [{ model: graphs.chat.model, view: join(pod, "view"), cache: pod }];
  const order = { ...(JSON.parse(planned) as WeightsOrder), sources, client, report: join(pod, "report") };
  const variables = Object.fromEntries(env.map(({ name, value = "" }) => [name, value]));
  return (files = "") =>
    run([python, flag, script, JSON.stringify(order)], {
      env: { ...variables, ...keys, SSL_CERT_FILE: caFile, [filesVariable]: files },
    });
}

export async function* weights(): AsyncGenerator<Row> {
  const store = await startStore();
  const folder = join(currentSandbox(), "weights");
  writeModel(folder);
  await store.rclone("move", folder, "store:models/large");
  const step = stepIn(folder, store);
  const alone = () => store.rclone("copy", "store:models/large", folder);
  const fromEmpty = (work: () => Promise<string>) => () => {
    rmSync(folder, { recursive: true, force: true });
    return milliseconds(work);
  };
  const pairs = await inPairs(5, fromEmpty(step), fromEmpty(alone));
  yield { what: "downloading 2 GiB from S3", against: "`rclone copy`", unit: "ms", pairs, target: ratioAtMost(1.2) };

  const files = (await step()).trim().split(`${filesVariable}=`).at(-1);
  await store.stop();
  yield {
    what: "a second worker's step, with `cache` and the store stopped",
    against: "`python3 -c pass`",
    unit: "ms",
    pairs: await timePairs(
      5,
      () => step(files),
      () => run(["python3", "-c", "pass"]),
    ),
    target: noTarget,
  };
}
