import { httpPort } from "../../release/contract.ts";
import { keysSecretName } from "../names.ts";
import { shellWord } from "../shell.ts";
import type { GraphPlan } from "../types/graphs.ts";
import { sampleRequest } from "./gate.ts";

/** A line to paste into a POSIX shell that asks the graph a question through a port-forward. It holds no secret. */
export function pasteCommand(
  { name, gate, settings }: GraphPlan,
  namespace: string,
  context: string | undefined,
): string | undefined {
  if (!gate) return undefined;
  const kubectl = ["kubectl", ...(context ? ["--context", context] : []), "-n", namespace].map(shellWord).join(" ");
  const template = `{{index .data "key.${settings.apiKeys[0]}" | base64decode}}`;
  const key = `$(${kubectl} get secret ${keysSecretName(name)} -o go-template=${shellWord(template)})`;
  const { path, body } = sampleRequest(gate);
  const curl = [
    `curl -s --show-error --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:18000${path} -H "Authorization: Bearer ${key}"`,
    ...(body === undefined ? [] : [`-H 'Content-Type: application/json' --data-raw ${shellWord(body)}`]),
  ];
  return `(${kubectl} port-forward service/${name} 18000:${httpPort} >/dev/null & ${curl.join(" ")}; kill $!)`;
}
