/** Something that a user should know about their settings. An error stops the preview. */
export interface Finding {
  level: "error" | "warning";
  rule: string;
  /** Dotted, as in `graphs.chat.topology`; empty for the file as a whole. */
  path: string;
  /** What is wrong, then what to change. */
  message: string;
  file?: string;
  line?: number;
}

export interface Position {
  file: string;
  line?: number;
}

export const refusal = (rule: string, path: string, message: string, place?: Position): Finding => ({
  level: "error",
  rule,
  path,
  message,
  ...place,
});

export const hasErrors = (findings: readonly Finding[]): boolean => findings.some(({ level }) => level === "error");

function escapeControl(character: string): string {
  const escaped = JSON.stringify(character).slice(1, -1);
  // JSON has no escape for DEL and the controls after it.
  return escaped === character ? "?" : escaped;
}

/** Escapes every control character but the newline, since users' text must not drive the reader's terminal. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n]/gu, escapeControl);

export function headline({ level, file, line, path, rule }: Finding): string {
  const place = file && (line ? `${file}:${line}` : file);
  return printable([level, place, path, `[${rule}]`].filter(Boolean).join(" "));
}

export const formatFinding = (finding: Finding): string =>
  `${headline(finding)}\n${printable(finding.message).replace(/^/gm, "  ")}`;

/** What a rule finds. The planner adds the rule's id, and the file and line. */
export type Problem = Pick<Finding, "level" | "path" | "message">;

export const error = (path: string, message: string): Problem => ({ level: "error", path, message });
export const warning = (path: string, message: string): Problem => ({ level: "warning", path, message });
