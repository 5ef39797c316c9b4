// The part of the demo that runs inside the sandbox, in the scratch project.
import { spawnSync } from "node:child_process";
import { appendFileSync, closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { currentSandbox } from "../state.ts";
import { main, run, SandboxError } from "../tools/process.ts";
import { graphName, stack } from "./config.ts";
import { timed } from "./steps.ts";

interface Graph {
  model: string;
  service: string;
  namespace: string;
}

interface Outputs {
  graphs: Record<typeof graphName, Graph>;
  apiKeys: Record<typeof graphName, { default: string }>;
}

const [engine, ending] = process.argv.slice(2);
const question = "What is the capital of France?";

const log = join(currentSandbox(), "logs/demo.log");

/** What it prints goes to the log, of which a failure shows the end. */
async function pulumi(...args: string[]): Promise<void> {
  const file = openSync(log, "a");
  appendFileSync(file, `\n$ pulumi ${args.join(" ")}\n`);
  const { status } = spawnSync("pulumi", [...args, "--non-interactive"], { stdio: ["ignore", file, file] });
  closeSync(file);
  if (status === 0) return;
  const end = readFileSync(log, "utf8").trimEnd().split("\n").slice(-25).join("\n");
  throw new SandboxError(`${end}\n\npulumi ${args[0]} failed. All that it printed is in ${log}`);
}

const kubectl = ({ namespace }: Graph, ...args: string[]) => run(["kubectl", `--namespace=${namespace}`, ...args]);

async function ask(graph: Graph, baseURL: string, apiKey: string): Promise<string> {
  const stream = await new OpenAI({ baseURL, apiKey }).chat.completions.create({
    model: graph.model,
    messages: [{ role: "user", content: question }],
    max_tokens: 40,
    temperature: 0,
    stream: true,
  });
  let answer = "";
  for await (const chunk of stream) answer += chunk.choices[0]?.delta.content ?? "";
  if (!answer.trim()) throw new SandboxError("The model's answer is empty.");
  return answer.replace(/\s+/g, " ").trim();
}

async function describeKvTransfer(graph: Graph): Promise<string> {
  const selector = `--selector=app.kubernetes.io/instance=${graphName},app.kubernetes.io/component=decode`;
  const address = await kubectl(graph, "get", "pods", selector, "--output=jsonpath={.items[0].status.podIP}");
  const metrics = await (await fetch(`http://${address}:9090/metrics`)).text();
  const counter = /^vllm:prompt_tokens_by_source_total\{.*source="external_kv_transfer".*\} (\S+)$/m.exec(metrics);
  if (!counter || Number(counter[1]) === 0) throw new SandboxError("The decode worker got no KV cache from prefill.");
  return `The decode worker took the KV cache of ${Number(counter[1])} prompt tokens from prefill:\n${counter[0]}`;
}

const aboutMocker = `These words are random, as they should be. The workers are Dynamo's mocker, which
simulates an engine and has no weights. The cluster, Pulumi and the routing are real.`;

const afterwards = `Next:
  npm run demo -- --keep                           # leave it up, and try status, chat and a release
  npm run demo -- --engine vllm                    # a real answer, from vLLM on CPU
  npm run tandem -- plan stacks/gaudi-1p1d.yaml    # what this takes on real cards`;

const whileUp = `The stack is up. Open a shell in the sandbox:
  npm run sandbox -- exec --name demo -- bash
and in it:
  cd ${process.cwd()}
  node cli/tandem.js status
  node cli/tandem.js chat "Why is the sky blue?"
  pulumi config set --path tandem:graphs.${graphName}.maxNumSeqs 8
  pulumi up    # a release: new workers get the traffic only once they have answered`;

await main(async () => {
  console.log(`Deploying a prefill and a decode worker. Pulumi's output goes to ${log}`);
  await timed("Deployed, and the model has passed its checks (pulumi up)", async () => {
    await pulumi("stack", "init", stack);
    await pulumi("up", "--yes", "--skip-preview");
  });
  const [answer, remark] = await timed("Asked a question, with an API key and OpenAI's client", async () => {
    const outputs = JSON.parse(await run(["pulumi", "stack", "output", "--json", "--show-secrets"])) as Outputs;
    const graph = outputs.graphs[graphName];
    const address = await kubectl(graph, "get", "service", graph.service, "--output=jsonpath={.spec.clusterIP}");
    const text = await ask(graph, `http://${address}:8000/v1`, outputs.apiKeys[graphName].default);
    return [text, engine === "vllm" ? await describeKvTransfer(graph) : aboutMocker];
  });
  if (ending !== "keep")
    await timed("Removed it all (pulumi destroy)", () => pulumi("destroy", "--yes", "--skip-preview"));
  console.log(
    `\nQuestion: ${question}\nAnswer:   ${answer}\n\n${remark}\n\n${ending === "keep" ? whileUp : afterwards}`,
  );
});
