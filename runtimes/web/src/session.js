// edward.h's calls, with JavaScript's values in and out. Structs are written in the header's order.
/** @import { Library } from "./library.js" */
/** @import { Download } from "./download.js" */
/** @import { Details, Manifest, Options, Profile, ProfileOptions } from "./index.d.ts" */
/** @typedef {Omit<Options, "signal" | "glossary"> & { direction?: string, terms?: string[][] }} Asked */

const SENTENCE_BYTES = 32; // sizeof(edward_sentence)
const DETECTOR = 0; // The context of its `edward_files`. Those of the bundles follow.

export class Session {
  /** The `edward_translator`. */
  handle = 0;
  /** @type {number[] | undefined} The detector's data, as an `edward_text`. */
  detector;
  /** An `edward_backend`, for the scripted models of the conformance cases. */
  backend = 0;
  /** @type {(Omit<Download, "files"> & { files: Map<string, number[]> })[]} */
  #bundles = [];
  #library;
  #open;
  #receive;

  /** @param {Library} library @param {(piece: string) => void} onPiece */
  constructor(library, onPiece) {
    this.#library = library;
    this.#receive = library.callback((_context, piece) => void onPiece(library.stringAt(piece)));
    this.#open = library.callback((context, name, file) => {
      const found =
        context === DETECTOR
          ? this.detector
          : this.#bundles[context - 1].files.get(library.string(name));
      if (found) library.write(file, found);
      return !found;
    });
  }

  /** Into the library's memory, a part at a time. @param {Blob} blob */
  async copy(blob) {
    const address = this.#library.allocate(blob.size);
    for (let at = 0, part = 1 << 22; at < blob.size; at += part) {
      const bytes = new Uint8Array(await blob.slice(at, at + part).arrayBuffer());
      this.#library.bytes(address + at).set(bytes);
    }
    return [address, blob.size];
  }

  /**
   * In place of what was open. A single bundle is checked now, and several on first use.
   * @param {Download[]} downloads @param {boolean} cache
   * @returns {Promise<{ directions: string[], manifests: Manifest[] }>}
   */
  async open(downloads, cache) {
    const c = this.#library;
    await this.lend(downloads);
    return c.scoped(() => {
      const translator = c.struct([0]);
      if (downloads.length === 1) {
        c.call(
          "edward_open",
          c.cString(downloads[0].name),
          this.#loadOptions(0, cache),
          translator,
        );
      } else {
        const bundles = c.struct(downloads.flatMap((_, at) => this.bundle(at)));
        c.call(
          "edward_open_several",
          bundles,
          downloads.length,
          this.#loadOptions(undefined, cache),
          translator,
        );
      }
      [this.handle] = c.read(translator, 1);
      const [directions] = this.#texts(1, (out) => c.call("edward_directions", this.handle, out));
      const manifests = downloads.map(({ name }, at) => {
        const [json] = this.#texts(1, (out) =>
          c.call("edward_manifest", c.cString(name), this.#loadOptions(at), out),
        );
        return JSON.parse(json.trim());
      });
      return { directions: directions.split(","), manifests };
    });
  }

  /** @param {string[]} texts @param {Asked} asked */
  translate(texts, asked) {
    const c = this.#library;
    return this.#with(asked, (options) =>
      this.#texts(texts.length, (out) =>
        c.call(
          "edward_translate_batch",
          this.handle,
          this.#array(texts),
          texts.length,
          options,
          out,
        ),
      ),
    );
  }

  /** @param {string} text @param {Asked} asked */
  stream(text, asked) {
    this.#with(asked, (options) =>
      this.#library.call(
        "edward_stream",
        this.handle,
        this.#array([text]),
        options,
        this.#receive,
        0,
      ),
    );
  }

  /** @param {string} text @param {Asked} asked @returns {Details} */
  translateDetailed(text, asked) {
    const c = this.#library;
    return this.#with(asked, (options) => {
      const out = c.struct([0]);
      c.call("edward_translate_detailed", this.handle, this.#array([text]), options, out);
      const [data, size, first, count] = c.read(c.own(c.read(out, 1)[0]), 4);
      const sentences = Array.from({ length: count }, (_, at) =>
        this.#sentence(first + at * SENTENCE_BYTES),
      );
      return { text: c.string(data, size), sentences };
    });
  }

  /** @param {string} text @param {Asked} asked */
  detect(text, asked) {
    const [language] = this.#with(asked, (options) =>
      this.#texts(1, (out) =>
        this.#library.call("edward_detect", this.handle, this.#array([text]), options, out),
      ),
    );
    return language || null;
  }

  /**
   * @param {Download} download @param {string[]} sentences @param {ProfileOptions} asked
   * @returns {Promise<Profile>}
   */
  async profile(download, sentences, asked) {
    const { direction, device, batchSize = 0, beam = 0, raw = false, seconds = 1 } = asked;
    const c = this.#library;
    await this.lend([download]);
    const [json] = this.#texts(1, (out) => {
      const names = [c.cString(direction), c.cString(device)];
      const double = new Uint32Array(Float64Array.of(seconds || -1).buffer);
      const options = c.sized([...names, batchSize, 0, beam, +raw, /* padding */ 0, ...double]);
      const bundle = [c.cString(download.name), this.#loadOptions(0)];
      c.call("edward_profile", ...bundle, this.#array(sentences), sentences.length, options, out);
    });
    const profile = JSON.parse(json);
    profile.results[0].peak_rss_bytes = c.memory.buffer.byteLength;
    return profile;
  }

  /** Closes what was open, and puts these in its place. @param {Download[]} downloads */
  async lend(downloads) {
    const { edward_close: close, edward_free: free } = this.#library.functions;
    close(this.handle);
    for (const { files } of this.#bundles.splice(0)) {
      for (const [address] of files.values()) free(address);
    }
    for (const download of downloads) {
      const files = new Map();
      this.#bundles.push({ ...download, files });
      for (const [name, blob] of download.files) files.set(name, await this.copy(blob));
    }
  }

  /** The fields of an `edward_bundle` that was lent. @param {number} at */
  bundle(at) {
    const c = this.#library;
    const { name, manifestSha256, archive } = this.#bundles[at];
    const files = c.sized([at + 1, this.#open, 0, 0, c.cString(archive)]);
    return [c.cString(name), files, c.cString(manifestSha256)];
  }

  /** @param {number} [only] The bundle to open, unless there are several. */
  #loadOptions(only, cache = false) {
    const c = this.#library;
    const [, files, manifestSha256] = only === undefined ? [0, 0, 0] : this.bundle(only);
    const detector = c.sized([DETECTOR, this.#open]);
    return c.sized([1, manifestSha256, files, this.backend, 0, 0, detector, +!cache]);
  }

  /** @template T @param {Asked} asked @param {(options: number) => T} work */
  #with({ direction, beam = 0, raw = false, terms, format }, work) {
    const c = this.#library;
    return c.scoped(() => {
      const glossary = terms ? this.#glossary(terms) : 0;
      try {
        return work(
          c.sized([c.cString(direction), beam, +raw, glossary, 0, 0, c.cString(format), 1]),
        );
      } finally {
        c.functions.edward_glossary_free(glossary);
      }
    });
  }

  /** @param {string[][]} pairs */
  #glossary(pairs) {
    const c = this.#library;
    const [terms, translations] = [0, 1].map((side) =>
      this.#array(pairs.map((pair) => pair[side])),
    );
    const out = c.struct([0]);
    c.call("edward_glossary_new", terms, translations, pairs.length, out);
    return c.read(out, 1)[0];
  }

  /** Of `edward_text`. One that is passed by value is passed as an array of one. @param {string[]} strings */
  #array(strings) {
    return this.#library.struct(strings.flatMap((string) => this.#library.text(string)));
  }

  /** The strings that a call hands over. @param {number} count @param {(out: number) => void} fill */
  #texts(count, fill) {
    const c = this.#library;
    return c.scoped(() => {
      const out = c.struct(Array(2 * count).fill(0));
      fill(out);
      return Array.from({ length: count }, (_, at) => {
        const [data, size] = c.read(out + 8 * at, 2);
        return c.string(c.own(data), size);
      });
    });
  }

  /** @param {number} address @returns {Details["sentences"][0]} */
  #sentence(address) {
    const c = this.#library;
    const [sourceStart, sourceEnd, targetStart, targetEnd, , , first, count] = c.read(address, 8);
    return {
      source: [sourceStart, sourceEnd],
      target: [targetStart, targetEnd],
      confidence: c.view.getFloat64(address + 16, true),
      alternatives: Array.from({ length: count }, (_, at) => c.stringAt(first + 8 * at)),
    };
  }
}
