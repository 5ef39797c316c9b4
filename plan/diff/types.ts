export type Quote = (name: string) => string;
