// A model that never gets to see its pictures still answers fluently. So the gate asks what only a picture can tell.
import { crc32, deflateSync } from "node:zlib";
import { chat, type Judgement, quoted } from "./answers.ts";
import type { ModelGate } from "./gate-spec.ts";
import type { Endpoint } from "./http.ts";

const colours = { red: [230, 0, 0], green: [0, 170, 0], blue: [0, 0, 230] };
type Colour = keyof typeof colours;
const colourNames = Object.keys(colours) as Colour[];

const white = [255, 255, 255];
const side = 224;
const radius = 80;

function bigEndian(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function pngChunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([bigEndian(data.length), body, bigEndian(crc32(body))]);
}

/** A PNG of a disc on white. */
function discOf(colour: Colour): Buffer {
  const offsets = Array.from({ length: side }, (_, at) => at - side / 2);
  const noFilter = 0;
  const rowAt = (y: number) => offsets.flatMap((x) => (Math.hypot(x, y) < radius ? colours[colour] : white));
  const pixels = Buffer.concat(offsets.map((y) => Buffer.from([noFilter, ...rowAt(y)])));
  const eightBitRgb = Buffer.from([8, 2, 0, 0, 0]);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    pngChunk("IHDR", Buffer.concat([bigEndian(side), bigEndian(side), eightBitRgb])),
    pngChunk("IDAT", deflateSync(pixels)),
    pngChunk("IEND", Buffer.alloc(0)),
  ]);
}

/** A chat message's content. */
export const withPicture = (text: string, colour: Colour = "red"): object[] => [
  { type: "image_url", image_url: { url: `data:image/png;base64,${discOf(colour).toString("base64")}` } },
  { type: "text", text },
];

const question = "What color is the circle in this picture? Answer with one word in English.";
const coloursIn = (text: string) => colourNames.filter((name) => new RegExp(`\\b${name}\\b`, "i").test(text));

/** A model that does not look gives one answer to all three pictures, and so is right once at most. */
export async function checkSight(gate: ModelGate, endpoint: Endpoint): Promise<Judgement> {
  if (!gate.sight) return {};
  const request = { max_tokens: gate.sight.maxTokens };
  const ask = async (colour: Colour) => ({
    colour,
    ...(await chat(gate, endpoint, withPicture(question, colour), request)),
  });
  const answers = await Promise.all(colourNames.map(ask));
  // The answer follows any reasoning that no parser has taken out.
  const missed = answers.filter(({ colour, text }) => coloursIn(text.split("</think>").at(-1) ?? "").join() !== colour);
  const wrong = missed.filter(({ colour, cutShort, reasoning, text }) => {
    const isStillThinking = cutShort && (reasoning !== "" || coloursIn(text).includes(colour));
    return !isStillThinking;
  });
  if (missed.length <= 1) return {};
  if (wrong.length <= 1) return { doubt: "The model was still thinking about its pictures at its limit of tokens." };
  const said = wrong.map(({ colour, text }) => `Of a ${colour} circle it said ${quoted(text)}.`);
  return {
    fault: `The model does not see its pictures. ${said.join(" ")} To release without this check, set gate.compare: false.`,
  };
}
