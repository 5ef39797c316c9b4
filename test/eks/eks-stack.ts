// A stack that creates its cluster in the sandbox's AWS, and what must hold of every such stack.
import assert from "node:assert/strict";
import type { AwsEmulator } from "../../dev/sandbox/aws/index.ts";
import { deployPolicy } from "../../plan/eks/policies.ts";
import { attempt, LiveStack, succeed, untilDrained } from "../support/live-stack.ts";
import { assertAllowed } from "./calls.ts";

export interface Resource {
  urn: string;
  type: string;
  provider?: string;
  dependencies?: string[];
  outputs: Record<string, unknown>;
}

export const nameOf = ({ urn }: { urn: string }): string => urn.split("::").at(-1) ?? "";

/** Asks moto through the real CLI. */
export const aws = async (...args: string[]) =>
  JSON.parse((await succeed(["aws", ...args, "--region=us-west-2", "--output=json"])) || "{}");

export class EksStack extends LiveStack {
  /** All that Pulumi has printed. */
  log = "";

  static async from(file: string, settings: object = {}): Promise<EksStack> {
    const stack = new EksStack(file);
    await succeed(["pulumi", "stack", "init", file], { cwd: stack.folder });
    stack.set({ extends: `stacks/${file}.yaml`, ...settings });
    return stack;
  }

  override async up(settings = {}): Promise<string> {
    this.set(settings);
    const up = this.command("up", "--yes", "--skip-preview", "--diff");
    const { code, output } = await attempt(up, { cwd: this.folder });
    assert.equal(code, 0, output.slice(-6000));
    this.log += output;
    return output;
  }

  async preview(settings = {}): Promise<{ steps: { op: string; urn: string }[]; diagnostics: { message: string }[] }> {
    this.set(settings);
    const printed = await this.pulumi("preview", "--json");
    this.log += printed;
    return JSON.parse(printed);
  }

  /** What a preview would do, each as `op type name`. */
  async changes(settings = {}): Promise<string[]> {
    const { steps } = await this.preview(settings);
    return steps
      .filter(({ op }) => op !== "same")
      .map((step) => `${step.op} ${step.urn.split("::")[2]?.split("$").at(-1)} ${nameOf(step)}`);
  }

  /** What a preview says as it refuses these settings. */
  async refusal(settings = {}): Promise<string> {
    this.set(settings);
    const { code, output } = await attempt(this.command("preview"), { cwd: this.folder });
    assert.notEqual(code, 0, `The preview should have failed:\n${output}`);
    assert.doesNotMatch(output, /^\s+at .*:\d+:\d+\)?$/m, "A refusal has no stack trace.");
    return output;
  }

  async resources(...flags: string[]): Promise<Resource[]> {
    return JSON.parse(await this.pulumi("stack", "export", ...flags)).deployment.resources;
  }

  /** Pulumi deletes a resource before all that it depends on, its provider included. */
  async assertDeletionOrder(): Promise<void> {
    const all = await this.resources();
    const needs = new Map<string, Set<string>>();
    // A state lists each resource after its dependencies.
    for (const { urn, provider, dependencies = [] } of all) {
      const direct = [...dependencies, ...(provider ? [provider.replace(/::[^:]*$/, "")] : [])];
      needs.set(urn, new Set(direct.flatMap((each) => [each, ...(needs.get(each) ?? [])])));
    }
    const assertBefore = (first: RegExp, later: RegExp) => {
      const [firsts, laters] = [first, later].map((kind) =>
        all.filter((each) => kind.test(`${each.type} ${nameOf(each)}`)),
      );
      assert.ok(firsts?.length && laters?.length, `The state lacks ${first} or ${later}.`);
      for (const { urn } of firsts) {
        const missed = laters.filter((each) => !needs.get(urn)?.has(each.urn)).map((each) => each.urn);
        assert.deepEqual(missed, [], `${urn} may outlive these.`);
      }
    };
    assertBefore(/^kubernetes:/, /^aws:/);
    assertBefore(/:NodeGroup /, /:RolePolicyAttachment .*-volumes-/);
    assertBefore(/^kubernetes:(apps|core)/, /:StorageClass /);
    assertBefore(/:Addon .*(coredns|ebs)/, /:NodeGroup .*support/);
    assertBefore(
      /:NodeGroup /,
      /:Addon .*vpc-cni|:RolePolicyAttachment .*-node-|:(Route \S+(private|public)$|NatGateway)/,
    );
  }

  async assertSecretsHidden(): Promise<void> {
    const revealed = (await this.resources("--show-secrets")).flatMap(({ outputs = {} }) =>
      [outputs.result, outputs.activationCode, outputs.kubeconfig].flatMap((value) =>
        value ? [JSON.parse((value as { plaintext: string }).plaintext) as string] : [],
      ),
    );
    assert.ok(revealed.some((each) => each.includes("get-token")));
    const shown = [this.log, await this.pulumi("stack", "export"), await this.pulumi("stack", "output", "--json")];
    const spellings = revealed.flatMap((each) => [each, JSON.stringify(each).slice(1, -1), btoa(each)]);
    assert.deepEqual(
      spellings.filter((secret) => shown.some((text) => text.includes(secret))),
      [],
    );
  }

  async assertAnswers(): Promise<void> {
    assert.equal((await this.outputs()).graphs.chat.verified, true);
    const { url, apiKey, model } = await this.endpoint("chat");
    const response = await fetch(`${url}/v1/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
      body: JSON.stringify({ model, prompt: "Hello", max_tokens: 4 }),
    });
    assert.ok((await response.json()).usage.completion_tokens > 0);
  }

  /** Also that the deploy policy would have allowed its whole life. */
  async assertGone(account: AwsEmulator, others: string[] = []): Promise<void> {
    assert.deepEqual(await account.inventory(), others);
    await untilDrained(this.namespace);
    // The simulated cluster outlives its account, and so does the empty namespace.
    assert.equal(await this.kubectl("get", "deployments,statefulsets,services,secrets,jobs", "--output=name"), "");
    assert.doesNotMatch(await succeed(["kubectl", "get", "storageclasses", "--output=name"]), /gp3/);
    assertAllowed(await account.calls(), deployPolicy());
  }
}

/** What `aws-dl1` needs in the sandbox, where the node's /mnt and /opt are the machine's own. */
export const dl1InSandbox = (pool: object = {}) => ({
  cache: { hostPath: "/var/lib/tandem" },
  pools: { dl1: { rdma: { resource: "vpc.amazonaws.com/efa" }, ...pool } },
});
