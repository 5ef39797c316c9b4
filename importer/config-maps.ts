// Flags that come from a ConfigMap among the manifests: through a variable, or in the file that --config names.
import { posix } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { isUnder } from "../plan/names.ts";
import { isTree, type Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import { engineOf } from "./kinds.ts";
import type { Manifest } from "./manifests.ts";
import type { ServiceProgram } from "./program.ts";
import type { Service } from "./services.ts";

const renamed = z.array(z.object({ key: z.string(), path: z.string() }));

const keyReference = z.object({ name: z.string(), key: z.string() });

function dataOf(name: unknown, manifests: Manifest[]): Tree | undefined {
  const data = manifests.find(({ kind, metadata }) => kind === "ConfigMap" && metadata.name === name)?.data;
  return isTree(data) ? data : undefined;
}

const copied = (what: string, configMap: string) =>
  `${what} now in the stack, so later changes to the ConfigMap ${configMap} do not reach it.`;

/** The variables that `envFrom` takes from whole ConfigMaps, each as if `env` referred to it. */
function variablesFromConfigMaps({ envFrom }: Service["main"], manifests: Manifest[]) {
  return envFrom.flatMap(({ configMapRef, prefix }) => {
    if (!isTree(configMapRef) || !configMapRef.name) return [];
    const { name } = configMapRef;
    const keys = Object.keys(dataOf(name, manifests) ?? {});
    return keys.map((key) => ({ name: String(prefix ?? "") + key, valueFrom: { configMapKeyRef: { name, key } } }));
  });
}

/** Writes out the variables that the service's command line takes from a ConfigMap. */
export function resolveVariables({ main, note }: Service, manifests: Manifest[]): void {
  const commandText = [...main.command, ...main.args].join(" ");
  const used = new Set(commandText.match(/(?<=\$[({]?)\w+/g));
  const inherited = variablesFromConfigMaps(main, manifests).filter(({ name }) => used.has(name));
  main.env = [...inherited, ...main.env].map((variable) => {
    const from = keyReference.safeParse(variable.valueFrom?.configMapKeyRef).data;
    const value = from && used.has(variable.name) ? dataOf(from.name, manifests)?.[from.key] : undefined;
    if (!from || value === undefined) return variable;
    note(copied("The variables in its command are", from.name));
    // Kubernetes expands nothing in such a value.
    return { name: variable.name, value: String(value).replaceAll("$", "$$$$") };
  });
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(JSON.stringify(parse(text, { logLevel: "error" })));
  } catch {
    // The parser's message can quote a line, and the line can hold a secret.
    return undefined;
  }
}

/** As vLLM and SGLang turn an entry of the file into arguments. */
function argsOf([key, value]: [string, unknown]): string[] {
  if (value === false || value === null || (Array.isArray(value) && value.length === 0)) return [];
  if (value === true) return [`--${key}`];
  if (isTree(value)) return [`--${key}`, JSON.stringify(value)];
  return [`--${key}`, ...[value].flat().map(String)];
}

/** Puts the file's flags before the others, which win. A mount that nothing else names goes with the file. */
export function withConfigFile(program: ServiceProgram, service: Service, manifests: Manifest[]): ServiceProgram {
  const at = engineOf({ program }) ? program.args.indexOf("--config") : -1;
  const path = program.args[at + 1];
  if (at < 0 || !path) return program;
  const { main, pod, note } = service;
  const mount = main.volumeMounts.findLast(({ mountPath }) => isUnder(path, mountPath));
  const source = pod.volumes.find(({ name }) => name === mount?.name)?.configMap;
  const data = source && dataOf(source.name, manifests);
  if (!mount || !source || !data) {
    note(`The flags in ${path} are not seen: no ConfigMap among the manifests holds that file.`);
    return program;
  }
  const file = posix.join(String(mount.subPath ?? ""), posix.relative(mount.mountPath, path));
  const key = renamed.safeParse(source.items).data?.find((item) => item.path === file)?.key ?? file;
  const flags = parsed(String(data[key] ?? ""));
  if (!isTree(flags))
    throw new UserError(
      `${service.name} reads ${path}, and the ConfigMap ${source.name} has no map of flags there. Correct it.`,
    );
  const args = [...Object.entries(flags).flatMap(argsOf), ...program.args.toSpliced(at, 2)];
  if (!args.some((arg) => arg.includes(mount.mountPath)))
    main.volumeMounts = main.volumeMounts.filter((each) => each !== mount);
  note(copied(`The flags in ${path} are`, source.name));
  return { ...program, args };
}
