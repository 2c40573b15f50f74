// The package's public face, which index.d.ts documents.
import { check } from "./arguments.js";
import { forgetAll } from "./cache.js";
import { locate, obtain } from "./download.js";
import { EdwardError } from "./errors.js";
import { describeDevice, readOwn } from "./platform.js";
import { Thread } from "./thread.js";

export { EdwardError };

/**
 * @import * as Public from "./index.d.ts"
 * @import { Download } from "./download.js"
 */

// Spelled out, so that bundlers find them.
const LIBRARY = () => new URL("./edward.wasm", import.meta.url);
const DETECTOR = () => new URL("./edward-languages.bin", import.meta.url).href;

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** @implements {Public.Translator} */
export class Translator {
  #thread;
  #module;
  /** @type {Download[]} */
  #downloads = [];
  /** @type {Set<Thread>} */
  #profiling = new Set();
  /** @type {string[]} */
  directions = [];
  /** @type {Public.Bundle[]} */
  bundles = [];
  /** @type {EdwardError[]} */
  problems = [];

  /** @param {Promise<WebAssembly.Module>} module It may still be on its way. */
  constructor(module) {
    this.#module = module;
    this.#thread = new Thread(module);
  }

  /** @type {typeof Public.Translator.load} */
  static async load(bundles, options = {}) {
    check({ bundles, options }, ["onProgress", "cache", "signal"]);
    options.signal?.throwIfAborted();
    const translator = new Translator(compile());
    try {
      await translator.#load([bundles].flat().flatMap(locate), options);
      return translator;
    } catch (error) {
      translator.close();
      throw error;
    }
  }

  static async clearCache() {
    await forgetAll();
  }

  /** @type {Public.Translator["translate"]} */
  async translate(text, direction, options = {}) {
    const { asked, ...how } = request({ text, direction, options });
    return (await this.#thread.run("translate", [[text], asked], how))[0];
  }

  /** @type {Public.Translator["translateBatch"]} */
  async translateBatch(texts, direction, options = {}) {
    const { asked, ...how } = request({ texts, direction, options });
    return this.#thread.run("translate", [[...texts], asked], how);
  }

  /** @type {Public.Translator["translateDetailed"]} */
  async translateDetailed(text, direction, options = {}) {
    const { asked, signals } = request({ text, direction, options });
    return this.#thread.run("translateDetailed", [text, asked], { signals, detector: DETECTOR() });
  }

  /** @param {string} text @param {string} [direction] @param {Public.Options} options */
  async *stream(text, direction, options = {}) {
    const { asked, signals, detector } = request({ text, direction, options });
    const left = new AbortController();
    /** @type {ReadableStream<string>} */
    const pieces = new ReadableStream({
      start: async (queue) => {
        const how = {
          signals: [...signals, left.signal],
          detector,
          onPiece: queue.enqueue.bind(queue),
        };
        await this.#thread.run("stream", [text, asked], how);
        queue.close();
      },
    });
    try {
      for (const reader = pieces.getReader(); ;) {
        const { done, value } = await reader.read();
        options.signal?.throwIfAborted();
        if (done) return;
        yield value;
      }
    } finally {
      left.abort();
    }
  }

  /** @type {Public.Translator["detect"]} */
  async detect(text, options = {}) {
    check({ text, options }, ["format", "signal"]);
    const { signal, format } = options;
    return this.#thread.run("detect", [text, { format }], {
      signals: [signal],
      detector: DETECTOR(),
    });
  }

  /** In a worker of its own, whose memory is only this bundle's. @type {Public.Translator["profile"]} */
  async profile(sentences, options = {}) {
    check({ sentences, options }, [
      "direction",
      "device",
      "batchSize",
      "beam",
      "raw",
      "seconds",
      "signal",
    ]);
    this.#thread.requireOpen();
    const { signal, ...asked } = options;
    const at = this.bundles.findIndex(({ manifest }) =>
      manifest.directions.includes(asked.direction ?? ""),
    );
    const download = this.#downloads[Math.max(at, 0)];
    const thread = new Thread(this.#module);
    this.#profiling.add(thread);
    try {
      const profile = await thread.run("profile", [download, [...sentences], asked], {
        signals: [signal],
      });
      return { ...profile, device: { ...profile.device, ...describeDevice() } };
    } finally {
      thread.close();
      this.#profiling.delete(thread);
    }
  }

  close() {
    for (const thread of [this.#thread, ...this.#profiling]) thread.close();
    this.#downloads = [];
  }

  /** @param {import("./download.js").Place[]} places @param {Public.LoadOptions} options */
  async #load(places, { onProgress, signal, cache = true }) {
    const open = (/** @type {Download[]} */ downloads) =>
      this.#thread.run("open", [downloads, cache], { signals: [signal] });
    const watch = progressOfAll(places.length, onProgress);
    // Each is opened alone first, since that checks it.
    const outcomes = await Promise.allSettled(
      places.map((place, at) =>
        obtain(place, { cache, signal, onBytes: watch[at] }, (download) => open([download])),
      ),
    );
    signal?.throwIfAborted();
    for (const outcome of outcomes) {
      if (outcome.status === "fulfilled") {
        const { download, bytes, checked } = outcome.value;
        this.#downloads.push(download);
        this.bundles.push({ name: download.name, bytes, manifest: checked.manifests[0] });
        this.directions = checked.directions;
      } else {
        if (!(outcome.reason instanceof EdwardError)) throw outcome.reason;
        this.problems.push(outcome.reason);
      }
    }
    if (!this.bundles.length) {
      const messages = new Set(this.problems.map(({ message }) => message));
      throw new EdwardError(this.problems[0].kind, [...messages].join("\n\n"));
    }
    if (places.length > 1) this.directions = (await open(this.#downloads)).directions;
  }
}

/** Once for all workers, which so share its optimised code. */
function compile() {
  compiled ??= readOwn(LIBRARY())
    .then(async (blob) => WebAssembly.compile(await blob.arrayBuffer()))
    .catch((error) => {
      compiled = undefined;
      if (error instanceof EdwardError) throw error;
      throw new EdwardError(
        "unsupported",
        `edward.wasm cannot run here: ${error.message}.\nIt needs WebAssembly with SIMD and ` +
          "exceptions, and 'wasm-unsafe-eval' in a Content-Security-Policy.",
      );
    });
  return compiled;
}

/** @param {{ text?: string, texts?: readonly string[], direction?: string, options: Public.Options }} given */
function request(given) {
  check(given, ["format", "glossary", "beam", "raw", "signal"]);
  const { signal, glossary, ...options } = given.options;
  // A copy, since a framework's proxy cannot be sent to a worker.
  const terms = glossary && (glossary instanceof Map ? [...glossary] : Object.entries(glossary));
  const asked = {
    ...options,
    direction: given.direction,
    terms: terms?.map(([term, to]) => [term, to]),
  };
  return {
    asked,
    signals: [signal],
    detector: /^\s*auto/i.test(asked.direction ?? "") ? DETECTOR() : undefined,
  };
}

/**
 * A callback for each download.
 * @param {number} count @param {Public.LoadOptions["onProgress"]} onProgress
 * @returns {import("./download.js").Watch["onBytes"][]}
 */
function progressOfAll(count, onProgress) {
  const loads = Array(count).fill(0);
  const totals = Array(count).fill(null);
  const sum = (/** @type {number[]} */ all) => all.reduce((first, second) => first + second);
  return loads.map((_, at) => (loaded, total) => {
    [loads[at], totals[at]] = [loaded, total];
    onProgress?.({ loaded: sum(loads), total: totals.includes(null) ? null : sum(totals) });
  });
}
