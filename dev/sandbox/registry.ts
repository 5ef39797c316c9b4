// A real image registry on loopback, and skopeo to copy images with.
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { untilSuccess } from "./cluster/daemon.ts";
import { condaPrefix } from "./tools/conda.ts";
import { debianPackages } from "./tools/debian.ts";
import { freePort, serveFrom } from "./tools/servers.ts";

export interface Registry {
  host: string;
  /** A folder for PATH, whose skopeo trusts this registry, and finds any public image under `outside/` in it. */
  bin: string;
  stop(): Promise<void>;
}

export async function startRegistry(publicHosts: string[] = []): Promise<Registry> {
  const [root, prefix] = await Promise.all([
    debianPackages("registry", ["docker-registry"]),
    condaPrefix("skopeo", ["skopeo"]),
  ]);
  const folder = mkdtempSync(join(tmpdir(), "tandem-registry-"));
  const host = `127.0.0.1:${await freePort("127.0.0.1")}`;
  const config = { version: "0.1", storage: { filesystem: { rootdirectory: folder } }, http: { addr: host } };
  writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  const stop = serveFrom(folder, [join(root, "usr/bin/docker-registry"), "serve", "config.yaml"]);
  await untilSuccess([process.execPath, "--eval", `fetch("http://${host}/v2/")`]);

  const places = [[host, host], ...publicHosts.map((name) => [name, `${host}/outside/${name}`])];
  const entries = places.map(
    ([name, location]) => `[[registry]]\nprefix = "${name}"\nlocation = "${location}"\ninsecure = true\n`,
  );
  writeFileSync(join(folder, "registries.conf"), entries.join(""));
  const bin = join(folder, "bin");
  mkdirSync(bin);
  const wrapper = `#!/bin/sh\nexec ${prefix}/bin/skopeo --insecure-policy --registries-conf ${folder}/registries.conf "$@"\n`;
  writeFileSync(join(bin, "skopeo"), wrapper, { mode: 0o755 });
  return {
    host,
    bin,
    stop,
  };
}
