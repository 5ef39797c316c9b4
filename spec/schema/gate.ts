import { z } from "zod";
import * as v from "./values.ts";

const route = v.matching(
  /^(\/[\w.-]+)+$/,
  "Write a path of letters, digits, dots, dashes and underscores, as in /hello.",
);

/** What a graph must answer before it gets traffic. */
export const gateSettings = {
  gate: z
    .strictObject({
      path: route.describe("The route to ask, which the proxy also exposes."),
      body: v.text.optional().describe("JSON to POST. Default: a GET."),
      expect: v.text.optional().describe("Text that the answer must hold."),
    })
    .optional()
    .describe("For `custom` without a model: the request that proves a release."),
};
