// The hours of a schedule, as KEDA takes them and as points in a week.
import { dayNames, type Period } from "../../settings/scaling/schema.ts";

const minutesPerDay = 24 * 60;
const minutesPerWeek = 7 * minutesPerDay;

const dayNumber = (name: string) => dayNames.indexOf(name.trim().slice(0, 3).toLowerCase());

/** A period's days as numbers, from Sunday's 0. `Fri-Mon` gives 0, 1, 5 and 6. */
function daysOf({ days }: Period): number[] {
  const all = days.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split(/[-–]/).map(dayNumber);
    const length = ((last - first + 7) % 7) + 1;
    return Array.from({ length }, (_, index) => (first + index) % 7);
  });
  return [...new Set(all)].sort();
}

const minuteOf = (time: string) => time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);

/** A period's length in minutes, from 1 to a whole day's. */
export const lengthOf = ({ from, to }: Period): number =>
  (minuteOf(to) - minuteOf(from) + minutesPerDay) % minutesPerDay || minutesPerDay;

/** When a period starts and ends, as cron expressions. KEDA takes no end that is also a start, so a whole day ends a minute early. */
export function cronOf(period: Period): { start: string; end: string } {
  const cronAt = (minute: number) => {
    const days = daysOf(period).map((day) => (day + Math.floor(minute / minutesPerDay)) % 7);
    return `${minute % 60} ${Math.floor(minute / 60) % 24} * * ${days.sort().join()}`;
  };
  const start = minuteOf(period.from);
  const length = Math.min(lengthOf(period), minutesPerDay - 1);
  return { start: cronAt(start), end: cronAt(start + length) };
}

/** A day in each season in which zones' offsets differ, the weeks between America's and Europe's changes included. */
export const seasons = ["2027-01-15", "2027-03-20", "2027-07-15", "2027-11-03"];

function offsetMinutes(timeZone: string, date: string): number {
  const text = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(new Date(date));
  const [, sign, time = "0:0"] = /GMT([+-])(\d\d:\d\d)/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * minuteOf(time);
}

/** The minutes of a week in UTC at which a period starts, in the season of a date. */
export const startsOf = (period: Period, date: string): number[] => {
  const shift = minuteOf(period.from) - offsetMinutes(period.timezone, date) + minutesPerWeek;
  return daysOf(period).map((day) => (day * minutesPerDay + shift) % minutesPerWeek);
};

/** Whether a period with these starts and this length is open at a minute of the week. */
export const covers = (starts: number[], length: number, minute: number): boolean =>
  starts.some((start) => (minute - start + minutesPerWeek) % minutesPerWeek < length);

export function describeMinute(minute: number): string {
  const day = dayNames[Math.floor(minute / minutesPerDay)]?.replace(/^./, (first) => first.toUpperCase());
  return `${day} ${new Date(minute * 60_000).toISOString().slice(11, 16)} UTC`;
}
