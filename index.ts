import { enableCompileCache } from "node:module";

/** The Pulumi program: settings become a plan, and only a plan with no errors becomes resources. */
export default async function program(): Promise<Record<string, unknown>> {
  // Most of a preview is loading code, and mapping every resource's stack trace to sources that need no map.
  enableCompileCache();
  Reflect.deleteProperty(Error, "prepareStackTrace");
  const { readConfig } = await import("./components/program/config.ts");
  const { clusterFor, deploy } = await import("./components/program/deploy.ts");
  const { accept } = await import("./components/inputs/plan.ts");
  const { planStack } = await import("./plan/index.ts");

  const { spec, secrets } = readConfig();
  const plan = accept(planStack(spec));
  return deploy(plan, secrets, await clusterFor(plan, secrets));
}
