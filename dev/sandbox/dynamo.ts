import { readFileSync } from "node:fs";
import { join } from "node:path";
import { images } from "../../catalog/images.ts";
import { pythonEnvironment, type PythonInstall, pythonPrefix } from "./tools/python.ts";

const dynamoVersion = images.mocker.replace(/.*:/, "");

// Installed as listed, because one of Dynamo's own dependencies (aisimulate) downloads from outside PyPI.
function requirements(files: string[], version = dynamoVersion): string {
  const others = files.map((file) => readFileSync(join(import.meta.dirname, "python", file), "utf8")).join("");
  return `ai-dynamo==${version}\nai-dynamo-runtime==${version}\n${others}`;
}

/** Dynamo's frontend and mocker. */
export async function mockerInstall(version = dynamoVersion): Promise<PythonInstall> {
  const venv = await pythonEnvironment("dynamo", {
    requirements: requirements(["mocker.txt", ...(version === dynamoVersion ? [] : ["mocker-earlier.txt"])], version),
    exact: true,
    warmUp: "import dynamo.mocker.main, dynamo.frontend.main; from huggingface_hub import snapshot_download",
  });
  return { python: await pythonPrefix(), venv };
}
