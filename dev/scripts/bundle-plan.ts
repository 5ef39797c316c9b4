// Makes the package's `tandem plan` one file, as loading its modules one by one takes longer than planning.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["cli/plan.ts"],
  outdir: "dist/cli",
  bundle: true,
  platform: "node",
  format: "esm",
  // The command that this one joins is an instance of the same class.
  external: ["commander"],
  // The libraries that are CommonJS require Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
const licences = [...new Set(folders)].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(folder, name), "utf8")}`),
);
writeFileSync("dist/cli/plan.licences.txt", licences.join("\n\n"));
