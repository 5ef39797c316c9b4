// The memory that large bodies share.
import { bodyBytes } from "../contract.ts";
import { faults, Rejection, usualRetrySeconds } from "../errors.ts";
import { waitUntil } from "../wait.ts";

const longestWaitSeconds = 30;

export interface Reservation {
  /** Gives back all but this much. */
  shrinkTo(bytes: number): void;
}

export class BodyRoom {
  readonly #heldByTeam = new Map<string, number>();
  #held = 0;

  async reserve(team: string, bytes: number, signal: AbortSignal): Promise<Reservation> {
    let reserved = 0;
    const resize = (to: number) => {
      this.#heldByTeam.set(team, (this.#heldByTeam.get(team) ?? 0) + to - reserved);
      this.#held += to - reserved;
      reserved = to;
    };
    const take = () => {
      const fits = this.#fits(team, bytes);
      if (fits) resize(bytes);
      return fits;
    };
    if (!(await waitUntil(take, longestWaitSeconds, signal))) throw new Rejection(faults.noRoom, usualRetrySeconds);
    return { shrinkTo: resize };
  }

  /**
   * A team gets half of what the others leave, so that a few busy teams cannot shut out the next. Of 128 MiB, the first
   * holds up to 64, a second 32 and a third 16. A team that holds nothing may take all that is free, for one body.
   */
  #fits(team: string, bytes: number): boolean {
    const own = this.#heldByTeam.get(team) ?? 0;
    const leftByOthers = bodyBytes.room - (this.#held - own);
    return own + bytes <= (own === 0 ? leftByOthers : leftByOthers / 2);
  }
}
