// HAProxy's configuration. No text of a user's is in it but the names of graphs, and a model's as part of a URL.
import { httpPort, label, liveServiceName } from "../../release/contract.ts";
import { longestPause } from "../proxy/config.ts";
import { asUrlPath } from "../proxy/text.ts";
import type { EndpointPlan, ServedModel } from "../types/endpoint.ts";
import type { GraphPlan } from "../types/graphs.ts";
import { bodyBytes, endpointFolders, endpointMetricsName, endpointPorts, mostConnections } from "./contract.ts";
import { weightOf } from "./index.ts";
import { backendOf, endsTls } from "./policy.ts";
import { builtInRefusals, refusals } from "./refusals.ts";

/** Where the endpoint runs. A test has it on loopback. */
export interface Surroundings {
  folders: Record<keyof typeof endpointFolders, string>;
  listen: Record<keyof typeof endpointPorts, string>;
  addressOf(service: string, port: number): string;
}

export const inCluster = (namespace: string): Surroundings => ({
  folders: endpointFolders,
  listen: { http: `:${endpointPorts.http}`, https: `:${endpointPorts.https}`, metrics: `:${endpointPorts.metrics}` },
  addressOf: (service, port) => `${service}.${namespace}.svc:${port}`,
});

/** HAProxy's own errors, as whole answers by file name. Only these reach a request that it cannot parse. */
export const errorFiles = (): Record<string, string> =>
  Object.fromEntries(
    builtInRefusals.map(({ status, body }) => {
      const head = [`HTTP/1.1 ${status} Error`, "content-type: application/json", `content-length: ${body.length}`];
      return [`${status}.http`, [...head, "", body].join("\r\n")];
    }),
  );

const reply = ({ status, body }: { status: number; body: string }) =>
  `status ${status} content-type application/json string '${body}'${status === 503 ? " hdr retry-after 5" : ""}`;

/** Dynamo's frontend outlives its workers, so it is asked for its model. Any other server is down when its Service is empty. */
function healthCheck({ dynamo, workloads }: GraphPlan): string {
  if (!dynamo) return "";
  const entry = workloads.find(({ template }) => template.metadata.labels[label.entry]);
  const ready = entry?.template.spec.containers[0]?.startupProbe?.httpGet?.path;
  return ready?.endsWith("/ready")
    ? `  option httpchk GET ${ready
        .split("/")
        .map((part) => asUrlPath(decodeURIComponent(part)))
        .join("/")}\n`
    : `  option httpchk GET /v1/models\n  http-check expect string '"id"'\n`;
}

// HAProxy's weights end at 256.
const weightIn = (share: number) => Math.ceil(share * 250 - 1e-9);

function modelBackend(model: ServedModel, { addressOf }: Surroundings): string {
  const servers = model.graphs
    .filter(({ graph }) => !graph.parked)
    .map(({ graph, share }) => {
      const weight = weightOf(graph) && weightIn(share);
      return `  server ${graph.name} ${addressOf(liveServiceName(graph.name), httpPort)} weight ${weight} track graph-${graph.name}/live\n`;
    });
  return `backend ${backendOf(model)} from models\n${servers.join("")}${servers.length > 0 ? "  use-server %[var(txn.gated)] if { var(txn.gated) -m found }\n" : ""}`;
}

export function haproxyConfig(endpoint: EndpointPlan, around: Surroundings): string {
  const { folders, listen, addressOf } = around;
  const graphs = new Set(
    endpoint.models.flatMap((model) => model.graphs.map(({ graph }) => graph)).filter(({ parked }) => !parked),
  );
  const checks = [...graphs].map(
    (graph) =>
      `backend graph-${graph.name} from common\n${healthCheck(graph)}  server live ${addressOf(liveServiceName(graph.name), httpPort)} check\n`,
  );
  const text = (name: string) => `"${name}":"%[var(txn.${name}),json(utf8s)]"`;
  const counts = '"prompt_tokens":%[var(txn.prompt,0)],"completion_tokens":%[var(txn.completion,0)]';
  const tls = endsTls(endpoint);
  return `global
  # The Lua keeps its counts in one state.
  nbthread 1
  maxconn ${mostConnections}
  log stdout len 8192 format raw local0
  # Room for the largest body, its headers, and the edit that asks for usage.
  tune.bufsize.large ${bodyBytes.largest + 2 ** 16}
  tune.lua.bool-sample-conversion normal
  # Otherwise Lua is interrupted at any point, also while it walks a table.
  tune.lua.forced-yield 100000000
  tune.lua.session-timeout 30s
  tune.lua.log.stderr on
  tune.lua.log.loggers off
  httpclient.resolvers.disabled on
  httpclient.ssl.verify none
  httpclient.retries 0
  ssl-default-bind-options ssl-min-ver TLSv1.2
  lua-prepend-path ${folders.config}/?.lua
  lua-load ${folders.config}/main.lua
${tls ? `\ncrt-store\n  load crt ${folders.tls}/tls.crt key ${folders.tls}/tls.key alias tls\n` : ""}
defaults common
  mode http
  option abortonclose
  # A kept connection would stay with the old generation after a release.
  option http-server-close
  # A stopping replica answers once more on each open connection, rather than closing it under a request.
  option idle-close-on-response
  timeout connect 500ms
  timeout check 4s
  timeout http-request 30s
  timeout http-keep-alive 620s
  timeout client ${longestPause}s
  timeout server ${longestPause}s
  default-server init-addr libc,none inter 1s fastinter 300ms downinter 500ms rise 1 fall 4
${builtInRefusals.map(({ status }) => `  errorfile ${status} ${folders.config}/${status}.http`).join("\n")}

defaults models from common
  balance roundrobin
  # A Service draws a pod anew for each try, and a try goes to another graph where there is one.
  retries 12
  option redispatch 1
  retry-on conn-failure 404 503

frontend api from common
  bind ${listen.http}${tls ? `\n  bind ${listen.https} ssl crt @/tls alpn http/1.1` : ""}
  log global
  log-format '{"time":"%[date,utime(%Y-%m-%dT%H:%M:%SZ)]",${["team", "model", "graph"].map(text).join()},"status":%[var(txn.status,400)],${counts},"usage":"%[var(txn.usage,none)]","ms":%Ta}'
  # For what is not HTTP, and so has no variables.
  error-log-format '{"team":"","model":"","graph":"","status":%ST,"prompt_tokens":0,"completion_tokens":0,"usage":"none"}'
  option dontlognull
  option http-ignore-probes
  stick-table type string len 32 size 10k expire 1d store conn_cur
  filter lua.usage

  http-request set-var(txn.digest) http_auth_bearer,sha2(256),hex,lower
  http-request set-var(txn.team) var(txn.digest),map(${folders.keys}/teams.map)
  http-request set-var(txn.gated) var(txn.digest),map(${folders.keys}/gate.map)
  http-request set-var(txn.team) str(-) if { var(txn.gated) -m found }
  http-request set-log-level silent if { var(txn.gated) -m found }
  http-request del-header authorization
  http-request del-header accept-encoding
  http-request del-header upgrade
  http-request lua.identify
  http-request return ${reply(refusals.noRoute)} unless { var(txn.identified) -m found }
  http-request set-uri %[path]
  http-request track-sc0 var(txn.team)
  http-request lua.reserve
  # A Lua action that has slept leaves its deadline behind, which this clears.
  http-request pause 1 if { var(txn.large) -m found }
  http-request wait-for-body time 120s use-large-buffer
  http-request lua.admit
  http-request lua.await if { var(txn.backend) -m found }
  # Only Dynamo's 404 and 503 say that nothing was done, and only on a route that the gate has seen answer.
  http-request disable-l7-retry unless { var(txn.proven) -m found }
  use_backend %[var(txn.backend)]

  http-response set-var(txn.graph) srv_name
  http-response return ${reply(refusals.down)} if { status 404 } { var(txn.proven) -m found }
  http-after-response set-header retry-after 5 if { status 503 } !{ res.hdr(retry-after) -m found }
  # Tells an ingress controller that is nginx not to buffer.
  http-after-response set-header x-accel-buffering no
  http-after-response set-header connection close if { var(txn.spread) -m found } || { status 429 }

frontend metrics from common
  bind ${listen.metrics}
  option httpclose
  monitor-uri /health
  monitor fail unless { lua.ready -m bool }
  http-request use-service lua.metrics

backend replicas from common
  server any ${addressOf(endpointMetricsName, endpointPorts.metrics)}

${[...checks, ...endpoint.models.map((model) => modelBackend(model, around))].join("\n")}`;
}
