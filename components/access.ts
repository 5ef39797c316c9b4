import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { metadata, type Scope } from "./scope.ts";

export type Permission = k8s.types.input.rbac.v1.PolicyRule;

/** A service account that may do this much in its own namespace, and nothing else. */
export const createAccount = (scope: Scope, name: string, rules: Permission[]): pulumi.Resource[] => [
  new k8s.core.v1.ServiceAccount(`${scope.name}-${name}`, { metadata: metadata(scope, name) }, scope.options),
  grant(scope, name, name, rules),
];

/** Lets a service account do this much more in its own namespace. */
export function grant(scope: Scope, name: string, account: string, rules: Permission[]): pulumi.Resource {
  const [id, named] = [`${scope.name}-${name}`, { metadata: metadata(scope, name) }];
  const role = new k8s.rbac.v1.Role(id, { ...named, rules }, scope.options);
  // The API server lets a user who is not an administrator bind only a role that exists.
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: role.metadata.name };
  const subjects = [{ kind: "ServiceAccount", name: account, namespace: scope.namespace }];
  return new k8s.rbac.v1.RoleBinding(id, { ...named, roleRef, subjects }, scope.options);
}
