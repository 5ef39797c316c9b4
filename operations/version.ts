import { createRequire } from "node:module";

const manifest = createRequire(import.meta.url)("pulumi-tandem/package.json") as { version: string };

/** Tandem's own version. */
export const version = manifest.version;
