// How a pod reaches what it downloads: through the stack's proxy, and trusting the stack's authorities.
import { secretOf } from "../env.ts";
import type { Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import type { Folder } from "./base.ts";

const caFolder = "/etc/tandem-ca";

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
  const bundle = `${caFolder}/ca.crt`;
  return {
    ...(proxy && {
      HTTP_PROXY: proxy,
      HTTPS_PROXY: proxy,
      NO_PROXY: direct,
      http_proxy: proxy,
      https_proxy: proxy,
      no_proxy: direct,
    }),
    ...(stack.caBundle && { SSL_CERT_FILE: bundle, REQUESTS_CA_BUNDLE: bundle }),
  };
}

export const networkFolders = ({ caBundle, names }: StackShape): Folder[] =>
  caBundle ? [{ volume: { name: "ca", configMap: { name: names.caBundle } }, path: caFolder, readOnly: true }] : [];
