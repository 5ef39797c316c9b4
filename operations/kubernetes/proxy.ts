// Chooses the proxy on the way to an API server. The rules are Go's, so that Tandem goes the way that kubectl goes.
// Node's own rules, and those of the libraries for it, know no address ranges and send loopback to the proxy too.
import { Agent as PlainAgent } from "node:http";
import { type AgentOptions, Agent as SecureAgent } from "node:https";
import { BlockList, isIP } from "node:net";
import { UserError } from "../../settings/user-error.ts";
import type { KubeconfigCluster } from "./kubeconfig.ts";

const alwaysDirect = ["127.0.0.0/8", "::1"];
const withoutBrackets = (host: string) => host.replace(/^\[|\]$/g, "");

/** Whether the host is this address, or lies in this range of addresses. */
function isInRange(host: string, range: string): boolean {
  const [address = "", length] = range.split("/");
  if (isIP(host) === 0 || isIP(host) !== isIP(address)) return false;
  const [family, bits] = isIP(host) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  const prefix = length === undefined ? bits : Number.parseInt(length);
  if (!(prefix >= 0 && prefix <= bits)) return false;
  const list = new BlockList();
  list.addSubnet(address, prefix, family);
  return list.check(host, family);
}

/** `corp.com` matches that name and its subdomains, and `.corp.com` or `*.corp.com` only the subdomains. */
function matches(entry: string, host: string, port: string): boolean {
  if (entry === "*" || isInRange(host, entry)) return true;
  const [, name = entry, entryPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (entryPort !== port) return false;
  if (isIP(host) !== 0) return isInRange(host, withoutBrackets(name));
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

export function proxyOf({ server, proxyUrl }: KubeconfigCluster, env = process.env): string | undefined {
  if (proxyUrl) return proxyUrl;
  const variable = (name: string) => env[name] || env[name.toLowerCase()];
  const url = new URL(server);
  const isSecure = url.protocol === "https:";
  const proxy = variable(isSecure ? "HTTPS_PROXY" : "HTTP_PROXY");
  const host = withoutBrackets(url.hostname);
  if (!proxy || host === "localhost") return undefined;

  const port = url.port || (isSecure ? "443" : "80");
  const exceptions = (variable("NO_PROXY") ?? "").toLowerCase().match(/[^,\s]+/g) ?? [];
  if ([...alwaysDirect, ...exceptions].some((entry) => matches(entry, host, port))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** An agent whose connections lead to the cluster. The libraries for proxies load only where there is one. */
export async function agentFor(cluster: KubeconfigCluster, options: AgentOptions = {}): Promise<PlainAgent> {
  const isSecure = cluster.server.startsWith("https:");
  const proxy = proxyOf(cluster);
  if (!proxy) return isSecure ? new SecureAgent(options) : new PlainAgent(options);
  // The address is not shown, as it may hold a password.
  if (!URL.canParse(proxy))
    throw new UserError("The proxy's address is not a URL. Check HTTPS_PROXY, and the kubeconfig's proxy-url.");
  if (proxy.startsWith("socks")) {
    const { SocksProxyAgent } = await import("socks-proxy-agent");
    // In Go, it is always the proxy that looks the name up.
    return new SocksProxyAgent(proxy.replace(/^socks5:/, "socks5h:"), options);
  }
  const { HttpProxyAgent, HttpsProxyAgent } = await import("hpagent");
  return isSecure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}
