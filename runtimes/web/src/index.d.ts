/** EDWARD for browsers and Node. See docs/web.md. */

/** An exported zip, or a bundle's folder: its URL, which ends in "/" for a folder, or in Node its path. */
export type Location = string | URL;

/** With `manifestSha256`, any other bundle is refused, and a cached one needs no request. */
export type Source = Location | { url: Location; manifestSha256?: string };

export interface Cancellable {
  /** The call rejects at once with the signal's reason, and its work is stopped. */
  signal?: AbortSignal;
}

export interface LoadOptions extends Cancellable {
  /** In bytes, over all bundles. `total` is null while a server has not said. */
  onProgress?: (progress: { loaded: number; total: number | null }) => void;
  /** Whether a browser keeps the downloads, and the translator recent sentences. Default true. */
  cache?: boolean;
}

export interface Options extends Cancellable {
  /** Default "text". */
  format?: "text" | "html";
  /** Fixes how terms are translated. */
  glossary?: Record<string, string> | Map<string, string>;
  /** Default 1, which is greedy; at most 64. */
  beam?: number;
  /** Give each line to the model as it is, with no text handling. */
  raw?: boolean;
}

export interface ProfileOptions extends Cancellable {
  /** The first bundle that has it is timed. Default: the first bundle's first. */
  direction?: string;
  /** Its name in the document. Default "host". */
  device?: string;
  batchSize?: number;
  beam?: number;
  raw?: boolean;
  /** The least time to measure for. Default 1; with 0, one pass. */
  seconds?: number;
}

/** A start and an end, as `String.prototype.slice` takes them. */
export type Range = [start: number, end: number];

export interface Sentence {
  source: Range;
  target: Range;
  /** From 0 to 1. */
  confidence: number;
  /** What else a beam found, the best first. */
  alternatives: string[];
}

export interface Details {
  text: string;
  sentences: Sentence[];
}

/** A bundle's manifest.json, which docs/formats.md describes. */
export interface Manifest {
  target: string;
  precision: string;
  directions: string[];
  licence: string | null;
  credits: string[];
  files: Record<string, { bytes: number; sha256: string }>;
  [field: string]: unknown;
}

export interface Bundle {
  /** Its URL without the query, or its path. */
  name: string;
  /** Of its download. */
  bytes: number;
  manifest: Manifest;
}

/** The document of `edward bench --json`. */
export interface Profile {
  device: { name: string; emulated: boolean; cpu: string; cores: number; system: string };
  threads: number;
  batch_size: number;
  beam: number;
  raw: boolean;
  results: {
    bundle: string;
    bytes: number;
    direction: string;
    sentences: number;
    engine: string;
    load_ms: number;
    first_token_ms: number;
    latency_ms: { p50: number; p90: number };
    tokens_per_second: number;
    /** The size of the WebAssembly memory. */
    peak_rss_bytes: number;
  }[];
}

/** "otherLanguage": with "auto", no bundle has the language that `detect` gives. */
export type ErrorKind =
  "badArgument" | "damaged" | "unsupported" | "outOfMemory" | "otherLanguage" | "failed";

/** The message gives the fact and, mostly, a line break and the way out. */
export class EdwardError extends Error {
  constructor(kind: ErrorKind, message: string);
  readonly kind: ErrorKind;
}

/** It works in a worker of its own, on one call at a time, in the order of the calls. */
export class Translator {
  private constructor();

  /** Downloads the bundles, and checks every file. It rejects only if none can be used. */
  static load(bundles: Source | readonly Source[], options?: LoadOptions): Promise<Translator>;

  /** Deletes the downloads that this browser has kept for this site. */
  static clearCache(): Promise<void>;

  /** Those that need no pivot. Any other goes through English. */
  readonly directions: readonly string[];
  readonly bundles: readonly Bundle[];
  /** Why each bundle that was left out cannot be used. */
  readonly problems: readonly EdwardError[];

  /** The direction may be left out if there is only one, and its source may be "auto". */
  translate(text: string, direction?: string, options?: Options): Promise<string>;

  /** Usually much faster than a call for each. */
  translateBatch(
    texts: readonly string[],
    direction?: string,
    options?: Options,
  ): Promise<string[]>;

  /** The translation as it is written. Leaving the loop stops the work. */
  stream(text: string, direction?: string, options?: Options): AsyncGenerator<string, void>;

  /** With each sentence's ranges and confidence. */
  translateDetailed(text: string, direction?: string, options?: Options): Promise<Details>;

  /** The text's language, or null if it cannot tell. */
  detect(text: string, options?: Pick<Options, "format" | "signal">): Promise<string | null>;

  /** Opens a bundle anew, and times the sentences. */
  profile(sentences: readonly string[], options?: ProfileOptions): Promise<Profile>;

  /** Frees the worker and its memory. Calls under way reject with an AbortError. */
  close(): void;
}
