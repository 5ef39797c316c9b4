// A LoRA adapter for the sandbox's model. Its weights are arbitrary, and large enough to change an answer.
import { chmodSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentSandbox } from "../../dev/sandbox/state.ts";

export const rank = 8;
const hidden = 576;

/** Returns the adapter's folder. */
export function writeAdapter() {
  const weights = Float32Array.from({ length: 2 * rank * hidden }, (_, index) => Math.sin(index * index));
  const half = weights.byteLength / 2;
  const layer = "base_model.model.model.layers.0.self_attn.o_proj";
  const header = Buffer.from(
    JSON.stringify({
      [`${layer}.lora_A.weight`]: { dtype: "F32", shape: [rank, hidden], data_offsets: [0, half] },
      [`${layer}.lora_B.weight`]: { dtype: "F32", shape: [hidden, rank], data_offsets: [half, 2 * half] },
    }).padEnd(512),
  );
  const parts = [BigUint64Array.of(BigInt(header.length)).buffer, header, weights.buffer];
  const config = { peft_type: "LORA", r: rank, lora_alpha: rank, target_modules: ["o_proj"] };

  const folder = mkdtempSync(join(currentSandbox(), "adapter-"));
  chmodSync(folder, 0o755);
  writeFileSync(join(folder, "adapter_model.safetensors"), Buffer.concat(parts.map((part) => Buffer.from(part))));
  writeFileSync(join(folder, "adapter_config.json"), JSON.stringify(config));
  return folder;
}
