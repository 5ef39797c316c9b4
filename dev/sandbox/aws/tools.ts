import { join } from "node:path";
import { condaPrefix } from "../tools/conda.ts";
import { goProgram } from "../tools/go.ts";
import { pythonEnvironment } from "../tools/python.ts";

/** The folders of the Pulumi plugin, of the Terraform provider that it serves, and of moto with the AWS CLI. */
export async function awsTools(): Promise<{ plugin: string; terraform: string; python: string }> {
  const [plugin, terraform, python] = await Promise.all([
    goProgram({ name: "pulumi-resource-aws", module: join(import.meta.dirname, "provider"), package: "." }),
    condaPrefix("terraform-provider-aws", ["terraform-provider-aws=6.46"]),
    pythonEnvironment("moto", {
      requirements: ["moto[ec2,ssm]==5.2.7", "flask", "flask-cors", "awscli"].join("\n"),
      warmUp: "import awscli.clidriver, moto.ec2.responses, moto.eks.responses, moto.iam.responses, moto.server",
    }),
  ]);
  return { plugin, terraform, python };
}
