import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

// Data flows one way: catalog, settings, plan, components. Each layer lists what it must not import.
const above = (...layers) => `^(\\.\\./)+(${layers.join("|")})/`;
const pulumi = "^@pulumi/";
const io = "^node:(fs|child_process|net|https?|os|process)";
const layers = ["catalog", "settings", "plan", "importer", "operations", "components", "cli"];
const later = (layer) => above(...layers.slice(layers.indexOf(layer) + 1));
const forbidden = {
  catalog: ["^[^.]", later("catalog"), above("release")],
  settings: [pulumi, later("settings"), above("release")],
  plan: [pulumi, io, later("plan")],
  // The release Job runs on a stock Node image, with nothing but its own folder.
  release: ["^(?!node:|\\./)"],
  // The endpoint is bundled with all that it imports, and faces the internet.
  endpoint: [pulumi, above(...layers)],
  importer: [pulumi, later("importer")],
  operations: [later("operations")],
  components: [later("components")],
  cli: [],
};
// The folders of plan/ depend one way too: each may import only those before it. plan/index.ts comes after `rules`.
// prettier-ignore
const planFolders = [
  "args", "model", "types", "roles", "eks", "pools", "cost", "fit", "engines", "proxy", "endpoint", "scaling", "pods", "flags",
  "graphs", "stack", "rules", "diff", "reconcile", "suggest",
];
for (const [index, folder] of planFolders.slice(0, -1).entries()) {
  // The endpoint's program, at the top, has the name of a folder of the plan.
  const laterFolders = `^(?!\\.\\./\\.\\./endpoint/)${above(...planFolders.slice(index + 1))}`;
  forbidden[`plan/${folder}`] = [...forbidden.plan, laterFolders];
}
const development = above("dev", "test");

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }] } },
  { files: ["**/*.js"], languageOptions: { globals: { process: "readonly", URL: "readonly" } } },
  {
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: { process: "readonly", __dirname: "readonly" } },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    files: ["components/**", "index.ts"],
    ignores: ["components/sdk/**"],
    rules: {
      "no-restricted-syntax": [
        "error",
        ...[
          "MemberExpression[object.name='pulumi'][property.name='runtime']",
          "MemberExpression[property.name=/^__/]",
          "CallExpression[callee.property.name='promise']",
          "ImportDeclaration[source.value=/^@pulumi.pulumi./]",
        ].map((selector) => ({ selector, message: "The SDK's insides belong in components/sdk/, with a test." })),
      ],
    },
  },
  Object.entries(forbidden).map(([layer, patterns]) => ({
    files: [`${layer}/**`],
    rules: {
      "no-restricted-imports": [
        "error",
        {
          patterns: [...patterns, development].map((regex) => ({
            regex,
            allowTypeImports: regex === pulumi,
            message: `${layer}/ may not import this: see docs/architecture.md.`,
          })),
        },
      ],
    },
  })),
);
