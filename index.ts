import { enableCompileCache } from "node:module";

/** The Pulumi program: settings become a plan, and only a plan with no errors becomes resources. */
export default async function program(): Promise<Record<string, unknown>> {
  // Most of a preview is loading code.
  enableCompileCache();
  const { readConfig } = await import("./components/program/config.ts");
  const { clusterFor, deployStack } = await import("./components/program/deploy.ts");
  const { accept } = await import("./components/inputs/plan.ts");
  const { planStack } = await import("./plan/index.ts");

  const { spec, secrets } = readConfig();
  const plan = accept(planStack(spec));
  return deployStack(plan, secrets, await clusterFor(plan, secrets));
}
