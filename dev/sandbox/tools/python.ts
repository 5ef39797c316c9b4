import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cachedTool } from "./cache.ts";
import { condaPrefix } from "./conda.ts";
import { runOnline } from "./process.ts";

export const pythonVersion = "3.12";

/** A conda prefix with Python and uv. */
export const pythonPrefix = () => condaPrefix("python", [`python=${pythonVersion}`, "uv=0.12"]);

/** A Python prefix, and a virtual environment on it. */
export interface PythonInstall {
  python: string;
  venv: string;
}

export interface PythonEnvironment {
  /** The text of a requirements file. */
  requirements: string;
  /** Install exactly what is listed, and none of its dependencies. */
  exact?: boolean;
  /** Dependencies to leave out, with whatever only they need. */
  without?: string[];
  /** A conda prefix whose Python and packages the environment builds on. */
  base?: string;
  /** Text files to add to the packages, by their path among them. */
  files?: Record<string, string>;
  /** Python to run once installed. It proves the environment, and leaves what it imports byte-compiled. */
  warmUp?: string;
}

/** Makes a virtual environment once, and returns its folder. */
export async function pythonEnvironment(name: string, environment: PythonEnvironment): Promise<string> {
  const { requirements, exact, without, base, files = {}, warmUp } = environment;
  const prefix = await pythonPrefix();
  return cachedTool(name, [prefix, environment], async (venv) => {
    const uv = [join(prefix, "bin/uv"), "--no-config", "--quiet"];
    const python = join(venv, "bin/python3");
    const inherit = base ? ["--system-site-packages"] : [];
    await runOnline([...uv, "venv", "--python", join(base ?? prefix, "bin/python3"), ...inherit, venv]);
    writeFileSync(join(venv, "requirements.txt"), requirements);
    writeFileSync(join(venv, "excludes.txt"), (without ?? []).join("\n"));
    const lists = ["--requirements=requirements.txt", "--excludes=excludes.txt", ...(exact ? ["--no-deps"] : [])];
    await runOnline([...uv, "pip", "install", "--python", python, ...lists], { cwd: venv });
    for (const [path, text] of Object.entries(files)) {
      const file = join(venv, `lib/python${pythonVersion}/site-packages`, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
    if (warmUp) await runOnline([python, "-c", warmUp], { env: { PYTHONDONTWRITEBYTECODE: "" } });
  });
}
