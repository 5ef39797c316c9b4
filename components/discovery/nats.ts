import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { natsPorts, natsUrl, natsUser } from "../../plan/pods/discovery.ts";
import { natsPod } from "../../plan/pods/nats.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { Component } from "../component.ts";
import type { Offer, Part } from "../inputs/part.ts";
import { planStandalone, type Standalone } from "../inputs/standalone.ts";
import type { NatsInputs } from "../inputs/types.ts";
import { scraping } from "../policies.ts";
import { declare, metadata, type Scope } from "../scope.ts";
import { inNamespace } from "../stack/namespaces.ts";
import { createQuorum } from "./quorum.ts";

export function createNats(scope: Scope, plan: Plan): Offer {
  const { natsName, settings } = plan;
  const id = `${scope.name}-${natsName}`;
  const { result } = new random.RandomPassword(id, { length: 32, special: false }, { parent: scope.options.parent });
  // NATS parses the value as config, and would take a leading digit for the start of a number.
  const password = pulumi.interpolate`p${result}`;
  const secret = declare(scope, k8s.core.v1.Secret, id, {
    metadata: metadata(scope, natsName),
    stringData: { password },
  });
  createQuorum(scope, plan, {
    name: natsName,
    members: settings.nats.servers,
    template: natsPod(plan),
    clientPort: natsPorts.client,
    peerPort: natsPorts.cluster,
    observers: scraping(settings.monitoring, [natsPorts.metrics]),
    needs: [secret],
  });
  return {
    setting: { existing: { url: natsUrl(plan), user: natsUser, password: natsName } },
    secrets: { [natsName]: password },
  };
}

/** Dynamo's event bus, with JetStream: one server or three, behind a generated password. */
export class Nats extends Component implements Part<"Nats"> {
  readonly kind = "Nats";
  readonly offer: Promise<Offer>;
  /** Its address. */
  readonly url: pulumi.Output<string>;

  constructor(name: string, args: NatsInputs = {}, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Nats", name, args, options);
    const how = { component: "Nats", kind: "nats", at: () => "nats", allow: ["empty-stack"] } satisfies Standalone;
    const built = this.build(planStandalone(this, name, args, how), (scope, planned) => ({
      offer: createNats(inNamespace(scope, planned), planned.plan),
      url: natsUrl(planned.plan),
    }));
    this.offer = built.then(({ offer }) => offer);
    this.url = this.whenReady(built.then(({ url }) => url));
  }
}
