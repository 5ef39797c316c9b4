// What takes a WebSocket to a pod: a command in it, and a port of it.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import type { KubeConfig } from "@kubernetes/client-node";
import { Exec } from "@kubernetes/client-node/dist/exec.js";
import { PortForward } from "@kubernetes/client-node/dist/portforward.js";
import { UserError } from "../../settings/user-error.ts";
import { credentialsOf } from "./credentials.ts";
import type { Kubeconfig } from "./kubeconfig.ts";
import { agentFor } from "./proxy.ts";

/** The two methods that the library's WebSockets call, so that they have the credentials and the proxy of any request. */
function forLibrary(config: Kubeconfig): KubeConfig {
  const cluster = config.getCurrentCluster() ?? { server: "" };
  const methods: Pick<KubeConfig, "getCurrentCluster" | "applyToHTTPSOptions"> = {
    getCurrentCluster: () => ({ name: "", server: cluster.server, skipTLSVerify: false }),
    async applyToHTTPSOptions(target) {
      const { options } = await credentialsOf(cluster, config.user);
      Object.assign(target, options, { agent: await agentFor(cluster) });
    },
  };
  return methods as KubeConfig;
}

/** What a command prints in a pod's container `main`. */
export async function exec(config: Kubeconfig, namespace: string, pod: string, command: string[]): Promise<string> {
  const [output, errors] = [new PassThrough(), new PassThrough()];
  const printed = Promise.all([text(output), text(errors)]);
  let failure: string | undefined = "The connection was closed.";
  const socket = await new Exec(forLibrary(config))
    .exec(namespace, pod, "main", command, output, errors, null, false, (status) => (failure = status.message))
    .catch(({ message }: Error) => Promise.reject(new UserError(message)));
  await once(socket, "close");
  for (const stream of [output, errors]) stream.end();
  const [answer, complaint] = await printed;
  if (failure) throw new UserError(complaint.trim().split("\n").at(-1) || failure);
  return answer;
}

/** A server on loopback that hands each connection to a port of a pod. It keeps no program alive. */
export async function forward(config: Kubeconfig, namespace: string, pod: string, port: number): Promise<string> {
  const server: Server = createServer(async (client) => {
    client.on("error", () => {}).unref();
    try {
      const socket = await new PortForward(forLibrary(config)).portForward(
        namespace,
        pod,
        [port],
        client,
        null,
        client,
      );
      if (!socket || typeof socket === "function") return;
      // The caller's own request keeps the program alive, and a connection that waits for reuse must not.
      (socket as { _socket?: Socket })._socket?.unref();
      socket.on("close", () => client.end());
      client.on("close", () => socket.terminate());
    } catch (error) {
      // Every caller speaks HTTP, and would otherwise learn only that the connection has closed.
      const cause = `No port-forward to pod ${pod}, which takes the right to pods/portforward: ${(error as Error).message}`;
      client.resume().end(`HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n${cause}`);
    }
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
