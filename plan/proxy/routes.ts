// What the proxy passes on, and what it answers by itself.
import { posix } from "node:path";
import { builtInErrors, refusals } from "./errors.ts";
import { asJsonText, asPattern, asUrlPath, indented } from "./text.ts";

export interface Routing {
  routes: string[];
  /** The names that the graph serves. */
  models: string[];
  /** Whether the upstream is Dynamo's frontend, which outlives its workers and then answers 404. */
  dynamo: boolean;
  requestMiB: number;
}

/** Finds the model that a request asks for, in its path or in its body. */
export function modelMaps(models: string[]): string {
  // As nginx sees the path: decoded, with no dot segments and no doubled slashes.
  const pathOf = (model: string) => posix.normalize(`/v1/models/${model}`);
  const byPath = (value: (model: string) => string) =>
    indented(
      4,
      models.map((model) => String.raw`"~^(?:GET|HEAD) ${asPattern(pathOf(model))}\z" '${value(model)}';`),
    );
  const entryOf = (model: string) =>
    `{"id":"${asJsonText(model)}","object":"model","created":$now,"owned_by":"tandem"}`;
  const naming = (name: string, other: number) => String.raw`'~"model"\s*:\s*"${name}"' ${other};`;
  // A name with an escape in it, or in a body that went to a file, is given the benefit of the doubt.
  const names = [...models.map((model) => naming(asPattern(model), 0)), naming(String.raw`[^"\x5C]*`, 1)];
  return `map $msec $now { "~^([0-9]+)" $1; }
  map "$request_method $uri" $model_path {
    ${byPath((model) => asUrlPath(pathOf(model)))}
  }
  map "$request_method $uri" $model_entry {
    ${byPath(entryOf)}
  }
  map $request_body $other_model {
    ${indented(4, models.length > 0 ? names : [])}
  }`;
}

const pageFor = (status: number | string) => `error_page ${status} = /.tandem/${status};`;

/** Sends a request on. Its path is one of ours, never the client's spelling of it. */
const forward = (on404?: string) =>
  indented(6, [
    "proxy_pass http://live$route$is_args$args;",
    ...(on404 ? ["proxy_intercept_errors on;", `error_page 404 = ${on404};`] : []),
    "error_page 502 504 = @down;",
  ]);

// In @forward, a page for nginx's own 400 would replace the upstream's too. So the mirror has the body read first, and
// the request then moves on for want of a file.
const readBody = (route: string) => `location = ${route} {
      set $route ${route};
      mirror /.tandem/read;
      root /dev/null;
      log_not_found off;
      error_page 404 405 = @forward;
      ${indented(6, [400, 413, 500].map(pageFor))}
    }`;

// Dynamo answers 404 both for a wrong name and when it has no worker. Its list of models tells the two apart.
const emptyList = '{"object":"list","data":[]}';
const whyNotFound = `location @check_list {
      if ($other_model) { ${refusals.noModel} }
      auth_request /.tandem/list;
      auth_request_set $list_length $upstream_http_content_length;
      error_page 401 403 500 = @down;
      try_files "" @listed;
    }
    location = /.tandem/list {
      internal;
      proxy_pass http://live/v1/models;
      proxy_pass_request_body off;
      proxy_pass_request_headers off;
      proxy_set_header Content-Length "";
      proxy_set_header Connection close;
    }
    # A worker may have arrived since the 404, so the request gets a second try.
    location @listed {
      if ($list_length = ${emptyList.length}) { ${refusals.down} }
      ${forward("@not_found")}
    }`;

export function locations({ routes, dynamo, requestMiB }: Routing): string {
  const errors = builtInErrors(requestMiB).flatMap(([status, answer]) => [
    pageFor(status),
    `location = /.tandem/${status} { internal; ${answer} }`,
  ]);
  return `${indented(4, errors)}
    # A request that is refused before its headers are read has no key yet.
    if ($uri ~ "^/[.]tandem/[0-9]+$") { break; }
    if ($authorized = 0) { ${refusals.noKey} }
    ${indented(4, routes.map(readBody))}
    location = /.tandem/read { internal; return 204; }
    location @forward {
      ${forward(dynamo ? "@check_list" : undefined)}
    }
    location ~ "^/v1/models/" {
      if ($model_path = "") { ${refusals.noModel} }
      set $route $model_path;
      ${forward(dynamo ? "@check_list" : "@not_found")}
    }
    ${dynamo ? whyNotFound : ""}
    # vLLM and early releases of Dynamo have no route for one model.
    location @not_found {
      if ($model_entry) { return 200 $model_entry; }
      ${refusals.noModel}
    }
    location @down {
      if ($other_model) { ${refusals.noModel} }
      ${refusals.down}
    }
    location / { ${refusals.noRoute} }`;
}
