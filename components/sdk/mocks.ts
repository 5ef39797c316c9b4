import * as pulumi from "@pulumi/pulumi";

/** Runs a program under Pulumi's mocks, with a transformation that sees each of its resources. */
export async function runUnderMocks(
  stack: string,
  transformation: pulumi.ResourceTransformation,
  program: () => Promise<unknown>,
): Promise<void> {
  const mocks: pulumi.runtime.Mocks = {
    newResource: ({ name, inputs }) => ({ id: name, state: { ...inputs, result: "unset", status: {} } }),
    call: () => ({}),
  };
  await pulumi.runtime.setMocks(mocks, "tandem", stack, false, "organization");
  await pulumi.runtime.runInPulumiStack(async () => {
    pulumi.runtime.registerStackTransformation(transformation);
    await program();
  });
  await pulumi.runtime.disconnect();
}
