import * as pulumi from "@pulumi/pulumi";
import type { Dependency } from "./deployment/declarations.ts";
import type { Scope } from "./scope.ts";

/**
 * Keeps resources from being deleted, while it is protected. Pulumi's own `protect` would block their replacement, and
 * stops a destroy only when their turn comes. A guard is deleted before what it depends on, fails, and so spares it all.
 * It exists on every stack, since Pulumi drops a protected resource only after an `up` has unprotected it.
 */
export function createGuard(name: string, guarded: Dependency[], options: pulumi.ComponentResourceOptions): void {
  const dependsOn = guarded as pulumi.Input<pulumi.Resource>[];
  new pulumi.ComponentResource("tandem:index:Guard", name, {}, { ...options, dependsOn });
}

/** Guards declared objects. Under protection, a change of settings that drops this name is refused too. */
export function guard({ declarations, options }: Scope, name: string, guarded: Dependency[]): void {
  const guardOptions = { parent: options.parent, protect: declarations.isProtected };
  void declarations.accepted.promise.then(() => createGuard(name, guarded, guardOptions));
}
