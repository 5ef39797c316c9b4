import * as k8s from "@pulumi/kubernetes";
import { publicServiceName } from "../../plan/names.ts";
import type { GraphPlan } from "../../plan/types.ts";
import { httpPort } from "../../release/contract.ts";
import { componentLabels, metadata, noWait, type Place } from "../place.ts";
import { largestRequest, longestPause, proxyPorts } from "./nginx.ts";
import { proxyLabels } from "./selectors.ts";

type Expose = NonNullable<GraphPlan["settings"]["expose"]>;

/** The Service that clients inside the cluster use, for as long as the graph exists. */
export function createPublicService(place: Place, { name }: GraphPlan): k8s.core.v1.Service {
  return new k8s.core.v1.Service(
    place.name,
    {
      metadata: metadata(place, name, componentLabels("proxy", name), noWait),
      spec: { selector: proxyLabels(name), ports: [{ name: "http", port: httpPort, targetPort: proxyPorts.http }] },
    },
    place.options,
  );
}

// A Service of its own, so that the load balancer never carries the plain port beside the TLS one.
function createLoadBalancer(
  place: Place,
  graph: string,
  { tlsSecret, className, sourceRanges, annotations }: Expose,
): void {
  const port = tlsSecret
    ? { name: "https", port: 443, targetPort: proxyPorts.https }
    : { name: "http", port: 80, targetPort: proxyPorts.http };
  new k8s.core.v1.Service(
    `${place.name}.public`,
    {
      // Not `skipAwait`, under which a destroy would not wait for the cloud to remove the load balancer.
      metadata: metadata(place, publicServiceName(graph), componentLabels("proxy", graph), {
        "pulumi.com/waitFor": "jsonpath={.spec.clusterIP}",
        ...annotations,
      }),
      spec: {
        type: "LoadBalancer",
        selector: proxyLabels(graph),
        ports: [port],
        loadBalancerClass: className,
        loadBalancerSourceRanges: sourceRanges,
      },
    },
    place.options,
  );
}

function createIngress(place: Place, graph: string, { host = "", tlsSecret, className, annotations }: Expose): void {
  // ingress-nginx would otherwise stop at 1 MB and 60 s. Other controllers ignore these.
  const limits = {
    "nginx.ingress.kubernetes.io/proxy-body-size": largestRequest,
    "nginx.ingress.kubernetes.io/proxy-read-timeout": String(longestPause),
  };
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: graph, port: { number: httpPort } } } }];
  new k8s.networking.v1.Ingress(
    place.name,
    {
      metadata: metadata(
        place,
        graph,
        {},
        { "pulumi.com/waitFor": "jsonpath={.metadata.uid}", ...limits, ...annotations },
      ),
      spec: {
        ingressClassName: className,
        tls: tlsSecret ? [{ hosts: [host], secretName: tlsSecret }] : undefined,
        rules: [{ host, http: { paths } }],
      },
    },
    place.options,
  );
}

function createRoute(place: Place, graph: string, { host, gateway, annotations }: Expose): void {
  new k8s.apiextensions.CustomResource(
    place.name,
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      metadata: metadata(place, graph, {}, annotations),
      spec: {
        parentRefs: [{ name: gateway?.name, namespace: gateway?.namespace, sectionName: gateway?.listener }],
        hostnames: [host],
        rules: [{ backendRefs: [{ name: graph, port: httpPort }], timeouts: { request: "0s" } }],
      },
    },
    place.options,
  );
}

const ways = { LoadBalancer: createLoadBalancer, Ingress: createIngress, Gateway: createRoute };

/** Opens the graph to the outside where it asks for that, and returns its address there if it has a name. */
export function createExposure(place: Place, { name, settings: { expose } }: GraphPlan): string | undefined {
  if (!expose) return undefined;
  ways[expose.type](place, name, expose);
  return expose.host && `${expose.tlsSecret || expose.gateway ? "https" : "http"}://${expose.host}`;
}
