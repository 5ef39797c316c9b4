import * as z from "zod";
import * as v from "../values.ts";

const route = v.matching(
  /^(\/[\w.-]+)+$/,
  "Write a path of letters, digits, dots, dashes and underscores, as in /hello.",
);

const someText = v.text.refine((text) => text.trim() !== "", "This is empty. Write some text.");

const question = z
  .strictObject({
    ask: someText.optional().describe("A user's message in a chat."),
    complete: someText.optional().describe("Or the start of a text, for a plain completion."),
    expect: someText.describe("Text that the answer must hold, in the same case."),
    maxTokens: v
      .count(1, 100_000)
      .optional()
      .describe(
        "The longest answer. Default: 1024 for `ask`, or 8192 with a reasoning parser, and 32 for `complete`, and at most half the context.",
      ),
  })
  .refine(({ ask, complete }) => !ask !== !complete, "Set exactly one of ask and complete.");

// They reach the release Job in one variable, which Linux limits to 128 KiB.
const mostQuestionBytes = 48 * 1024;

/** What a graph must answer before it gets traffic. */
export const gateSettings = {
  gate: z
    .strictObject({
      questions: z
        .array(question)
        .max(64)
        .refine(
          (questions) => Buffer.byteLength(JSON.stringify(questions)) <= mostQuestionBytes,
          "These questions take more than 48 KiB together. Shorten them, or remove some.",
        )
        .optional()
        .describe("Your own questions, asked at temperature 0. The mocker skips them."),
      compare: v.flag
        .optional()
        .describe(
          "Compare the model with itself, to find a damaged KV cache, and ask what pictures show; or, if it embeds or reranks, texts with their paraphrases. Default: true, except for `mocker` and `custom`; with speculation on Gaudi, all but the first.",
        ),
      every: v
        .durationOrNever("1m", "1d")
        .optional()
        .describe("How often the live graph is asked again, or `never`. Default: `15m`."),
      maxSlowdown: v
        .amount(100)
        .optional()
        .describe(
          "Refuse a generation whose first-token or inter-token time exceeds the last one's by more than this share: 0.3 is 30%. Default: no limit.",
        ),
      path: route
        .optional()
        .describe("For `custom`, or a model that writes no text: the one route to ask, which the proxy also exposes."),
      body: v.text.optional().describe("JSON to POST to `path`. Default: a GET."),
      expect: v.text.optional().describe("Text that the answer from `path` must hold."),
    })
    .optional()
    .describe("What a release must answer before it gets traffic."),
};
