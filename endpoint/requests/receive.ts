// Takes a request's body in, within the limits of size and memory.
import type { Exchange } from "../clients/exchange.ts";
import { bodyBytes } from "../contract.ts";
import { Rejection, tooLarge } from "../errors.ts";
import type { ParsedBody } from "./body.ts";
import type { BodyParser } from "./parser.ts";
import type { BodyRoom, Reservation } from "./room.ts";

const refuseSize = () => new Rejection(tooLarge(bodyBytes.largest / 2 ** 20));

/** A body in memory, which holds its room until it is released. */
export interface HeldBody {
  bytes: Buffer;
  parsed: ParsedBody;
  release(): void;
}

/**
 * The bytes, in memory of their own. `needRoom` is awaited when the body turns out not to be small. The buffer doubles as
 * it fills, as a client may send a chunk for each byte.
 */
async function readBytes({ request }: Exchange, mostBytes: number, needRoom: () => Promise<void>) {
  let buffer = Buffer.allocUnsafeSlow(Math.min(mostBytes, bodyBytes.small));
  let length = 0;
  const resize = (size: number) => {
    const resized = Buffer.allocUnsafeSlow(size);
    buffer.copy(resized, 0, 0, length);
    buffer = resized;
  };
  // The connection must outlive a refusal, to carry it.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    const needed = length + chunk.length;
    if (needed > mostBytes) throw refuseSize();
    if (length <= bodyBytes.small && needed > bodyBytes.small) await needRoom();
    if (needed > buffer.length) resize(Math.min(mostBytes, 2 * needed));
    length += chunk.copy(buffer, length);
  }
  if (length < buffer.length) resize(length);
  return buffer;
}

export async function receiveBody(
  exchange: Exchange,
  team: string,
  room: BodyRoom,
  parser: BodyParser,
): Promise<HeldBody> {
  const { headers } = exchange.request;
  const mostBytes = Number(headers["content-length"] ?? bodyBytes.largest);
  if (mostBytes > bodyBytes.largest) throw refuseSize();
  if (headers.expect) exchange.response.writeContinue();

  let reservation: Reservation | undefined;
  const reserve = async () => {
    reservation = await room.reserve(team, mostBytes, exchange.signal);
  };
  try {
    const { body, verdict } = await parser.parse(await readBytes(exchange, mostBytes, reserve));
    if ("fault" in verdict) throw new Rejection(verdict.fault);
    reservation?.shrinkTo(body.length);
    const held: HeldBody = {
      bytes: body,
      parsed: verdict.parsed,
      release() {
        held.bytes = Buffer.alloc(0);
        reservation?.shrinkTo(0);
      },
    };
    return held;
  } catch (error) {
    reservation?.shrinkTo(0);
    throw error;
  }
}
