// Installs damage.py in a graph's decode workers.
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentSandbox } from "../../dev/sandbox/state.ts";

/** Returns the graph's settings that load the plugin, and a function that chooses what it does from then on. */
export function damagePlugin() {
  const folder = mkdtempSync(join(currentSandbox(), "damage-"));
  chmodSync(folder, 0o755);
  copyFileSync(join(import.meta.dirname, "damage.py"), join(folder, "damage.py"));
  const distribution = join(folder, "damage-1.dist-info");
  mkdirSync(distribution);
  writeFileSync(join(distribution, "METADATA"), "Name: damage\nVersion: 1\n");
  writeFileSync(join(distribution, "entry_points.txt"), "[vllm.general_plugins]\ndamage = damage:register\n");
  const choose = (alteration: string) => writeFileSync(join(folder, "chosen"), alteration);
  choose("none");
  return {
    choose,
    settings: { mounts: { "/damage": { hostPath: folder } }, decode: { env: { PYTHONPATH: "/damage" } } },
  };
}
