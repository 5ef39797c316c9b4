import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { natsPorts } from "../../plan/discovery/env.ts";
import { natsPod } from "../../plan/pods/nats.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { scraping } from "../policies.ts";
import { metadata, scopeIn } from "../scope.ts";
import { createQuorum } from "./quorum.ts";

export type NatsArgs = ComponentArgs;

/** Dynamo's event bus, with JetStream: one server or three, behind a generated password. */
export class Nats extends Component {
  constructor(name: string, args: NatsArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Nats", name, args, options);
    const { plan } = args;
    const scope = scopeIn(this, name, plan.namespace, options);
    const { natsName, settings } = plan;
    const password = new random.RandomPassword(`${name}-${natsName}`, { length: 32, special: false }, { parent: this });
    const secret = new k8s.core.v1.Secret(
      `${name}-${natsName}`,
      // NATS parses the value as config, and would take a leading digit for the start of a number.
      { metadata: metadata(scope, natsName), stringData: { password: pulumi.interpolate`p${password.result}` } },
      scope.options,
    );
    createQuorum(scope, plan, {
      name: natsName,
      members: settings.nats.servers,
      template: natsPod(plan),
      clientPort: natsPorts.client,
      peerPort: natsPorts.cluster,
      observers: scraping(settings.monitoring, [natsPorts.metrics]),
      needs: [secret],
    });
    this.finish(name);
  }
}
