// The environments that do not run what the working folder declares, by the history of their stacks.
import { UserError } from "../../settings/user-error.ts";
import { openBackend } from "../reap/backend.ts";
import { affectedSince, type Environment, findEnvironments } from "./environments.ts";

export async function environmentsBehind(): Promise<Environment[]> {
  const backend = await openBackend(".");
  async function isBehind({ name }: Environment): Promise<boolean> {
    try {
      const last = (await backend.history(name)).find(({ kind }) => kind !== "refresh");
      const { "git.head": commit, "git.dirty": dirty } = last?.environment ?? {};
      if (last?.kind !== "update" || last.result !== "succeeded" || !commit || dirty === "true") return true;
      return affectedSince(commit).some((each) => each.name === name);
    } catch (error) {
      // In doubt it is deployed, and its `up` then says what is wrong.
      if (error instanceof UserError) return true;
      throw error;
    }
  }
  const environments = findEnvironments();
  const verdicts = await Promise.all(environments.map(isBehind));
  return environments.filter((_, index) => verdicts[index]);
}
