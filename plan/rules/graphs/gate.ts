import { isDeepStrictEqual } from "node:util";
import { error, warning } from "../../../settings/finding.ts";
import { poolingOf, textApisOf } from "../../engines/served-apis.ts";
import { lacksProbabilities } from "../../graphs/gate.ts";
import { firm, graphRule } from "../rule.ts";

export const gateRules = [
  firm(
    graphRule("gate-settings", "The gate cannot ask what `gate` says.", function* (graph) {
      const { gate: settings } = graph.settings;
      // To turn the rounds off is right for any graph.
      if (!settings || isDeepStrictEqual(settings, { every: "never" })) return;
      const at = `${graph.path}.gate`;
      const { path, questions = [], compare } = settings;
      if (!path && !graph.servedName)
        yield error(`${at}.path`, "This graph has no model to ask. Set path to a route of its frontend, or set model.");
      else if (!path && (settings.body ?? settings.expect) !== undefined)
        yield error(`${at}.path`, "body and expect belong to a path. Set one, or ask the model under gate.questions.");
      else if (questions.length > 0 || compare) {
        const key = questions.length > 0 ? "questions" : "compare";
        if (path) yield error(`${at}.${key}`, `A gate with a path asks only that route. Remove path or ${key}.`);
        else if (poolingOf(graph) && (questions.length > 0 || graph.gate?.kind !== "model"))
          yield error(`${at}.${key}`, `This model writes no text. Remove ${key}.`);
      }
      const model = graph.gate?.kind === "model" ? graph.gate : undefined;
      if (settings.maxSlowdown && !model?.speed)
        yield error(`${at}.maxSlowdown`, "Only a model that writes text is timed. Remove maxSlowdown.");
      if ((settings.every ?? "never") !== "never" && !model)
        yield error(
          `${at}.every`,
          "A round judges text, embeddings and rankings, and this gate asks another route. Remove every.",
        );
      if (compare && !path && lacksProbabilities(graph))
        yield warning(
          `${at}.compare`,
          "On Gaudi, speculation leaves out the probabilities that the comparison needs, so it can fail a sound model. Remove compare.",
        );
      for (const [index, { ask }] of questions.entries()) {
        const [api, key, other] = ask ? ["chat", "ask", "complete"] : ["completions", "complete", "ask"];
        if (!textApisOf(graph).some((each) => each === api))
          yield error(`${at}.questions.${index}.${key}`, `The workers' endpoint types leave out ${api}. Use ${other}.`);
      }
    }),
  ),
];
