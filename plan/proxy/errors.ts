// The proxy's own errors, from the table that it shares with the endpoint.
import { type ApiFault, errorBody, faults, tooLarge } from "../../endpoint/errors.ts";
import { anthropicRoutes } from "../../endpoint/routes.ts";
import { asPattern, indented } from "./text.ts";

const ownFaults = [faults.noKey, faults.noRoute, faults.noModel, faults.down];

/** What nginx raises by itself, and would answer with a page of HTML. The codes from 494 to 497 are its own. */
const builtInFaults = (largestRequestMiB: number): Record<number, ApiFault> => ({
  400: faults.notHttp,
  404: faults.noRoute,
  405: faults.wrongMethod,
  413: tooLarge(largestRequestMiB),
  414: faults.longUrl,
  494: { ...faults.largeHeaders, status: 400 },
  497: faults.needsHttps,
  500: faults.internal,
  501: faults.unknownEncoding,
  505: faults.httpVersion,
});

const variableOf = ({ code }: ApiFault) => `$error_${code}`;

/** Defines a variable for each error, which holds its body in the shape that the request's API has. */
export function errorMaps(largestRequestMiB: number): string {
  const all = new Set([...ownFaults, ...Object.values(builtInFaults(largestRequestMiB))]);
  const bodies = [...all].map(
    (fault) =>
      `map $is_anthropic ${variableOf(fault)} { 0 '${errorBody(fault, "openai")}'; 1 '${errorBody(fault, "anthropic")}'; }`,
  );
  const paths = anthropicRoutes.map(asPattern).join("|");
  return indented(2, [
    "variables_hash_max_size 2048;",
    "variables_hash_bucket_size 128;",
    `map $request_uri $is_anthropic { default 0; "~^(?:${paths})(?:[?]|$)" 1; }`,
    ...bodies,
  ]);
}

/** The directive that answers with an error. */
const refusal = (fault: ApiFault) => `return ${fault.status} ${variableOf(fault)};`;

export const refusals = {
  noKey: refusal(faults.noKey),
  noRoute: refusal(faults.noRoute),
  noModel: refusal(faults.noModel),
  down: refusal(faults.down),
};

export const builtInErrors = (largestRequestMiB: number): [status: string, directive: string][] =>
  Object.entries(builtInFaults(largestRequestMiB)).map(([status, fault]) => [status, refusal(fault)]);
