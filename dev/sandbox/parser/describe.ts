// The flags of a release's real parsers, as the tables of catalog/flags.ts hold them.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { type Flag, type Style, styles, type TableName } from "../../../plan/args/table.ts";
import { parserEnvironment, pinnedVllm, vllmEnvironment } from "./environment.ts";
import { askPython } from "./index.ts";

export interface Described {
  table: TableName;
  release: string;
  flags: Flag[];
}

interface Parser {
  style: Style;
  flags: Omit<Flag, "style">[];
}

const model = "Qwen/Qwen3-0.6B";
const vllmCommands = { engine: null, server: ["vllm", "serve", model] };
const dynamoCommands = {
  worker: ["python3", "-m", "dynamo.vllm", "--model", model],
  frontend: ["python3", "-m", "dynamo.frontend"],
  mocker: ["python3", "-m", "dynamo.mocker", "--model-path", model],
};

const inOrder = (flags: Flag[]): Flag[] =>
  flags.toSorted(
    (a, b) => styles.indexOf(a.style) - styles.indexOf(b.style) || (a.names.join() < b.names.join() ? -1 : 1),
  );

function flagsOfChain(parsers: Parser[]): Flag[] {
  const met = parsers.map(({ style }) => style);
  assert.deepEqual(
    met,
    styles.filter((style) => met.includes(style)),
    "A table cannot hold this order of parsers.",
  );
  return inOrder(parsers.flatMap(({ style, flags }) => flags.map((flag) => ({ style, ...flag }))));
}

async function describe(environment: string, vllm: string, dynamo?: string): Promise<Described[]> {
  const commands = { ...vllmCommands, ...(dynamo && dynamoCommands) };
  const chains = (await askPython<Parser[]>(environment, "describe.py", Object.values(commands))).map(flagsOfChain);
  const [engine = []] = chains;
  const isEngines = (flag: Flag) => engine.some((each) => isDeepStrictEqual(each, flag));
  return (Object.keys(commands) as TableName[]).map((table, index) => {
    const flags = chains[index] ?? [];
    const extendsEngine = table === "server" || table === "worker";
    if (extendsEngine)
      assert.equal(flags.filter(isEngines).length, engine.length, `The ${table} changes engine flags.`);
    return {
      table,
      release: table in vllmCommands ? vllm : (dynamo ?? ""),
      flags: extendsEngine ? flags.filter((flag) => !isEngines(flag)) : flags,
    };
  });
}

/** A release of Dynamo, with the vLLM that it pins. */
export const describeDynamo = async (dynamo: string): Promise<Described[]> =>
  describe(await parserEnvironment(dynamo), pinnedVllm(dynamo), dynamo);

export const describeVllm = async (vllm: string): Promise<Described[]> => describe(await vllmEnvironment(vllm), vllm);
