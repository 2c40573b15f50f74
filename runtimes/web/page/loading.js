/** One translator is kept, so that a phone holds only what its route needs. */
import { bundlesOf } from "./routes.js";
import { Translator } from "./src/index.js";
import { find, megabytes, say } from "./views.js";

const progress = find("progress", HTMLProgressElement);

/** @type {{key: string, translator: Promise<Translator>, abort: AbortController} | undefined} */
let loaded;

/** @param {import("./routes.js").Leg[]} route */
export function translatorFor(route) {
  const bundles = bundlesOf(route);
  const key = JSON.stringify(bundles.map((bundle) => bundle.url));
  if (loaded?.key !== key) {
    loaded?.abort.abort();
    const abort = new AbortController();
    loaded = { key, abort, translator: load(bundles, abort.signal) };
  }
  return loaded.translator;
}

/** @param {import("./routes.js").Listed[]} bundles @param {AbortSignal} signal It also closes it. */
async function load(bundles, signal) {
  const total = bundles.reduce((sum, bundle) => sum + bundle.bytes, 0);
  Object.assign(progress, { hidden: false, max: total, value: 0 });
  say(`Loading ${megabytes(total)}…`);
  try {
    const translator = await Translator.load(bundles, {
      signal,
      onProgress: (download) => (progress.value = download.loaded),
    });
    if (translator.problems.length) {
      translator.close();
      throw translator.problems[0];
    }
    signal.onabort = () => translator.close();
    say("");
    return translator;
  } catch (error) {
    signal.throwIfAborted();
    loaded = undefined; // The next key tries again.
    const { kind, message } = /** @type {import("./src/index.js").EdwardError} */ (error);
    if (kind !== "damaged") throw error;
    // The package's way out is for whoever made the site.
    const fact = message.split("\n")[0];
    throw new Error(`${fact}\nCheck the connection, or reload the page.`, { cause: error });
  } finally {
    if (!signal.aborted) progress.hidden = true;
  }
}
