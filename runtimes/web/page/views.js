/** What the page shows. Nothing here parses markup, so all text stays text. */

const DOUBTFUL = 0.3; // See docs/text.md#confidence.
const names = new Intl.DisplayNames(["en"], { type: "language" });

/** @param {string} language */
export const tagOf = (language) => language.replaceAll("_", "-");

/** @param {string} language */
export function nameOf(language) {
  try {
    return names.of(tagOf(language)) ?? language;
  } catch {
    return language; // A corpus may call its languages anything.
  }
}

/** @param {number} bytes */
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** @template T @param {string} id @param {new () => T} kind */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page has no ${id}`);
}

/** @param {string} message */
export function say(message, bad = false) {
  const status = find("status", HTMLElement);
  status.textContent = message.replace(/^./, (first) => first.toUpperCase());
  status.classList.toggle("bad", bad);
}

/** @param {unknown} error */
export function report(error) {
  const { name, message } = /** @type {Error} */ (error);
  if (name !== "AbortError") say(message, true);
}

/** @param {string[]} languages */
export const optionsFor = (languages) =>
  [...new Set(languages)]
    .map((language) => new Option(nameOf(language), language))
    .sort((a, b) => a.text.localeCompare(b.text));

/** @param {string} tag @param {(Node | string)[]} children */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {Record<string, string>} values */
function facts(values) {
  const rows = Object.entries(values);
  return element("dl", ...rows.map(([k, v]) => element("div", element("dt", k), element("dd", v))));
}

/** @param {import("./src/index.js").Details} translation */
export function markedText({ text, sentences }) {
  const shown = new DocumentFragment();
  let at = 0;
  for (const { target, confidence } of sentences) {
    if (confidence >= DOUBTFUL) continue;
    const mark = element("mark", text.slice(...target));
    mark.title = `Confidence: ${confidence.toFixed(2)}`;
    shown.append(text.slice(at, target[0]), mark);
    at = target[1];
  }
  shown.append(text.slice(at));
  return shown;
}

/** @param {import("./routes.js").Leg} leg */
const heading = ({ bundle, from, to }) =>
  element("h3", `${bundle.name}: ${nameOf(from)} to ${nameOf(to)}`);

/** @param {import("./routes.js").Leg} leg */
export function bundleCard(leg) {
  const { bytes, precision, licence, credits, directions } = leg.bundle;
  const scores = directions[leg.direction];
  /** @type {Record<string, string>} */
  const quality = scores
    ? { chrF: scores.chrf.toFixed(1), BLEU: scores.bleu.toFixed(1) }
    : { Quality: "not measured" };
  const notes = [
    ...(scores ? [`Scored on ${scores.sentences} sentences of ${scores.corpus}.`] : []),
    ...(scores?.passed === false ? ["This bundle failed its validation."] : []),
    ...credits,
  ];
  return element(
    "div",
    heading(leg),
    facts({
      Size: `${megabytes(bytes)}, ${precision}`,
      Licence: licence || "not stated",
      ...quality,
    }),
    ...notes.map((note) => element("p", note)),
  );
}

/**
 * @param {import("./routes.js").Leg} leg
 * @param {import("./src/index.js").Profile["results"][number]} row
 */
export function timingCard(leg, row) {
  const figures = facts({
    "A sentence": `${row.latency_ms.p50.toFixed(1)} ms`,
    "9 in 10 within": `${row.latency_ms.p90.toFixed(1)} ms`,
    "Tokens a second": Math.round(row.tokens_per_second).toLocaleString("en"),
    Loading: `${row.load_ms.toFixed(0)} ms`,
    Memory: megabytes(row.peak_rss_bytes),
  });
  return element("div", heading(leg), figures);
}
