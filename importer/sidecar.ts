// A worker whose main container only links Dynamo to an engine's own server, which runs beside it in the pod.
import * as z from "zod";
import { engines } from "../plan/engines/index.ts";
import { groupFlags } from "./flags.ts";
import { noteLeftOut } from "./notes.ts";
import { programOf, type ServiceProgram } from "./program.ts";
import { container, type Service } from "./services.ts";

type Container = Service["main"];

const commandText = ({ command, args }: Container) => [...command, ...args].join(" ");
const linkingFlag = /^--(host|(grpc-)?port|\w+-endpoint)$/;

/** What the importer knows of the engine whose sidecar this container runs. */
function engineBehind(sidecar: Container) {
  return engines
    .flatMap(({ imported }) => imported ?? [])
    .find(({ module }) => new RegExp(`\\bdynamo[-.]${module}[-.]sidecar\\b`).test(commandText(sidecar)));
}

/** The server takes the sidecar's place, and gets its environment too. */
function promoteServer(service: Service, server: Container, initContainers: Container[]): void {
  const { main: sidecar, pod } = service;
  const { image, restartPolicy, ...rest } = server;
  const distinctSources = new Map([...sidecar.envFrom, ...server.envFrom].map((each) => [JSON.stringify(each), each]));
  service.main = { ...rest, env: [...sidecar.env, ...server.env], envFrom: [...distinctSources.values()] };
  pod.containers = pod.containers.filter((each) => each !== server);
  if (initContainers.includes(server)) pod.initContainers = initContainers.filter((each) => each !== server);
}

/** Makes the server the service's main container, and returns its flags as those of Dynamo's own worker. */
export function withoutSidecar(service: Service): ServiceProgram | undefined {
  const { pod, note } = service;
  const engine = engineBehind(service.main);
  const serverCommand = engine?.server;
  if (!serverCommand) return undefined;
  const initContainers = z.array(container).safeParse(pod.initContainers).data ?? [];
  const server = [...pod.containers, ...initContainers].find((each) => serverCommand.test(commandText(each)));
  if (!server) return undefined;

  const sidecarFlags = groupFlags(programOf(service).args).filter(({ name }) => name.startsWith("--"));
  promoteServer(service, server, initContainers);
  note(
    `Left out its sidecar, and the images of that and of ${server.name}: Dynamo's own worker does the work of both.`,
  );

  const program = programOf(service);
  const serverArgs = program.args.slice(program.args.findIndex((word) => serverCommand.test(word)) + 1);
  // A server takes its model as a first word with no flag.
  const serverFlags = groupFlags(serverArgs[0]?.startsWith("-") ? serverArgs : ["--model", ...serverArgs]);
  const flags = [...sidecarFlags, ...serverFlags];
  const linkNames = new Set(flags.map(({ name }) => name).filter((name) => linkingFlag.test(name)));
  noteLeftOut([...linkNames], note, "they link the two containers");
  const args = flags.filter(({ name }) => !linkNames.has(name)).flatMap(({ words }) => words);
  // A sidecar that is told no role takes the engine's.
  const role = args.some((arg) => arg.includes('"kv_producer"')) ? ["--disaggregation-mode", "prefill"] : [];
  return { ...program, module: engine.module, args: [...role, ...args] };
}
