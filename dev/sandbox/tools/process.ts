import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** A failure whose message says all that the user needs, so it is printed with no stack trace. */
export class SandboxError extends Error {}

export interface RunOptions {
  cwd?: string;
  /** Laid over this process's environment. */
  env?: Record<string, string>;
  input?: string;
}

/** Runs a command to its end and returns its standard output. The command dies with this process. */
export function run(command: string[], { cwd, env, input }: RunOptions = {}): Promise<string> {
  const child = spawn("setpriv", ["--pdeathsig", "KILL", ...command], { cwd, env: { ...process.env, ...env } });
  let output = "";
  let errors = "";
  child.stdout.setEncoding("utf8").on("data", (text: string) => (output += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (errors += text));
  // A command that exits without reading its input is judged by its exit code.
  child.stdin.on("error", () => {}).end(input);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      if (code === 0) resolve(output);
      else reject(new SandboxError(`${command.join(" ")} failed:\n${(output + errors).trim().slice(-4000)}`));
    });
  });
}

/** Like `run`, for a command that downloads: from inside a sandbox, it steps out to the machine's own network. */
export function runOnline(command: string[], options?: RunOptions): Promise<string> {
  const outside = process.env.TANDEM_SANDBOX_OUTSIDE;
  return run(outside ? ["nsenter", `--net=${outside}`, ...command] : command, options);
}

/** Every copy of a program on PATH, in order. */
export function findOnPath(program: string): string[] {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((directory) => join(directory, program))
    .filter((path) => existsSync(path));
}

export function requireProgram(program: string, remedy: string): void {
  if (findOnPath(program).length === 0) throw new SandboxError(`The sandbox needs ${program}. ${remedy}`);
}

/** Makes a function that runs the jobs given to it one at a time. */
export function oneAtATime(): <T>(job: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => {});
    return result;
  };
}

/** Runs a program's main function, and exits with the code that it returns. */
export async function main(body: () => Promise<number | void>): Promise<never> {
  try {
    process.exit((await body()) ?? 0);
  } catch (error) {
    console.error(error instanceof SandboxError ? error.message : error);
    process.exit(1);
  }
}
