#!/usr/bin/env node
// A checkout runs its TypeScript as it is. The installed package, which has none, runs what was compiled.
import { existsSync } from "node:fs";
import module from "node:module";

const [source, compiled] = ["./main.ts", "../dist/cli/main.js"].map((path) => new URL(path, import.meta.url));
const entry = process.features.typescript && existsSync(source) ? source : compiled;
if (existsSync(entry)) {
  module.enableCompileCache?.();
  await import(entry.href);
} else {
  process.stderr.write(
    existsSync(source)
      ? `tandem needs Node 22.18 or later, and this is ${process.version}. Run: npm run tandem -- ARGUMENTS\n`
      : "tandem was installed without being built. Install it again without --ignore-scripts, or from the tarball that npm pack makes.\n",
  );
  process.exitCode = 1;
}
