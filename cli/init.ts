import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire, findPackageJSON } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Command } from "commander";
import { stringify } from "yaml";
import { suggestion } from "../spec/nearest.ts";
import { UserError } from "../spec/user-error.ts";

const packageName = "pulumi-tandem";
const shippedFolder = join(dirname(createRequire(import.meta.url).resolve(`${packageName}/package.json`)), "stacks");
const shipped = () => readdirSync(shippedFolder).map((file) => basename(file, ".yaml"));

/** The path for `tandem:extends`, and the file to write there. A user's own file stays where it is. */
function stackFileFor(chosen: string): { path: string; text?: string } {
  const inPackage = resolve(chosen).startsWith(shippedFolder);
  if (existsSync(chosen) && !inPackage && /\.ya?ml$/.test(chosen)) return { path: relative(".", chosen) };
  const name = basename(chosen, ".yaml");
  if (!shipped().includes(name))
    throw new UserError(`${chosen} is neither a file nor a stack that Tandem ships. ${suggestion(name, shipped())}`);
  const text = readFileSync(join(shippedFolder, `${name}.yaml`), "utf8");
  return { path: "stack.yaml", text: text.replace("$schema=../", `$schema=node_modules/${packageName}/`) };
}

/**
 * Pulumi loads a program by its package's `type`, and takes a plain ES module in a CommonJS package for a program with
 * no resources. Each of these fails under the other type, rather than emptying the stack.
 */
function entryPoint(): [file: string, text: string] {
  const manifest = findPackageJSON(".", pathToFileURL("index.js"));
  const { type } = JSON.parse(manifest?.endsWith("package.json") ? readFileSync(manifest, "utf8") : "{}") as {
    type?: string;
  };
  const program = `(await import("${packageName}/program")).default`;
  return type === "module"
    ? ["index.mjs", `export default ${program};\n`]
    : ["index.cjs", `module.exports = async () => ${program}();\n`];
}

export const command = new Command("init")
  .description("write a Pulumi project into the current folder")
  .argument("[file]", "a stack file of your own, or the name of one that Tandem ships", "mocker")
  .option("--stack <name>", "the Pulumi stack to write a config for", "dev")
  .action((chosen: string, { stack }: { stack: string }) => {
    if (!/^[\w.-]{1,100}$/.test(stack))
      throw new UserError(
        "Pulumi would refuse this stack name. Give --stack letters, digits, dots, dashes and underscores.",
      );
    const { path, text } = stackFileFor(chosen);
    const config = `Pulumi.${stack}.yaml`;
    const [main, program] = entryPoint();
    const files: Record<string, string> = {
      "Pulumi.yaml": stringify({
        name: "tandem",
        runtime: { name: "nodejs", options: { typescript: false } },
        main,
      }),
      [main]: program,
      [config]: stringify({ config: { "tandem:extends": path } }),
      ...(text && { [path]: text }),
    };
    const taken = Object.keys(files).filter((file) => existsSync(file));
    if (taken.length > 0)
      throw new UserError(
        `Nothing was written, as this folder already has ${taken.join(", ")}. Run init in another folder.`,
      );
    try {
      createRequire(resolve(main)).resolve(`${packageName}/package.json`);
    } catch {
      throw new UserError(
        "The project would not find Tandem from this folder. Install it here first: npm install PATH_TO_TARBALL_OR_GIT_URL",
      );
    }
    for (const [file, content] of Object.entries(files)) writeFileSync(file, content);
    console.log(
      `Wrote ${Object.keys(files).join(", ")}. Edit ${path}, then:\n  npx tandem plan ${config}\n  pulumi stack init ${stack}\n  pulumi up`,
    );
  });
