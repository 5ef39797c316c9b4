import { join } from "node:path";
import { workerImagePins } from "../../../catalog/dynamo.ts";
import { run } from "../tools/process.ts";
import { parserEnvironment } from "./environment.ts";

export interface ParserInput {
  /** `python3 -m dynamo.vllm ...`, `python3 -m dynamo.frontend ...`, `python3 -m dynamo.mocker ...` or `vllm serve ...` */
  command: string[];
  env: Record<string, string>;
}

export type ParserVerdict = { accepted: true } | { accepted: false; refusal: string };

/** Runs one of this folder's scripts on a list of questions. The import is the slow part. */
export async function askPython<Answer>(environment: string, script: string, questions: unknown[]): Promise<Answer[]> {
  // Parsing needs no network, so it gets none where we may take it away.
  const offline = process.getuid?.() === 0 ? ["unshare", "--net"] : [];
  const output = await run([...offline, join(environment, "bin/python3"), join(import.meta.dirname, script)], {
    input: JSON.stringify(questions),
    // Without an address, Dynamo dials out to learn its own. Without bytecode, each import compiles vLLM again.
    env: { VLLM_NIXL_SIDE_CHANNEL_HOST: "127.0.0.1", VLLM_NO_USAGE_STATS: "1", PYTHONDONTWRITEBYTECODE: "" },
  });
  return JSON.parse(output) as Answer[];
}

/** Asks the real parsers of a Dynamo release, and of its vLLM, about each command line. */
export async function parseCommandLines(
  lines: ParserInput[],
  dynamo: string = workerImagePins.dynamo,
): Promise<ParserVerdict[]> {
  const questions = lines.map(({ command, env }) => ({ command, env }));
  const refusals = await askPython<string | null>(await parserEnvironment(dynamo), "parse.py", questions);
  return refusals.map((refusal) => (refusal === null ? { accepted: true } : { accepted: false, refusal }));
}
