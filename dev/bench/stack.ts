import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Endpoint } from "../../release/http.ts";
import { model } from "../sandbox/model.ts";
import { createProject } from "../sandbox/project.ts";
import { run } from "../sandbox/tools/process.ts";

export interface Stack {
  name: string;
  folder: string;
  namespace: string;
  pulumi(...args: string[]): Promise<string>;
  tandem(command: string): Promise<string>;
  kubectl(...args: string[]): Promise<string>;
}

export const mockerGraph = { engine: "mocker", model: model.id, topology: "1P1D" };
export const mockerGraphs = (count: number, graph = mockerGraph): Record<string, object> =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`graph-${index}`, graph]));
export const unasked = ["--yes", "--skip-preview"];

/** A stack in a scratch project. Without settings, it has those of the checkout's config file of that name. */
export async function createStack(name: string, settings?: Record<string, unknown>): Promise<Stack> {
  const entries = Object.entries(settings ?? {}).map(([key, value]) => [`tandem:${key}`, value]);
  const text = stringify({ config: Object.fromEntries(entries) }, { aliasDuplicateObjects: false });
  const folder = createProject(name, { config: settings && text });
  const namespace = `tandem-${name}`;
  await run(["pulumi", "stack", "select", "--create", name], { cwd: folder });
  return {
    name,
    folder,
    namespace,
    pulumi: (...args) => run(["pulumi", ...args, "--stack", name, "--non-interactive"], { cwd: folder }),
    tandem: (command) => run(["node", "cli/tandem.js", command, `Pulumi.${name}.yaml`], { cwd: folder }),
    kubectl: (...args) => run(["kubectl", `--namespace=${namespace}`, ...args]),
  };
}

/** The same, with another program in the place of Tandem's. */
export async function stackWithProgram(name: string, program: string, settings = {}): Promise<Stack> {
  const stack = await createStack(name, settings);
  rmSync(join(stack.folder, "index.ts"));
  writeFileSync(join(stack.folder, "index.ts"), program);
  return stack;
}

/** A graph's stable Service, as a client in the cluster has it. */
export async function endpointOf({ kubectl }: Stack, graph: string): Promise<{ url: string; apiKey: string }> {
  const template =
    '{{range .items}}{{with .spec}}{{.clusterIP}} {{else}}{{index .data "key.default" | base64decode}}{{end}}{{end}}';
  const found = await kubectl("get", `service/${graph}`, `secret/${graph}-keys`, `--output=go-template=${template}`);
  const [address, apiKey = ""] = found.split(" ");
  return { url: `http://${address}:8000`, apiKey };
}

/** The graph `chat` behind its proxy, at its quickest: on a kept connection, its first token waits for a delayed ACK. */
export async function frontendOf({ kubectl }: Stack): Promise<Endpoint> {
  const address = await kubectl("get", "service", "chat-live", "--output=jsonpath={.spec.clusterIP}");
  return { url: `http://${address}:8000`, headers: { connection: "close" } };
}
