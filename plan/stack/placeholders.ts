// What a stack file that Tandem writes has to make up, for the user to replace.
import { type AcceleratorName, accelerators } from "../../catalog/accelerators.ts";
import { workerImageFor, workerImages } from "../../catalog/worker-images.ts";

export const poolNameFor = (accelerator: AcceleratorName): string => accelerators[accelerator].family;

export const exampleNodes = (accelerator: AcceleratorName, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${poolNameFor(accelerator)}-${String(index + 1).padStart(2, "0")}`);

export function exampleImage(accelerator: AcceleratorName, engine = "dynamo"): string {
  const { family } = accelerators[accelerator];
  const { dynamo } = workerImageFor(family) ?? workerImages.cpu;
  return `registry.example.com/${engine}-${family}:${dynamo}`;
}
