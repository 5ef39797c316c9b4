import { spawn } from "node:child_process";
import { once } from "node:events";
import { UserError } from "../settings/user-error.ts";

const longestLog = 100_000;

/** Runs a command with all that it prints on standard error, and keeps the end of that. */
export async function runLogged(
  [program = "", ...args]: string[],
  { cwd, env }: { cwd?: string; env?: Record<string, string> } = {},
): Promise<{ passed: boolean; log: string }> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      process.stderr.write(text);
      log = (log + text).slice(-longestLog);
    });
  }
  const [code] = (await once(child, "close").catch(() => {
    throw new UserError(`This needs ${program}. Install it, and put it on PATH.`);
  })) as [number];
  return { passed: code === 0, log };
}

/** The log of a `pulumi up` without its list of resources. */
export const diagnosticsIn = (log: string): string => log.replace(/^[^]*?\n(?=Diagnostics:\n)/, "");
