// What a request to the API server carries, to say who sends it and to know the server.
import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import { type PluginCredential, pluginCredential } from "./credential-plugin.ts";
import type { Kubeconfig, KubeconfigCluster } from "./kubeconfig.ts";

type User = NonNullable<Kubeconfig["user"]>;

export interface Credentials {
  options: RequestOptions & { headers?: OutgoingHttpHeaders };
  /** Set where a credential plugin supplied them, and so might supply others. */
  fromPlugin?: PluginCredential;
}

function dataOrFile(data: string | undefined, file: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, "base64");
  return file ? readFileSync(file) : undefined;
}

function impersonationHeaders(user: User): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (user.as) headers["impersonate-user"] = user.as;
  if (user["as-uid"]) headers["impersonate-uid"] = user["as-uid"];
  if (user["as-groups"]?.length) headers["impersonate-group"] = user["as-groups"];
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {}))
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  return headers;
}

/** Of the old `auth-provider`s, kubectl still has only this one. The library renews its token in place. */
async function oidcHeaders(authProvider: User["auth-provider"]): Promise<OutgoingHttpHeaders> {
  if (authProvider?.name !== "oidc") return {};
  const { OpenIDConnectAuth } = await import("@kubernetes/client-node/dist/oidc_auth.js");
  const options = { headers: {} };
  await new OpenIDConnectAuth().applyAuthentication({ name: "", authProvider }, options);
  return options.headers;
}

/** `refused` are credentials to which the server has just answered 401. */
export async function credentialsOf(
  cluster: KubeconfigCluster,
  user: User = {},
  refused?: Credentials,
): Promise<Credentials> {
  // Credentials go out in clear text only where the kubeconfig says that it wants no security.
  if (cluster.server.startsWith("http:") && !cluster.skipTlsVerify) return { options: {} };

  // The file is read for each request, as its token is rotated.
  const ownToken = user.tokenFile ? readFileSync(user.tokenFile, "utf8").trim() : user.token;
  const ownCertificate = dataOrFile(user["client-certificate-data"], user["client-certificate"]);
  const plugin = ownToken || ownCertificate || user.username ? undefined : user.exec;
  const fromPlugin = plugin && (await pluginCredential(plugin, cluster, refused?.fromPlugin));
  const token = ownToken || fromPlugin?.token;
  const options: Credentials["options"] = {
    ca: dataOrFile(cluster.caData, cluster.caFile),
    cert: ownCertificate ?? fromPlugin?.clientCertificateData,
    key: fromPlugin?.clientKeyData ?? dataOrFile(user["client-key-data"], user["client-key"]),
    auth: user.username && `${user.username}:${user.password ?? ""}`,
    headers: {
      ...impersonationHeaders(user),
      ...(token ? { authorization: `Bearer ${token}` } : await oidcHeaders(user["auth-provider"])),
    },
  };
  if (cluster.skipTlsVerify) options.rejectUnauthorized = false;
  if (cluster.tlsServerName) options.servername = cluster.tlsServerName;
  return { options, fromPlugin };
}
