import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cachedTool } from "./cache.ts";
import { oneAtATime, requireProgram, runOnline } from "./process.ts";

export interface GoProgram {
  /** The name of the executable. */
  name: string;
  /** The folder with the go.mod that pins it. */
  module: string;
  /** An import path, or a folder of the module such as `./main`. */
  package: string;
  /** String variables to set at link time. */
  variables?: Record<string, string>;
}

/** The folder of one of the modules in dev/sandbox/go. */
export const goModule = (name: string) => join(import.meta.dirname, "../go", name);

// Unoptimised code compiles in a third of the time. The standard library, where the hot loops are, stays optimised.
const compilerFlags = ["-gcflags=all=-N -l -dwarf=false", "-gcflags=std=-dwarf=false", "-buildvcs=false"];

// One build fills every core, and two at once would both compile the packages that they share.
const inTurn = oneAtATime();

/** Builds a Go program once, and returns the folder that holds it. */
export function goProgram({ name, module, package: target, variables = {} }: GoProgram): Promise<string> {
  const files = readdirSync(module, { recursive: true, encoding: "utf8" }).sort();
  const ownSources = target.startsWith(".") ? files.filter((file) => file.endsWith(".go")) : [];
  const sources = ["go.mod", ...ownSources].map((file) => readFileSync(join(module, file), "utf8"));
  const linkerFlags = ["-s", "-w", ...Object.entries(variables).map(([key, value]) => `-X ${key}=${value}`)].join(" ");

  return cachedTool(name, [target, sources, compilerFlags, linkerFlags], async (directory) => {
    requireProgram("go", `It builds ${name} from source: install Go (https://go.dev/dl).`);
    // The compiler is faster when it collects garbage less often.
    const options = { cwd: module, env: { CGO_ENABLED: "0", GOWORK: "off", GOGC: "400", GOMEMLIMIT: "2GiB" } };
    // Listing downloads the modules, while another program compiles.
    await runOnline(["go", "list", "-buildvcs=false", "-deps", target], options);
    const build = ["go", "build", ...compilerFlags, `-ldflags=${linkerFlags}`, "-o", join(directory, name), target];
    await inTurn(() => runOnline(build, options));
  });
}
