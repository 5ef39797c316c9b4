/** Something that a node or a pod shows, with its remedy. A warning does not fail the check. */
export interface Remark {
  level: "error" | "warning";
  text: string;
}

export const errorRemark = (text: string): Remark => ({ level: "error", text });
export const warningRemark = (text: string): Remark => ({ level: "warning", text });
