import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { memberHosts } from "../../plan/names.ts";
import { etcdClientSecret, etcdEndpoints, etcdPorts } from "../../plan/pods/discovery.ts";
import { etcdPod } from "../../plan/pods/etcd.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { etcdHasVolumes } from "../../settings/discovery/schema.ts";
import { Component } from "../component.ts";
import type { Offer, Part } from "../inputs/part.ts";
import { planStandalone, type Standalone } from "../inputs/standalone.ts";
import type { EtcdInputs } from "../inputs/types.ts";
import { scraping } from "../policies.ts";
import { declare, metadata, type Scope } from "../scope.ts";
import { inNamespace } from "../stack/namespaces.ts";
import { createQuorum } from "./quorum.ts";

// Only a stack with etcd waits for the library to load.
const certify = async (seed: string, hosts?: string[]) => (await import("./certificates.ts")).tlsFiles(seed, hosts);

export function createEtcd(scope: Scope, plan: Plan): Offer {
  const { etcdName, settings } = plan;
  const { members, volume, size, storageClass } = settings.etcd;
  const seed = new random.RandomPassword(
    `${scope.name}-${etcdName}`,
    { length: 48, special: false },
    { parent: scope.options.parent },
  );
  const filesFor = (hosts?: string[]) => seed.result.apply((value) => certify(value, hosts));
  const secret = (name: string, stringData: pulumi.Input<Record<string, string>>) =>
    declare(scope, k8s.core.v1.Secret, `${scope.name}-${name}`, { metadata: metadata(scope, name), stringData });
  const claim = {
    metadata: { name: "data" },
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName: storageClass,
      resources: { requests: { storage: size } },
    },
  };
  const client = filesFor();
  secret(etcdClientSecret(etcdName), client);
  createQuorum(scope, plan, {
    name: etcdName,
    members,
    template: etcdPod(plan),
    clientPort: etcdPorts.client,
    peerPort: etcdPorts.peer,
    observers: scraping(settings.monitoring, [etcdPorts.metrics]),
    claims: etcdHasVolumes(settings.etcd) ? [claim] : undefined,
    needs: [secret(etcdName, filesFor(memberHosts(etcdName, plan.namespace, members)))],
  });
  // The entries are named after this etcd, so that a generation keeps the credentials of the one that it was released on.
  const ca = `${etcdName}-ca`;
  const certificate = `${etcdName}-certificate`;
  const key = `${etcdName}-key`;
  return {
    setting: { members, volume, existing: { endpoints: etcdEndpoints(plan), ca, certificate, key } },
    secrets: { [ca]: client["ca.crt"], [certificate]: client["tls.crt"], [key]: client["tls.key"] },
  };
}

/** Dynamo's directory of workers: one member or three, open only to holders of its client certificate. */
export class Etcd extends Component implements Part<"Etcd"> {
  readonly kind = "Etcd";
  readonly offer: Promise<Offer>;
  /** Its members' addresses. */
  readonly endpoints: pulumi.Output<string[]>;

  constructor(name: string, args: EtcdInputs = {}, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Etcd", name, args, options);
    const how = { component: "Etcd", kind: "etcd", at: () => "etcd", allow: ["empty-stack"] } satisfies Standalone;
    const built = this.build(planStandalone(this, name, args, how), (scope, planned) => ({
      offer: createEtcd(inNamespace(scope, planned), planned.plan),
      endpoints: etcdEndpoints(planned.plan),
    }));
    this.offer = built.then(({ offer }) => offer);
    this.endpoints = this.whenReady(built.then(({ endpoints }) => endpoints));
  }
}
