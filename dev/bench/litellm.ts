// LiteLLM's proxy from its package, as a baseline: one worker and no database, on the sandbox's loopback.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import type { Endpoint } from "../../release/http.ts";
import { currentSandbox } from "../sandbox/state.ts";
import { SandboxError } from "../sandbox/tools/process.ts";
import { pythonEnvironment } from "../sandbox/tools/python.ts";

export const liteLlmVersion = "1.108.22";
const port = 4000;
const apiKey = "sk-only-for-the-benchmark-on-loopback";

// Without these it fetches tables from the internet as it starts.
const localTables = [
  "MODEL_COST_MAP",
  "ANTHROPIC_BETA_HEADERS",
  "AUTOROUTER_PRESETS",
  "BLOG_POSTS",
  "POLICY_TEMPLATES",
];

export async function startLiteLlm(model: string, upstream: string): Promise<Endpoint & { pid: number; stop(): void }> {
  const venv = await pythonEnvironment("litellm", { requirements: `litellm[proxy]==${liteLlmVersion}` });
  const config = join(currentSandbox(), "litellm.yaml");
  const parameters = { model: `text-completion-openai/${model}`, api_base: `${upstream}/v1`, api_key: "none" };
  const settings = {
    model_list: [{ model_name: model, litellm_params: parameters }],
    general_settings: { master_key: apiKey },
  };
  writeFileSync(config, stringify(settings));
  const env = {
    ...process.env,
    ...Object.fromEntries(localTables.map((table) => [`LITELLM_LOCAL_${table}`, "true"])),
    LITELLM_TELEMETRY_DISABLED: "true",
  };
  const flags = ["--config", config, "--host", "127.0.0.1", "--port", String(port)];
  const child = spawn(join(venv, "bin/litellm"), flags, { env, stdio: ["ignore", "ignore", "inherit"] });

  const url = `http://127.0.0.1:${port}`;
  for (let tries = 0; tries < 600 && child.exitCode === null; tries++, await sleep(1000)) {
    const answer = await fetch(`${url}/health/liveliness`).catch(() => undefined);
    if (answer?.ok && child.pid) return { url, apiKey, pid: child.pid, stop: () => void child.kill() };
  }
  child.kill();
  throw new SandboxError("LiteLLM did not start.");
}
