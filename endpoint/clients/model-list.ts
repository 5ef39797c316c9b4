// Answers `/v1/models` and `/v1/models/NAME` with a caller's own models.
import { unescape } from "node:querystring";
import { type Dialect, faults, Rejection } from "../errors.ts";
import { modelsPath } from "../routes.ts";
import type { Exchange } from "./exchange.ts";

const entryOf = (id: string, dialect: Dialect) => ({
  id,
  object: "model",
  created: 0,
  owned_by: "tandem",
  ...(dialect === "anthropic" && { type: "model", display_name: id, created_at: new Date(0).toISOString() }),
});

export const asksForModels = ({ request, path }: Exchange): boolean =>
  request.method === "GET" && (path === modelsPath || path.startsWith(`${modelsPath}/`));

export function answerModels(exchange: Exchange, names: ReadonlySet<string>): void {
  const { path, dialect } = exchange;
  if (path !== modelsPath) {
    const name = unescape(path.slice(modelsPath.length + 1));
    if (!names.has(name)) throw new Rejection(faults.noModel);
    return exchange.answer(200, JSON.stringify(entryOf(name, dialect)));
  }
  const ids = [...names].sort();
  const page = dialect === "anthropic" && { has_more: false, first_id: ids[0] ?? null, last_id: ids.at(-1) ?? null };
  exchange.answer(200, JSON.stringify({ object: "list", data: ids.map((id) => entryOf(id, dialect)), ...page }));
}
