/** Something that a node or a pod shows, with its remedy. A warning does not fail the check. */
export interface Remark {
  level: "error" | "warning";
  text: string;
}

export const error = (text: string): Remark => ({ level: "error", text });
export const warning = (text: string): Remark => ({ level: "warning", text });
