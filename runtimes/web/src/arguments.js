// C would take any number for any other, so what callers give is checked here first.
import { EdwardError } from "./errors.js";

/** @typedef {[description: string, fits: (value: any) => boolean]} Type */

/** @param {unknown} value */
const isString = (value) => typeof value === "string";
/** @param {any} value */
const isLocation = (value) => (isString(value) && value !== "") || value instanceof URL;
/** @param {any} value */
const isSource = (value) =>
  isLocation(value) || (isLocation(value?.url) && isString(value.manifestSha256 ?? ""));
/** @param {any} value */
const isRecord = (value) => Object.prototype.toString.call(value) === "[object Object]";

/** @type {Type} */
const STRING = ["a string", isString];
/** @type {Type} */
const STRINGS = [
  "an array of strings",
  (value) => Array.isArray(value) && Array.from(value).every(isString),
];
/** @type {Type} */
const COUNT = ["a whole number from 1 up", (value) => value > 0 && value === (value | 0)];
/** @type {Type} */
const FLAG = ["true or false", (value) => typeof value === "boolean"];

/** @satisfies {Record<string, Type>} */
const TYPES = {
  bundles: [
    "a URL or a path, or an array of them",
    (value) => [value].flat().length > 0 && [value].flat().every(isSource),
  ],
  text: STRING,
  texts: STRINGS,
  sentences: STRINGS,
  direction: ['a string such as "de-en"', (value) => value === undefined || isString(value)],
  options: ["an object", isRecord],
  batchSize: COUNT,
  beam: COUNT,
  cache: FLAG,
  device: STRING,
  format: STRING,
  glossary: [
    "an object or a Map of strings",
    (value) =>
      (value instanceof Map ? [...value] : isRecord(value) ? Object.entries(value) : [0])
        .flat()
        .every(isString),
  ],
  onProgress: ["a function", (value) => typeof value === "function"],
  raw: FLAG,
  seconds: ["a number from 0 up", (value) => Number.isFinite(value) && value >= 0],
  signal: ["an AbortSignal", (value) => typeof value?.throwIfAborted === "function"],
};

/** @typedef {keyof typeof TYPES} Name */

/**
 * @param {Partial<Record<Name, unknown>> & { options: object }} given
 * @param {Name[]} known The options that the call has.
 */
export function check(given, known) {
  for (const [name, value] of Object.entries(given)) checkOne(/** @type {Name} */ (name), value);
  for (const [key, value] of Object.entries(given.options)) {
    const name = known.find((option) => option === key);
    if (!name)
      throw new EdwardError(
        "badArgument",
        `there is no option \`${key}\`.\nChoose from ${known.join(", ")}.`,
      );
    if (value !== undefined) checkOne(name, value);
  }
}

/** @param {Name} name @param {unknown} value */
function checkOne(name, value) {
  const [description, fits] = TYPES[name];
  if (!fits(value)) throw new EdwardError("badArgument", `\`${name}\` must be ${description}.`);
}
