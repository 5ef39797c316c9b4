import { longestPause } from "../../endpoint/contract.ts";
import { usualRetrySeconds } from "../../endpoint/errors.ts";
import { httpPort } from "../../release/contract.ts";
import { errorMaps } from "./errors.ts";
import { locations, modelMaps, type Routing } from "./routes.ts";
import { indented } from "./text.ts";

export const proxyPorts = { http: httpPort, https: 8443, health: 8080 } as const;
export const proxyFolders = { keys: "/etc/tandem-keys", tls: "/etc/tandem-tls" } as const;

/** The most that any graph takes. */
export const largestRequestMiB = 128;
export const largestRequest = `${largestRequestMiB}m`;

const connectionsPerWorker = 8192;

// A Service sends connections to a dead pod until Kubernetes notices, and draws the pod anew for each try: with one of
// two dead, all of these fail once in 16 million requests.
const connectionTries = 24;
// A frontend that is stopping answers 503, and a slow node may still route to it. Its routes change nothing, so a POST
// can be repeated until its answer begins. Another server's cannot.
const triesAgainAfter = (dynamo: boolean) => (dynamo ? "error timeout http_503 non_idempotent" : "error timeout");

/** The lines of nginx's `map` that admit these keys. Patterns, because its plain strings ignore case. */
export const keyMap = (keys: string[]): string => keys.map((key) => `"~^(?i:Bearer) ${key}$" 1;\n`).join("");

interface Proxy extends Routing {
  /** Absent for a parked graph, whose every request gets 503. */
  upstream?: string;
  tls: boolean;
  drainSeconds: number;
}

export function nginxConfig(proxy: Proxy): string {
  const { upstream, dynamo, models, requestMiB, tls, drainSeconds } = proxy;
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path /tmp/${kind};`,
  );
  const secure = [
    `listen ${proxyPorts.https} ssl reuseport;`,
    // A variable in the path makes nginx read the files again, so a renewed certificate needs no restart.
    `ssl_certificate ${proxyFolders.tls}/tls.crt$empty;`,
    `ssl_certificate_key ${proxyFolders.tls}/tls.key$empty;`,
    "ssl_certificate_cache max=2 valid=1m;",
    "ssl_protocols TLSv1.2 TLSv1.3;",
  ];
  const servers = upstream
    ? Array<string>(connectionTries).fill(`server ${upstream}:${httpPort} max_fails=0;`)
    : ["server 127.0.0.1 down;"];
  return `daemon off;
pid /tmp/nginx.pid;
error_log stderr warn;
worker_processes 2;
worker_shutdown_timeout ${drainSeconds}s;
# Under containerd 2, a container may open only 1024 files until it asks for more.
worker_rlimit_nofile ${2 * connectionsPerWorker};
events { worker_connections ${connectionsPerWorker}; }
http {
  ${indented(2, temporary)}
  server_tokens off;
  types {}
  default_type application/json;
  access_log /dev/stdout combined buffer=32k flush=1s;
  map $host $empty { default ""; }
  map $http_authorization $has_bearer_key {
    default 0;
    include ${proxyFolders.keys}/map.conf;
  }
  map "Bearer $http_x_api_key" $authorized {
    default $has_bearer_key;
    include ${proxyFolders.keys}/map.conf;
  }
  ${errorMaps(requestMiB)}
  ${modelMaps(models)}
  map $status$upstream_http_retry_after $retry_after { 503 ${usualRetrySeconds}; }
  # Listed once for each try. No connection is kept open, as it would stay with the old generation after a release.
  upstream live {
    ${indented(4, servers)}
    keepalive 0;
  }
  server {
    listen ${proxyPorts.health} reuseport;
    access_log off;
    return 204;
  }
  server {
    ${indented(4, [`listen ${proxyPorts.http} reuseport;`, ...(tls ? secure : [])])}
    client_max_body_size ${requestMiB}m;
    client_body_buffer_size 1m;
    # A stopping proxy answers once more on each open connection, rather than closing it under a request.
    keepalive_min_timeout 5s;
    keepalive_timeout 620s;
    proxy_http_version 1.1;
    proxy_buffering off;
    # A lost node, and under some network plugins a Service with no pod, drops connections instead of refusing them.
    proxy_connect_timeout 500ms;
    proxy_next_upstream ${triesAgainAfter(dynamo)};
    proxy_next_upstream_timeout 5s;
    proxy_read_timeout ${longestPause}s;
    proxy_send_timeout ${longestPause}s;
    send_timeout ${longestPause}s;
    proxy_set_header Connection close;
    proxy_set_header Host $host;
    proxy_set_header Authorization "";
    proxy_set_header X-Api-Key "";
    # Tells an ingress controller that is itself nginx not to buffer.
    add_header X-Accel-Buffering no;
    add_header Retry-After $retry_after always;
    recursive_error_pages on;
    ${locations(proxy)}
  }
}
`;
}
