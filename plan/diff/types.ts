/** Sets a user's name off in a sentence: as code in Markdown, and as it is in plain text. */
export type Quote = (name: string) => string;
