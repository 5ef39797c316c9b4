import { readFileSync } from "node:fs";

/** What the Dockerfile of a family says. */
export function dockerfile(family: string) {
  const text = readFileSync(`images/${family}.Dockerfile`, "utf8");
  const code = text.replace(/^#.*/gm, "").replaceAll("\\\n", "");
  const all = (instruction: string): string[] => code.match(new RegExp(`(?<=^${instruction} ).*`, "gm")) ?? [];
  const installs = all("RUN")
    .flatMap((line) => line.split("&&"))
    .filter((step) => step.includes("pip install"));
  const packagesOf = (steps: string[]) =>
    steps.flatMap((step) => step.replace(/.*pip install/, "").match(/(?<= )[a-z]\S*/g) ?? []);
  return {
    text,
    all,
    /** The Python packages that it installs with their dependencies. */
    requirements: packagesOf(installs.filter((step) => !step.includes("--no-deps"))),
    /** Those that it installs alone, or builds. */
    alone: [
      ...packagesOf(installs.filter((step) => step.includes("--no-deps"))),
      ...all("ARG")
        .filter((each) => each.startsWith("NIXL_VERSION="))
        .flatMap((each) => ["nixl", "nixl-cu12"].map((name) => each.replace("NIXL_VERSION", `${name}=`))),
    ],
  };
}
