// What the Dockerfiles in images/ copy in: the same wheels and the same check that a pod gets as it starts.
import { requirementOf, wheelsOf, workerImages } from "../../catalog/worker-images.ts";
import { checkDynamo } from "../../plan/pods/dynamo-scripts.ts";

const origin = (source: string) => `# Generated from ${source}. Change that, and run: npm run generate`;

export function imageFiles(): Record<string, string> {
  const lists = Object.entries(workerImages).map(([family, image]) => {
    const lines = [origin("catalog/worker-images.ts"), ...wheelsOf(image).map(requirementOf), ""];
    return [`images/${family}.txt`, lines.join("\n")] as const;
  });
  return { ...Object.fromEntries(lists), "images/check.py": origin("plan/pods/dynamo-scripts.ts") + checkDynamo };
}
