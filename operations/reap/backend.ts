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
  protect?: boolean;
  modified?: string;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
}

/** Another update holds the stack. */
export class Locked extends Error {}

/** A project's stacks on its backend. Only `destroy` needs the key to their secrets. */
export interface Backend {
  stacks(): Promise<string[]>;
  /** Newest first. */
  history(stack: string): Promise<UpdateSummary[]>;
  resources(stack: string): Promise<Resource[]>;
  destroy(stack: string): Promise<void>;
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
  return {
    stacks: () => workspace.listStacks().then((all) => all.map(({ name }) => name), fail),
    history: async (name) => (await Stack.select(name, workspace)).history(longestHistory, 1, false).catch(fail),
    async resources(name) {
      // `exportStack` would decrypt the secrets, and a mere listing has no key.
      const command = workspace.pulumiCommand as unknown as Command;
      const { stdout } = await command.run(["stack", "export", `--stack=${name}`], workDir, {}).catch(fail);
      return (JSON.parse(stdout) as { deployment?: { resources?: Resource[] } }).deployment?.resources ?? [];
    },
    tags: (name) => workspace.listTags(name).catch(fail),
    setTag: (name, key, value) =>
      (value === undefined ? workspace.removeTag(name, key) : workspace.setTag(name, key, value)).catch(fail),
    async destroy(name) {
      const diagnostics: string[] = [];
      const stack = await Stack.select(name, workspace);
      await stack
        .destroy({
          color: "never",
          showSecrets: false,
          onEvent: ({ diagnosticEvent }) =>
            diagnosticEvent?.severity === "error" && diagnostics.push(diagnosticEvent.message),
        })
        .catch((error: Error) => Promise.reject(refusalOf(error, diagnostics)));
    },
  };
}
