// Small DynamoGraphDeployments, imported in process.
import { parse, stringify } from "yaml";
import { importFiles } from "../../cli/import.ts";
import type { Options } from "../../importer/stack.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile } from "../../settings/load.ts";
import { writeFiles } from "./planned.ts";

export const saved = (name: string, text: string): string => writeFiles({ [name]: text });

/** Imports a file, and plans what was printed. */
export function importAndPlan(file: string, options?: Options) {
  const { yaml, remarks, ok } = importFiles([file], options);
  const plan = planStack(loadFile(saved("stack.yaml", yaml)));
  const workload = (role: string) => plan.graphs[0]?.workloads.find((each) => each.role === role);
  const argsOf = (role: string) => workload(role)?.template.spec.containers[0]?.args ?? [];
  return { yaml, said: remarks.join("\n"), ok, plan, workload, argsOf, stack: parse(yaml) };
}

export const imported = (documents: object | object[], options?: Options) =>
  importAndPlan(
    saved(
      "dgd.yaml",
      [documents]
        .flat()
        .map((each) => stringify(each))
        .join("---\n"),
    ),
    options,
  );

export const model = ["--model", "Qwen/Qwen3-0.6B"];
export const alpha = (services: object, spec: object = {}, name = "chat") => ({
  apiVersion: "nvidia.com/v1alpha1",
  kind: "DynamoGraphDeployment",
  metadata: { name },
  spec: { services, ...spec },
});
export const worker = (args: string[], service: object = {}, main: object = {}) => ({
  componentType: "worker",
  resources: { limits: { gpu: "1" } },
  extraPodSpec: { mainContainer: { image: "cuda:1.4.2", command: ["python3", "-m", "dynamo.vllm"], args, ...main } },
  ...service,
});
export const scripted = (script: string, service: object = {}) =>
  worker([script], service, { command: ["/bin/sh", "-c"] });
