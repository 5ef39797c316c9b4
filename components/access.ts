import * as k8s from "@pulumi/kubernetes";
import type { Dependency } from "./deployment/declarations.ts";
import { after, declare, metadata, type Scope } from "./scope.ts";

export type Permission = k8s.types.input.rbac.v1.PolicyRule;

export const roleRef = (kind: "Role" | "ClusterRole", name: string): k8s.types.input.rbac.v1.RoleRef => ({
  apiGroup: "rbac.authorization.k8s.io",
  kind,
  name,
});

/** A service account that may do this much in its own namespace, and nothing else. */
export const createAccount = (scope: Scope, name: string, rules: Permission[]): Dependency[] => [
  declare(scope, k8s.core.v1.ServiceAccount, `${scope.name}-${name}`, { metadata: metadata(scope, name) }),
  grant(scope, name, name, rules),
];

/** Lets a service account do this much more in its own namespace. */
export function grant(scope: Scope, name: string, account: string, rules: Permission[]): Dependency {
  const id = `${scope.name}-${name}`;
  const role = declare(scope, k8s.rbac.v1.Role, id, { metadata: metadata(scope, name), rules });
  const subjects = [{ kind: "ServiceAccount", name: account, namespace: scope.namespace }];
  const binding = { metadata: metadata(scope, name), roleRef: roleRef("Role", name), subjects };
  // The API server lets a user who is not an administrator bind only a role that exists.
  return declare(scope, k8s.rbac.v1.RoleBinding, id, binding, after(scope, role));
}
