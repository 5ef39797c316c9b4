import * as z from "zod";
import * as v from "../values.ts";

export const exposeSchema = z.strictObject({
  type: v.choice(["LoadBalancer", "Ingress", "Gateway"]).describe("How it is reached from outside the cluster."),
  host: v.objectName.optional().describe("The public name. Required for `Ingress` and `Gateway`."),
  tlsSecret: v.objectName
    .optional()
    .describe("A TLS Secret in the stack's namespace, for `LoadBalancer` and `Ingress`."),
  className: v.labelKey.optional().describe("The ingress class or load balancer class."),
  gateway: z
    .strictObject({
      name: v.objectName.describe("The Gateway."),
      namespace: v.namespaceName.optional().describe("Its namespace. Default: the stack's."),
      listener: v.objectName.default("https").describe("Its listener, which must be the one that ends TLS."),
    })
    .optional()
    .describe("The Gateway to attach a route to."),
  sourceRanges: v.late(z.array(v.cidr), []).optional().describe("The addresses that a `LoadBalancer` admits."),
  annotations: z.record(v.labelKey, v.text).optional().describe("For the Service, Ingress or HTTPRoute."),
});

export type ExposeSettings = z.output<typeof exposeSchema>;
