/** Something that the user can put right. The command prints its message, with no stack trace, and exits 1. */
export class UserError extends Error {}
