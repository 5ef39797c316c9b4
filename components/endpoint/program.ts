// The files of the endpoint's program, bundled with their libraries, as its pod has only the stock Node image.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, extname, join } from "node:path";
import type { BuildOptions } from "esbuild";

/** How the program is bundled. Minified, it names no path, and so is the same on every machine. */
export const endpointBundle = {
  entryPoints: ["endpoint/main.ts", "endpoint/parser-thread.ts"],
  outdir: "dist/endpoint/bundle",
  outExtension: { ".js": ".mjs" },
  bundle: true,
  minify: true,
  keepNames: true,
  lineLimit: 200,
  platform: "node",
  format: "esm",
  // The libraries that are CommonJS require Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
} satisfies BuildOptions;

/** A checkout bundles its sources now. esbuild is loaded only here, as the package neither needs nor has it. */
function bundleSources(): [string, string][] {
  const esbuild = createRequire(import.meta.url)("esbuild") as typeof import("esbuild");
  const { outputFiles } = esbuild.buildSync({
    ...endpointBundle,
    absWorkingDir: join(import.meta.dirname, "../.."),
    write: false,
  });
  return outputFiles.map(({ path, text }) => [basename(path), text]);
}

function readBundle(): [string, string][] {
  const folder = join(import.meta.dirname, "../../endpoint/bundle");
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
}

export const endpointFiles = (): Record<string, string> =>
  Object.fromEntries(extname(import.meta.filename) === ".ts" ? bundleSources() : readBundle());
