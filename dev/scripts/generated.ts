import { editorSchema } from "./editor-schema.ts";
import { imageFiles } from "./image-files.ts";
import { inputTypes } from "./input-types.ts";
import { rulesPage, settingsPage } from "./reference.ts";

/** Each generated file's text, by its path in the checkout. */
export const generatedFiles = (): Record<string, string> => ({
  "stack.schema.json": `${JSON.stringify(editorSchema(), null, 2)}\n`,
  "components/inputs/types.ts": inputTypes(),
  "docs/settings.md": settingsPage(),
  "docs/rules.md": rulesPage(),
  ...imageFiles(),
});
