import * as pulumi from "@pulumi/pulumi";

/**
 * Keeps resources from being deleted, while it is protected. Pulumi's own `protect` would block their replacement, and
 * stops a destroy only when their turn comes. A guard is deleted before what it depends on, fails, and so spares it all.
 * It exists on every stack, since Pulumi drops a protected resource only after an `up` has unprotected it.
 */
export function createGuard(name: string, guarded: pulumi.Resource[], options: pulumi.ComponentResourceOptions): void {
  new pulumi.ComponentResource("tandem:index:Guard", name, {}, { ...options, dependsOn: guarded });
}
