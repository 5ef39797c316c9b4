// Bundles two programs of the package with their libraries: the endpoint, for its pod; and `tandem plan`, as loading its
// modules one by one takes longer than planning.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, type BuildOptions } from "esbuild";
import { endpointBundle } from "../../components/endpoint/program.ts";

async function bundle(options: BuildOptions, licenceFile: string): Promise<void> {
  const { metafile } = await build({ ...options, metafile: true });
  const folders = Object.keys(metafile.inputs).flatMap(
    (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  );
  const licences = [...new Set(folders)].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^licen[cs]e/i.test(name))
      .map((name) => `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(folder, name), "utf8")}`),
  );
  writeFileSync(licenceFile, licences.join("\n\n"));
}

const plan: BuildOptions = {
  entryPoints: ["cli/plan.ts"],
  outdir: "dist/cli",
  bundle: true,
  platform: "node",
  format: "esm",
  // The command that this one joins is an instance of the same class.
  external: ["commander"],
  banner: endpointBundle.banner,
};

await bundle(plan, "dist/cli/plan.licences.txt");
await bundle(endpointBundle, "dist/endpoint/bundle.licences.txt");
