// Servers that a test starts for itself.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";

export async function freePort(address: string): Promise<number> {
  const server = createServer().listen(0, address);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Starts a server in its own folder. It dies with this process, or by the returned function, which removes the folder. */
export function serveFrom(folder: string, command: string[], env: Record<string, string> = {}): () => Promise<void> {
  const options = { cwd: folder, env: { ...process.env, HOME: folder, ...env } };
  const server = spawn("setpriv", ["--pdeathsig", "KILL", ...command], { ...options, stdio: "ignore" });
  const ended = once(server, "exit");
  return async () => {
    server.kill("SIGKILL");
    await ended;
    rmSync(folder, { recursive: true });
  };
}
