import * as pulumi from "@pulumi/pulumi";

/** False under Pulumi's mocks. The SDK's own `hasEngine` is also false in a provider that has logged nothing yet. */
export const hasEngine = (): boolean => pulumi.runtime.getEngine() !== undefined;
