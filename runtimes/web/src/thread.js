// The worker as its caller sees it: a queue of requests, any of which can be cancelled.
//
// Without shared memory, which takes special headers, a busy worker hears nothing. So a cancelled
// request gets as long to finish as it took to open the bundles, and then the worker is replaced.
import { EdwardError } from "./errors.js";
import { spawn } from "./platform.js";

/**
 * @import { ErrorKind } from "./index.d.ts"
 * @import { Spawned } from "./platform.js"
 * @import { Session } from "./session.js"
 *
 * @typedef {"open" | "translate" | "stream" | "translateDetailed" | "detect" | "profile"} Method
 * @typedef {{ method: Method, parameters: unknown[], detector?: string }} Request
 * @typedef {{ piece: string } | { value: unknown } | { kind: ErrorKind, message: string } | { crash: string }} Reply
 *
 * @typedef {object} Job
 * @property {Request} request
 * @property {(value: any) => void} resolve
 * @property {(reason: unknown) => void} reject
 * @property {(piece: string) => void} [onPiece]
 */

const LEAST_PATIENCE_MS = 100;
const MOST_PATIENCE_MS = 1000;

export class Thread {
  #module;
  /** @type {Spawned | undefined} */
  #worker;
  /** @type {Job[]} The first is under way. */
  #jobs = [];
  /** @type {Request | undefined} What a new worker must do first. */
  #opening;
  #began = 0;
  #patience = LEAST_PATIENCE_MS;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #deadline;
  #isClosed = false;

  /** @param {Promise<WebAssembly.Module>} module */
  constructor(module) {
    this.#module = module;
    module.catch(() => {}); // `run` reports it.
    this.#worker = this.#spawn();
  }

  requireOpen() {
    if (this.#isClosed)
      throw new EdwardError("badArgument", "the translator is closed.\nLoad it again.");
  }

  /**
   * @template {Method} M
   * @param {M} method
   * @param {Parameters<Session[M]>} parameters
   * @param {{ signals?: (AbortSignal | undefined)[], detector?: string, onPiece?: Job["onPiece"] }} [options]
   * @returns {Promise<Awaited<ReturnType<Session[M]>>>}
   */
  async run(method, parameters, { signals = [], detector, onPiece } = {}) {
    this.requireOpen();
    for (const signal of signals) signal?.throwIfAborted();
    const settled = new AbortController();
    return new Promise((resolve, reject) => {
      const job = { request: { method, parameters, detector }, resolve, reject, onPiece };
      for (const signal of signals) {
        signal?.addEventListener("abort", () => this.#cancel(job, signal.reason), {
          signal: settled.signal,
        });
      }
      if (this.#jobs.push(job) === 1) this.#begin();
    }).finally(() => settled.abort());
  }

  close() {
    this.#isClosed = true;
    this.#rejectAll(new DOMException("the translator was closed.", "AbortError"));
  }

  #begin() {
    clearTimeout(this.#deadline);
    if (!this.#jobs.length) return this.#worker?.unref?.();
    if (!this.#worker && this.#opening) {
      this.#jobs.unshift({
        request: this.#opening,
        resolve() {},
        reject: (error) => this.#rejectAll(error),
      });
    }
    this.#began = performance.now();
    this.#send(this.#jobs[0]).catch((error) => this.#rejectAll(error));
  }

  /** @param {Job} job */
  async #send(job) {
    const worker = (this.#worker ??= this.#spawn());
    worker.ref?.();
    worker.postMessage({ ...job.request, module: await this.#module });
  }

  #spawn() {
    const receive = (/** @type {Reply} */ reply) => worker === this.#worker && this.#receive(reply);
    /** @type {Spawned} */
    let worker;
    try {
      worker = spawn(receive, (crash) => receive({ crash }));
    } catch (error) {
      const wayOut = "Serve the package from the page's own origin, or use Node 20.16 or later.";
      throw new EdwardError("unsupported", `no worker can be started: ${error}.\n${wayOut}`);
    }
    return worker;
  }

  /** @param {Reply} reply */
  #receive(reply) {
    if ("piece" in reply) return this.#jobs[0].onPiece?.(reply.piece);
    const job = this.#jobs.shift();
    if ("crash" in reply) {
      this.#terminate();
      job?.reject(new EdwardError("failed", `the translator's worker failed: ${reply.crash}.`));
    } else if ("kind" in reply) {
      job?.reject(new EdwardError(reply.kind, reply.message));
    } else {
      if (job?.request.method === "open") this.#opened(job.request);
      job?.resolve(reply.value);
    }
    this.#begin();
  }

  /** @param {Request} request */
  #opened(request) {
    this.#opening = request;
    this.#patience = Math.min(
      Math.max(this.#patience, performance.now() - this.#began),
      MOST_PATIENCE_MS,
    );
  }

  /** @param {Job} job @param {unknown} reason */
  #cancel(job, reason) {
    job.reject(reason);
    job.onPiece = undefined;
    const place = this.#jobs.indexOf(job);
    if (place > 0) this.#jobs.splice(place, 1);
    if (place !== 0) return;
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#receive({ crash: "it was cancelled" }), this.#patience);
  }

  /** @param {unknown} reason */
  #rejectAll(reason) {
    this.#terminate();
    for (const job of this.#jobs.splice(0)) job.reject(reason);
  }

  #terminate() {
    clearTimeout(this.#deadline);
    this.#worker?.terminate();
    this.#worker = undefined;
  }
}
