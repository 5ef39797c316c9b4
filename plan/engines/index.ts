import type { Engine } from "../types/graphs.ts";
import { custom } from "./custom.ts";
import { mocker } from "./mocker.ts";
import { qaic } from "./qaic.ts";
import { sglang } from "./sglang.ts";
import { vllmServe } from "./vllm-serve.ts";
import { vllmSwap } from "./vllm-swap.ts";
import { vllm } from "./vllm.ts";

export const engines: Engine[] = [vllm, vllmServe, vllmSwap, sglang, qaic, mocker, custom];

export const engineNames = engines.map(({ name }) => name);

/** The engine that a graph gets where it names none, and those that advice points to. */
export const engineFor = { default: vllm, withoutDynamo: vllmServe, rehearsal: mocker, userPrograms: custom };
