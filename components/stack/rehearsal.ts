import * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../../plan/types/stack.ts";
import { refusalText, refuse } from "../refuse.ts";
import { whenFinished } from "../sdk/resources.ts";
import { hasEngine, storedUrns } from "../sdk/run.ts";

/** A rehearsal of a stack that runs would take its workers, and on EKS its cluster. So a rehearsal marks its state. */
export async function guardRehearsal(name: string, { settings }: Plan, parent?: pulumi.Resource): Promise<void> {
  if (!settings.rehearse || !hasEngine()) return;
  const marker = `${name}-rehearsal`;
  const urns = await storedUrns();
  const isDeployed = urns.some((urn) => {
    const [, , type = "", resource = ""] = urn.split("::");
    return /(^|\$)(kubernetes|aws):/.test(type) && (resource.startsWith(`${name}-`) || resource.startsWith(`${name}.`));
  });
  if (isDeployed && !urns.some((urn) => urn.endsWith(`::${marker}`))) {
    const message =
      "This stack was deployed for real, and a rehearsal would replace what it runs. Rehearse in a new stack.";
    refuse(refusalText("rehearsal", "rehearse", message));
  }
  await whenFinished(new pulumi.Stash(marker, { input: true }, { parent }));
}
