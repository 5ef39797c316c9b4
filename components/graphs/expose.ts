import * as k8s from "@pulumi/kubernetes";
import { longestPause } from "../../endpoint/contract.ts";
import { componentLabels, proxyLabels } from "../../plan/labels.ts";
import { publicServiceName } from "../../plan/names.ts";
import { largestRequest, proxyPorts } from "../../plan/proxy/config.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { httpPort } from "../../release/contract.ts";
import type { ExposeSettings } from "../../settings/graphs/expose.ts";
import { loadBalancerAnnotations } from "../eks/load-balancer.ts";
import { declare, metadata, noWait, type Scope } from "../scope.ts";

/** Pods that take clients' requests: a graph's proxy, or the endpoint. Both listen on the same ports. */
export interface Front {
  name: string;
  labels: Record<string, string>;
  selector: Record<string, string>;
  expose?: ExposeSettings;
}

export const frontOf = ({ name, settings: { expose } }: GraphPlan): Front => ({
  name,
  labels: componentLabels("proxy", name),
  selector: proxyLabels(name),
  expose,
});

/** The Service that clients inside the cluster use, for as long as its front exists. */
export function createPublicService(scope: Scope, { name, labels, selector }: Front): Promise<k8s.core.v1.Service> {
  return declare(scope, k8s.core.v1.Service, scope.name, {
    metadata: metadata(scope, name, labels, noWait),
    spec: { selector, ports: [{ name: "http", port: httpPort, targetPort: proxyPorts.http }] },
  });
}

// A Service of its own, so that the load balancer never carries the plain port beside the TLS one.
function createLoadBalancer(
  scope: Scope,
  { name, labels, selector }: Front,
  { tlsSecret, className, sourceRanges, annotations }: ExposeSettings,
): void {
  const port = tlsSecret
    ? { name: "https", port: 443, targetPort: proxyPorts.https }
    : { name: "http", port: 80, targetPort: proxyPorts.http };
  declare(scope, k8s.core.v1.Service, `${scope.name}.public`, {
    // Not `skipAwait`, under which a destroy would not wait for the cloud to remove the load balancer.
    metadata: metadata(scope, publicServiceName(name), labels, {
      "pulumi.com/waitFor": "jsonpath={.spec.clusterIP}",
      ...annotations,
    }),
    spec: {
      type: "LoadBalancer",
      selector,
      ports: [port],
      loadBalancerClass: className,
      loadBalancerSourceRanges: sourceRanges,
    },
  });
}

function createIngress(
  scope: Scope,
  { name }: Front,
  { host = "", tlsSecret, className, annotations }: ExposeSettings,
): void {
  // ingress-nginx would otherwise stop at 1 MB and 60 s, and OpenShift's router at 30 s. Other controllers ignore these.
  const limits = {
    "nginx.ingress.kubernetes.io/proxy-body-size": largestRequest,
    "nginx.ingress.kubernetes.io/proxy-read-timeout": String(longestPause),
    "haproxy.router.openshift.io/timeout": `${longestPause}s`,
  };
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { number: httpPort } } } }];
  declare(scope, k8s.networking.v1.Ingress, scope.name, {
    metadata: metadata(
      scope,
      name,
      {},
      { "pulumi.com/waitFor": "jsonpath={.metadata.uid}", ...limits, ...annotations },
    ),
    spec: {
      ingressClassName: className,
      tls: tlsSecret ? [{ hosts: [host], secretName: tlsSecret }] : undefined,
      rules: [{ host, http: { paths } }],
    },
  });
}

function createRoute(scope: Scope, { name }: Front, { host, gateway, annotations }: ExposeSettings): void {
  declare(scope, k8s.apiextensions.CustomResource, scope.name, {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "HTTPRoute",
    metadata: metadata(scope, name, {}, annotations),
    spec: {
      parentRefs: [{ name: gateway?.name, namespace: gateway?.namespace, sectionName: gateway?.listener }],
      hostnames: [host],
      rules: [{ backendRefs: [{ name, port: httpPort }], timeouts: { request: "0s" } }],
    },
  });
}

const ways = { LoadBalancer: createLoadBalancer, Ingress: createIngress, Gateway: createRoute };

/** Opens a front to the outside where it asks for that, and returns its address there if it has a name. */
export function createExposure(scope: Scope, plan: Plan, front: Front): string | undefined {
  const { expose } = front;
  if (!expose) return undefined;
  const defaults = expose.type === "LoadBalancer" && loadBalancerAnnotations(plan);
  ways[expose.type](scope, front, { ...expose, annotations: { ...defaults, ...expose.annotations } });
  return expose.host && `${expose.tlsSecret || expose.gateway ? "https" : "http"}://${expose.host}`;
}
