import { dl1InSandbox, EksStack } from "./eks-stack.ts";

/** The stack of the saved states in test/fixtures. Their secrets are throwaway ones, under the sandbox's passphrase. */
export const savedStack = (): Promise<EksStack> =>
  EksStack.from("aws-dl1", {
    ...dl1InSandbox(),
    cluster: { eks: { previewRole: "arn:aws:iam::123456789012:role/previews" } },
  });
