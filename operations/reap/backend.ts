import {
  CommandError,
  ConcurrentUpdateError,
  LocalWorkspace,
  Stack,
  type UpdateSummary,
} from "@pulumi/pulumi/automation/index.js";
import { UserError } from "../../settings/user-error.ts";

export interface Resource {
  urn: string;
  type: string;
  id?: string;
  /** The provider's URN and id. */
  provider?: string;
  protect?: boolean;
  /** The stack only reads it. */
  external?: boolean;
  retainOnDelete?: boolean;
  modified?: string;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
}

/** Another update holds the stack. */
export class Locked extends Error {}

/** A project's stacks on its backend. Listing them needs no key to their secrets. */
export interface Backend {
  stacks(): Promise<string[]>;
  /** Newest first. */
  history(stack: string): Promise<UpdateSummary[]>;
  resources(stack: string, options?: { showSecrets: boolean }): Promise<Resource[]>;
  /** The resources whose URNs are in `retained` leave the state, and are not deleted. */
  destroy(stack: string, retained: string[]): Promise<void>;
  /** The backend's own tags of a stack, which outlast a destroy. */
  tags(stack: string): Promise<Record<string, string>>;
  /** No value removes the tag. */
  setTag(stack: string, key: string, value?: string): Promise<void>;
}

interface Command {
  run(args: string[], cwd: string, env: object): Promise<{ stdout: string }>;
}

/** What Pulumi said, without the exit code and the steps that its errors carry. */
function refusalOf(error: Error, diagnostics: string[] = []): Error {
  if (error instanceof ConcurrentUpdateError) return new Locked();
  if (!(error instanceof CommandError)) return error;
  const stderr = /\n stderr: ([^]*?)(\n err\?:|$)/.exec(error.message)?.[1] ?? error.message;
  return new UserError(diagnostics.join("").trim() || stderr.trim());
}

// A stack whose last `up` is further back is kept.
const longestHistory = 10_000;

export async function openBackend(workDir: string): Promise<Backend> {
  const workspace = await LocalWorkspace.create({ workDir }).catch(({ message }: Error) => {
    throw new UserError(/ENOENT/.test(message) ? "This needs pulumi. Install it, and put it on PATH." : message);
  });
  // Every command names its stack. Selecting it would also change the stack that the user's next `up` goes to.
  workspace.selectStack = async () => {};
  const fail = (error: Error) => Promise.reject(refusalOf(error));
  const command = workspace.pulumiCommand as unknown as Command;
  const run = (stack: string, ...args: string[]) => command.run([...args, `--stack=${stack}`], workDir, {}).catch(fail);

  async function destroyAllBut(name: string, exclude: string[]): Promise<void> {
    const diagnostics: string[] = [];
    const stack = await Stack.select(name, workspace);
    await stack
      .destroy({
        exclude,
        color: "never",
        showSecrets: false,
        onEvent: ({ diagnosticEvent }) =>
          diagnosticEvent?.severity === "error" && diagnostics.push(diagnosticEvent.message),
      })
      .catch((error: Error) => Promise.reject(refusalOf(error, diagnostics)));
  }

  return {
    stacks: () => workspace.listStacks().then((all) => all.map(({ name }) => name), fail),
    history: async (name) => (await Stack.select(name, workspace)).history(longestHistory, 1, false).catch(fail),
    async resources(name, options) {
      // `exportStack` would always decrypt the secrets.
      const { stdout } = await run(name, "stack", "export", ...(options?.showSecrets ? ["--show-secrets"] : []));
      return (JSON.parse(stdout) as { deployment?: { resources?: Resource[] } }).deployment?.resources ?? [];
    },
    tags: (name) => workspace.listTags(name).catch(fail),
    setTag: (name, key, value) =>
      (value === undefined ? workspace.removeTag(name, key) : workspace.setTag(name, key, value)).catch(fail),
    async destroy(name, retained) {
      // Pulumi forgets a resource only once nothing depends on it.
      if (retained.length > 0) await destroyAllBut(name, retained);
      for (const urn of retained) await run(name, "state", "delete", urn, "--yes");
      await destroyAllBut(name, []);
    },
  };
}
