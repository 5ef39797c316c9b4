// A worker whose main container only links Dynamo to an engine's own server, which runs beside it in the pod.
import * as z from "zod";
import { engines } from "../plan/engines/index.ts";
import { groupFlags } from "./flags.ts";
import { leaveOut } from "./notes.ts";
import { type ServiceProgram, programOf } from "./program.ts";
import { container, type Service } from "./services.ts";

const lineOf = ({ command, args }: Service["main"]) => [...command, ...args].join(" ");
const linksThem = /^--(host|(grpc-)?port|\w+-endpoint)$/;

/** Makes the server the service's main container, and returns its flags as those of Dynamo's own worker. */
export function withoutSidecar(service: Service): ServiceProgram | undefined {
  const { main: sidecar, pod, note } = service;
  const { module, server: startsServer } =
    engines
      .map(({ imported }) => imported)
      .find((each) => each && new RegExp(`\\bdynamo[-.]${each.module}[-.]sidecar\\b`).test(lineOf(sidecar))) ?? {};
  if (!startsServer) return undefined;
  const steps = z.array(container).safeParse(pod.initContainers).data ?? [];
  const server = [...pod.containers, ...steps].find((each) => startsServer.test(lineOf(each)));
  if (!server) return undefined;
  const own = groupFlags(programOf(service).args).filter(({ name }) => name.startsWith("--"));
  const { image, restartPolicy, ...rest } = server;
  const envFrom = new Map([...sidecar.envFrom, ...server.envFrom].map((each) => [JSON.stringify(each), each]));
  service.main = { ...rest, env: [...sidecar.env, ...server.env], envFrom: [...envFrom.values()] };
  pod.containers = pod.containers.filter((each) => each !== server);
  if (steps.includes(server)) pod.initContainers = steps.filter((each) => each !== server);
  note(
    `Left out its sidecar, and the images of that and of ${server.name}: Dynamo's own worker does the work of both.`,
  );

  const program = programOf(service);
  const args = program.args.slice(program.args.findIndex((word) => startsServer.test(word)) + 1);
  const named = args[0]?.startsWith("-") ? args : ["--model", ...args];
  const flags = [...own, ...groupFlags(named)];
  const links = flags.filter(({ name }) => linksThem.test(name));
  leaveOut(Object.fromEntries(links.map(({ name }) => [name, true])), note, "they link the two containers");
  const kept = flags.filter((flag) => !links.includes(flag)).flatMap(({ words }) => words);
  // A sidecar that is told no role takes the engine's.
  const role = /"kv_producer"/.test(kept.join()) ? ["--disaggregation-mode", "prefill"] : [];
  return { ...program, module, args: [...role, ...kept] };
}
