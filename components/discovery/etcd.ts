import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { etcdClientSecret, etcdPorts } from "../../plan/discovery/env.ts";
import { memberHosts } from "../../plan/names.ts";
import { etcdPod } from "../../plan/pods/etcd.ts";
import { etcdHasVolumes } from "../../spec/stack/schema.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { scraping } from "../policies.ts";
import { metadata, scopeIn } from "../scope.ts";
import { createQuorum } from "./quorum.ts";

export type EtcdArgs = ComponentArgs;

// Only a stack with etcd waits for the library to load.
const certify = async (seed: string, hosts?: string[]) => (await import("./certificates.ts")).tlsFiles(seed, hosts);

/** Dynamo's directory of workers: one member or three, open only to holders of its client certificate. */
export class Etcd extends Component {
  constructor(name: string, args: EtcdArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Etcd", name, args, options);
    const { plan } = args;
    const scope = scopeIn(this, name, plan.namespace, options);
    const { etcdName, settings } = plan;
    const { members, size, storageClass } = settings.etcd;
    const seed = new random.RandomPassword(`${name}-${etcdName}`, { length: 48, special: false }, { parent: this });
    const secret = (secretName: string, hosts?: string[]) =>
      new k8s.core.v1.Secret(
        `${name}-${secretName}`,
        { metadata: metadata(scope, secretName), stringData: seed.result.apply((value) => certify(value, hosts)) },
        scope.options,
      );
    const claim = {
      metadata: { name: "data" },
      spec: {
        accessModes: ["ReadWriteOnce"],
        storageClassName: storageClass,
        resources: { requests: { storage: size } },
      },
    };
    secret(etcdClientSecret(etcdName));
    createQuorum(scope, plan, {
      name: etcdName,
      members,
      template: etcdPod(plan),
      clientPort: etcdPorts.client,
      peerPort: etcdPorts.peer,
      observers: scraping(settings.monitoring, [etcdPorts.metrics]),
      claims: etcdHasVolumes(settings.etcd) ? [claim] : undefined,
      needs: [secret(etcdName, memberHosts(etcdName, plan.namespace, members))],
    });
    this.finish(name);
  }
}
