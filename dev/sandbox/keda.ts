import { goModule, goProgram } from "./tools/go.ts";

/** KEDA's programs, by their names in its images. They take some 10 minutes of processor time to build. */
export async function kedaPrograms(): Promise<Record<"keda" | "keda-adapter", string>> {
  const build = (name: string, folder: string) =>
    goProgram({ name, module: goModule("keda"), package: `github.com/kedacore/keda/v2/cmd/${folder}` });
  return { keda: await build("keda", "operator"), "keda-adapter": await build("keda-adapter", "adapter") };
}
