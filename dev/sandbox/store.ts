// A real S3 server, MinIO, behind a private authority.
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { untilSuccess } from "./cluster/daemon.ts";
import { condaPrefix } from "./tools/conda.ts";
import { freePort, serveFrom } from "./tools/servers.ts";
import { run } from "./tools/process.ts";

export const storeTools = (): Promise<string> => condaPrefix("minio-and-rclone", ["minio-server", "rclone=1.73"]);

export interface Store {
  endpoint: string;
  caFile: string;
  keys: { AWS_ACCESS_KEY_ID: string; AWS_SECRET_ACCESS_KEY: string };
  /** The variables that give rclone this store as its remote `store`. */
  remote: Record<string, string>;
  /** The program rclone. */
  client: string;
  /** Runs it with those variables. */
  rclone(...args: string[]): Promise<string>;
  stop(): Promise<void>;
}

export async function startStore(address = "127.0.0.1"): Promise<Store> {
  const bin = join(await storeTools(), "bin");
  const folder = mkdtempSync(join(tmpdir(), "tandem-store-"));
  mkdirSync(join(folder, "certs"));
  const caFile = join(folder, "certs/public.crt");
  const key = ["-newkey", "rsa:2048", "-nodes", "-keyout", join(folder, "certs/private.key")];
  await run([
    "openssl",
    "req",
    "-x509",
    ...key,
    "-out",
    caFile,
    "-subj",
    "/CN=store",
    "-addext",
    `subjectAltName=IP:${address}`,
  ]);

  const keys = { AWS_ACCESS_KEY_ID: "sandbox", AWS_SECRET_ACCESS_KEY: randomBytes(16).toString("hex") };
  const host = `${address}:${await freePort(address)}`;
  const command = [join(bin, "minio"), "server", "data", `--address=${host}`, "--certs-dir=certs", "--quiet"];
  const login = { MINIO_ROOT_USER: keys.AWS_ACCESS_KEY_ID, MINIO_ROOT_PASSWORD: keys.AWS_SECRET_ACCESS_KEY };
  const stop = serveFrom(folder, command, { ...login, MINIO_UPDATE: "off", MINIO_BROWSER: "off" });

  const endpoint = `https://${host}`;
  const remote = {
    ...keys,
    RCLONE_CONFIG: "/dev/null",
    RCLONE_CA_CERT: caFile,
    RCLONE_CONFIG_STORE_TYPE: "s3",
    RCLONE_CONFIG_STORE_PROVIDER: "Minio",
    RCLONE_CONFIG_STORE_ENDPOINT: endpoint,
    RCLONE_CONFIG_STORE_ENV_AUTH: "true",
  };
  const variables = Object.entries(remote).map((pair) => pair.join("="));
  const client = join(bin, "rclone");
  const rclone = ["env", "--ignore-environment", ...variables, client];
  await untilSuccess([...rclone, "mkdir", "store:models"]);
  return {
    endpoint,
    caFile,
    keys,
    remote,
    client,
    rclone: (...args) => run([...rclone, ...args]),
    stop,
  };
}
