import { spawn } from "node:child_process";
import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { run } from "../tools/process.ts";

const logLimitBytes = 4 * 1024 * 1024;

/** Returns a function that appends to logs/NAME.log, of which one full predecessor is kept. */
export function boundedLog(name: string): (text: string | Buffer) => void {
  const path = `logs/${name}.log`;
  let size = 0;
  writeFileSync(path, "");
  return (text) => {
    if (size > logLimitBytes) {
      renameSync(path, `${path}.1`);
      size = 0;
    }
    size += text.length;
    appendFileSync(path, text);
  };
}

/** Starts a server. If it ever stops, so does the sandbox, rather than run on half broken. */
export function daemon(program: string, flags: Record<string, string | number | boolean>): void {
  const name = basename(program);
  const log = boundedLog(name);
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"] });
  child.stdout.on("data", log);
  child.stderr.on("data", log);
  child.on("close", (code, signal) => {
    console.error(`${name} stopped (${signal ?? code}): see ${process.cwd()}/logs/${name}.log`);
    process.exit(1);
  });
}

/** Repeats a command until it succeeds. */
export async function untilSuccess(command: string[], input?: string): Promise<void> {
  const deadline = Date.now() + 180_000;
  for (;;) {
    try {
      return void (await run(command, { input }));
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(300);
    }
  }
}

/** Writes a config file in the working folder, and returns its name. JSON is also YAML. */
export function configFile(name: string, content: string | object): string {
  writeFileSync(name, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  return name;
}
