// The part of the demo that runs inside the sandbox, in the scratch project.
import { spawnSync } from "node:child_process";
import OpenAI from "openai";
import { main, run, SandboxError } from "../tools/process.ts";
import { graphName, stack } from "./config.ts";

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

function pulumi(...args: string[]): void {
  console.log(`\n$ pulumi ${args.join(" ")}`);
  if (spawnSync("pulumi", args, { stdio: "inherit" }).status !== 0) throw new SandboxError(`pulumi ${args[0]} failed.`);
}

const kubectl = ({ namespace }: Graph, ...args: string[]) => run(["kubectl", `--namespace=${namespace}`, ...args]);

async function ask(graph: Graph, baseURL: string, apiKey: string): Promise<void> {
  const stream = await new OpenAI({ baseURL, apiKey }).chat.completions.create({
    model: graph.model,
    messages: [{ role: "user", content: question }],
    max_tokens: 40,
    temperature: 0,
    stream: true,
  });
  process.stdout.write(`\nQuestion: ${question}\nAnswer:   `);
  for await (const chunk of stream) process.stdout.write(chunk.choices[0]?.delta.content ?? "");
  console.log("\n");
}

async function showKvTransfer(graph: Graph): Promise<void> {
  const selector = `--selector=app.kubernetes.io/instance=${graphName},app.kubernetes.io/component=decode`;
  const address = await kubectl(graph, "get", "pods", selector, "--output=jsonpath={.items[0].status.podIP}");
  const metrics = await (await fetch(`http://${address}:9090/metrics`)).text();
  const counter = /^vllm:prompt_tokens_by_source_total\{.*source="external_kv_transfer".*\} (\S+)$/m.exec(metrics);
  if (!counter || Number(counter[1]) === 0) throw new SandboxError("The decode worker got no KV cache from prefill.");
  console.log(
    `The decode worker took the KV cache of ${Number(counter[1])} prompt tokens from prefill:\n${counter[0]}`,
  );
}

function showHowToReach(graph: Graph, baseURL: string): void {
  const body = JSON.stringify({ model: graph.model, messages: [{ role: "user", content: "Hello" }], max_tokens: 20 });
  const key = `pulumi stack output apiKeys --show-secrets --json | node -p 'JSON.parse(fs.readFileSync(0)).${graphName}.default'`;
  console.log(`
The stack is up. Open a shell in the sandbox:
  npm run sandbox -- exec --name demo -- bash
and in it:
  cd ${process.cwd()}
  pulumi stack output
  kubectl --namespace ${graph.namespace} get pods
  KEY=$(${key})
  curl ${baseURL}/chat/completions -H "Authorization: Bearer $KEY" -H 'Content-Type: application/json' \\
    -d '${body}'`);
}

await main(async () => {
  pulumi("stack", "init", stack);
  pulumi("up", "--yes", "--skip-preview");
  const outputs = JSON.parse(await run(["pulumi", "stack", "output", "--json", "--show-secrets"])) as Outputs;
  const graph = outputs.graphs[graphName];
  const address = await kubectl(graph, "get", "service", graph.service, "--output=jsonpath={.spec.clusterIP}");
  const baseURL = `http://${address}:8000/v1`;

  await ask(graph, baseURL, outputs.apiKeys[graphName].default);
  if (engine === "vllm") await showKvTransfer(graph);
  else
    console.log("The words are random: the workers are Dynamo's mocker, which simulates an engine and has no weights.");

  if (ending === "keep") showHowToReach(graph, baseURL);
  else pulumi("destroy", "--yes", "--skip-preview");
});
