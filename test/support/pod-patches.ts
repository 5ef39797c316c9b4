// `pod` patches, with what Kubernetes makes of them.
const main = (fields: object) => ({ containers: [{ name: "main", ...fields }] });
const secured = (securityContext: object) => main({ securityContext });

/** A patch, the place of its fault, and part of the message. */
// prettier-ignore
export const refusedPatches: [patch: object, path: string, message: RegExp][] = [
  [{ nodeSelektor: { a: "b" } }, "nodeSelektor", /Did you mean nodeSelector\?/],
  [main({ resources: { limit: { cpu: "1" } } }), "containers.0.resources.limit", /Did you mean limits\?/],
  [main({ resources: { limits: { memory: "8GB" } } }), "containers.0.resources.limits.memory", /quantity/],
  [main({ env: [{ name: "A", value: 1 }] }), "containers.0.env.0.value", /in quotes/],
  [main({ imagePullPolicy: "always" }), "containers.0.imagePullPolicy", /Did you mean Always\?/],
  [{ hostIPC: "yes" }, "hostIPC", /true or false/],
  [{ securityContext: { runAsUser: "root" } }, "securityContext.runAsUser", /whole number/],
  [{ tolerations: { key: "a" } }, "tolerations", /a list/],
  [{ nodeSelector: ["a"] }, "nodeSelector", /a map/],
  [{ affinity: { nodeAffinity: { required: {} } } }, "affinity.nodeAffinity.required", /requiredDuringScheduling/],
  [{ volumes: [{ name: "data", hostPath: {} }] }, "", /At volumes.data.hostPath: .* needs path/],
  [{ initContainers: [{ name: "warm", args: ["a"] }] }, "", /no step warm/],
];

/** The strictest Pod Security level that admits a restricted pod with this patch. */
// prettier-ignore
export const securedPatches: [level: string, patch: object][] = [
  ["restricted", { priorityClassName: "high", hostNetwork: false, tolerations: [{ operator: "Exists" }] }],
  ["restricted", main({ resources: { limits: { cpu: 64, "ephemeral-storage": "1e9" } } })],
  ["restricted", secured({ capabilities: { add: ["NET_BIND_SERVICE"] } })],
  ["restricted", { securityContext: { sysctls: [{ name: "net.ipv4.tcp_syncookies", value: "1" }] } }],
  ["baseline", secured({ capabilities: { add: ["CHOWN"] } })],
  ["baseline", secured({ runAsUser: 0 })],
  ["baseline", secured({ allowPrivilegeEscalation: true })],
  ["baseline", { securityContext: { runAsUser: 0 }, ...secured({ runAsUser: 1000 }) }],
  ["baseline", { volumes: [{ name: "data", nfs: { server: "nas", path: "/data" } }] }],
  ["baseline", { containers: [{ name: "sidecar", image: "example.com/sidecar:1" }] }],
  ["privileged", { hostNetwork: true }],
  ["privileged", { volumes: [{ name: "data", hostPath: { path: "/data" } }] }],
  ["privileged", main({ ports: [{ name: "more", containerPort: 81, hostPort: 81 }] })],
  ["privileged", secured({ capabilities: { add: ["SYS_PTRACE"] } })],
  ["privileged", secured({ appArmorProfile: { type: "Unconfined" } })],
  ["privileged", secured({ seLinuxOptions: { type: "spc_t" } })],
  ["privileged", { securityContext: { seccompProfile: { type: "Unconfined" } }, ...secured({ seccompProfile: { type: "RuntimeDefault" } }) }],
  ["privileged", { securityContext: { sysctls: [{ name: "net.core.somaxconn", value: "1024" }] } }],
  ["privileged", main({ lifecycle: { postStart: { httpGet: { host: "example.com", port: 80 } } } })],
];
