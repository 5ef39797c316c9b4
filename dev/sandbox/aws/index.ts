// AWS for the sandbox that this process runs in: moto, the provider that talks to it, and the AWS CLI.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, openSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellLine } from "../../../plan/shell.ts";
import { linkPlugin, pulumiEnvironment, sdkVersion } from "../pulumi.ts";
import { clusterNamespace, currentSandbox } from "../state.ts";
import { checkout } from "../tools/cache.ts";
import { SandboxError } from "../tools/process.ts";
import { awsTools } from "./tools.ts";

/** What AWS offers. moto/ec2_gaps.py has the defaults. */
export interface Catalog {
  /** Zones by instance type. */
  offerings: Record<string, string[]>;
  ubuntuImage: string;
  addonVersion: string;
  vcpuQuota: number;
  /** Of every node group. */
  groupStatus: string;
}

export interface Call {
  /** As IAM names it. */
  action: string;
  parameters?: Record<string, unknown>;
  /** What AWS's model of the API finds wrong in it. */
  faults: string[];
  byCli: boolean;
}

export interface AwsEmulator {
  /** One line for each thing that the account has gained. */
  inventory(): Promise<string[]>;
  offer(changes: Partial<Catalog>): Promise<unknown>;
  /** Every request so far, in order. */
  calls(): Promise<Call[]>;
  stop(): void;
}

/** The real CLI. The sandbox's API server cannot check its tokens, so a certificate goes out in their place. */
function writeCli(folder: string, python: string, sandbox: string): void {
  const [clientCertificateData, clientKeyData] = ["crt", "key"].map((ending) =>
    readFileSync(join(sandbox, `admin.${ending}`), "utf8"),
  );
  const status = { clientCertificateData, clientKeyData };
  const credential = { apiVersion: "client.authentication.k8s.io/v1beta1", kind: "ExecCredential", status };
  const real = `${shellLine(join(python, "bin/aws"))} "$@"`;
  const script = `#!/bin/sh
[ "$2" = get-token ] || exec ${real}
${real} >/dev/null && ${shellLine("printf", "%s", JSON.stringify(credential))}
`;
  writeFileSync(join(folder, "aws"), script, { mode: 0o700 });
}

/** Starts moto, and points this process's environment, and so its children, at it and at nothing else. */
export async function startAws(): Promise<AwsEmulator> {
  const sandbox = currentSandbox();
  if (readlinkSync("/proc/self/ns/net") !== readlinkSync(clusterNamespace(sandbox, "net")))
    throw new SandboxError("The AWS tools run only in a sandbox's own network, which has no route out.");
  const { plugin, terraform, python } = await awsTools();
  // With a Pulumi home and backend of its own, so that several can run in one sandbox.
  const folder = mkdtempSync(join(sandbox, "aws-"));
  const pulumi = await pulumiEnvironment(folder, [folder]);
  linkPlugin(pulumi.PULUMI_HOME, { kind: "resource", name: "aws", version: sdkVersion("aws"), folder: plugin });
  writeCli(folder, python, sandbox);
  const config = join(folder, "config");
  writeFileSync(config, "[profile sandbox]\naws_access_key_id = sandbox\naws_secret_access_key = sandbox\n");

  for (const name of Object.keys(process.env).filter((each) => /^AWS_|_proxy$/i.test(each))) delete process.env[name];
  Object.assign(process.env, {
    ...pulumi,
    AWS_ACCESS_KEY_ID: "sandbox",
    AWS_SECRET_ACCESS_KEY: "sandbox",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: config,
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    MOTO_IAM_LOAD_MANAGED_POLICIES: "true",
    TANDEM_AWS_SDK: join(checkout, "node_modules/@pulumi/aws"),
    TANDEM_AWS_PROVIDER: globSync(join(terraform, "plugins/**/terraform-provider-aws_v*"))[0],
  });

  const log = join(sandbox, "logs/moto.log");
  const serve = [join(python, "bin/python3"), "-B", join(import.meta.dirname, "moto/serve.py")];
  const moto = spawn("setpriv", ["--pdeathsig", "KILL", ...serve], { stdio: ["ignore", "pipe", openSync(log, "a")] });
  const [port] = (await Promise.race([once(moto.stdout!, "data"), once(moto, "exit")])) as unknown[];
  if (!Buffer.isBuffer(port)) throw new SandboxError(`Moto did not start:\n${readFileSync(log, "utf8")}`);
  const url = `http://127.0.0.1:${port.toString().trim()}`;
  process.env.AWS_ENDPOINT_URL = url;

  const ask = async (route: string, body = {}) =>
    (await fetch(`${url}/sandbox/${route}`, { method: "POST", body: JSON.stringify(body) })).json();
  return {
    inventory: () => ask("inventory") as Promise<string[]>,
    offer: (changes) => ask("catalog", changes),
    calls: () => ask("calls") as Promise<Call[]>,
    stop: () => void moto.kill(),
  };
}
