// Writes the files that follow from the schema and the rules. A test fails while one is stale.
import { writeFileSync } from "node:fs";
import { generatedFiles } from "./generated.ts";

for (const [path, text] of Object.entries(generatedFiles())) {
  writeFileSync(new URL(`../../${path}`, import.meta.url), text);
  console.log(`Wrote ${path}`);
}
