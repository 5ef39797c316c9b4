// How the objects in a cluster say which stack made them. A stack's name here is `PROJECT/STACK`.
import { digest } from "../../plan/names.ts";

/** The annotation that names the stack. */
export const ownerKey = "tandem/stack";

/** The field manager under which a stack writes its objects. */
export const fieldManagerOf = (stack: string): string => `pulumi-kubernetes-${digest(stack)}`;
