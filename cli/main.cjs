// The package's `main`. Imports by name go to `exports`; Pulumi loads the folder itself, to start it as a provider.
const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

if (require.main?.filename.includes("run-plugin")) {
  const source = join(__dirname, "../components/package/main.ts");
  const entry = existsSync(source) ? source : join(__dirname, "../dist/components/package/main.js");
  void import(pathToFileURL(entry).href).then(({ serve }) => serve(process.argv.slice(2)));
} else {
  module.exports = require("../dist/components/index.js");
}
