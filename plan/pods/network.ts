// How a pod reaches what it downloads: through the stack's proxy, and trusting the stack's authorities.
import { secretOf } from "../env.ts";
import type { Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import type { Folder } from "./base.ts";

const caFolder = "/etc/tandem-ca";
export const authorityFiles = { httpProxy: `${caFolder}/ca.crt`, s3: `${caFolder}/s3.crt` };

// Pods, Services and nodes use private addresses, whatever ranges the cluster was given.
const clusterAddresses = [
  "localhost",
  "127.0.0.1",
  ".svc",
  ".cluster.local",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "172.16.0.0/12",
  "192.168.0.0/16",
];

export function networkEnv(stack: StackShape): Env {
  const { httpProxy } = stack.settings;
  const proxy = httpProxy?.urlSecret ? secretOf(stack, httpProxy.urlSecret) : httpProxy?.url;
  const direct = [...clusterAddresses, ...(httpProxy?.noProxy ?? [])].join(",");
  const bundle = authorityFiles.httpProxy;
  return {
    ...(proxy && {
      HTTP_PROXY: proxy,
      HTTPS_PROXY: proxy,
      NO_PROXY: direct,
      http_proxy: proxy,
      https_proxy: proxy,
      no_proxy: direct,
    }),
    ...(stack.authorities.httpProxy && { SSL_CERT_FILE: bundle, REQUESTS_CA_BUNDLE: bundle }),
  };
}

export const networkFolders = ({ authorities, names }: StackShape): Folder[] =>
  authorities.httpProxy || authorities.s3
    ? [{ volume: { name: "ca", configMap: { name: names.caBundle } }, path: caFolder, readOnly: true }]
    : [];

/** Keeps the libraries in a pod from reporting their use, and from asking any Hub but the stack's mirror. */
export function offlineEnv({ settings }: StackShape): Env {
  if (!settings.offline) return {};
  return {
    DO_NOT_TRACK: "1",
    HF_HUB_DISABLE_TELEMETRY: "1",
    // A mirror may pass on the addresses of the Hub's own storage.
    HF_HUB_DISABLE_XET: "1",
    RAY_USAGE_STATS_ENABLED: "0",
    VLLM_NO_USAGE_STATS: "1",
    ...(!settings.huggingFace.mirror && { HF_HUB_OFFLINE: "1" }),
  };
}
