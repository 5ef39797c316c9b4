import { rmdirSync } from "node:fs";
import { cachedTool } from "./cache.ts";
import { oneAtATime, requireProgram, runOnline } from "./process.ts";

// Micromamba's package cache takes one writer.
const inTurn = oneAtATime();

/** Installs conda-forge packages once, and returns their prefix. */
export function condaPrefix(name: string, packages: string[]): Promise<string> {
  return cachedTool(name, packages, (prefix) => {
    requireProgram("micromamba", "Install it (https://mamba.readthedocs.io) and try again.");
    rmdirSync(prefix); // Micromamba refuses a folder that it did not make.
    const channel = ["--override-channels", "--channel", "conda-forge"];
    return inTurn(() =>
      runOnline(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, ...channel, ...packages]),
    );
  });
}
