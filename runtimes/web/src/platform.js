// What differs between a browser and Node.
import { EdwardError } from "./errors.js";

/** Only in Node. Unlike an import, it troubles no bundler and no browser. */
export const builtIn = globalThis.process?.getBuiltinModule;

/**
 * @typedef {object} Spawned
 * @property {(message: unknown) => void} postMessage
 * @property {() => unknown} terminate
 * @property {() => void} [ref] Keeps Node from exiting, until `unref`.
 * @property {() => void} [unref]
 */

/** @param {(data: any) => void} onMessage @param {(cause: string) => void} onError @returns {Spawned} */
export function spawn(onMessage, onError) {
  if (builtIn) {
    const { Worker: Thread } = builtIn("node:worker_threads");
    const file = "./worker.js"; // Not in place, or bundlers would copy it as an asset too.
    const worker = new Thread(new URL(file, import.meta.url), { execArgv: [] });
    return worker.on("message", onMessage).on("error", (error) => onError(String(error)));
  }
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => onMessage(data);
  worker.onerror = ({ message }) =>
    onError(message ?? "the package's worker.js could not be loaded");
  return worker;
}

export function describeDevice() {
  if (!builtIn)
    return { cpu: "wasm32", cores: navigator.hardwareConcurrency, system: navigator.userAgent };
  const cpus = builtIn("node:os").cpus();
  return { cpu: cpus[0]?.model ?? "wasm32", cores: cpus.length, system: `Node ${process.version}` };
}

/** @param {string | URL} location */
export function resolve(location) {
  if (!builtIn) return new URL(location, globalThis.document?.baseURI ?? globalThis.location.href);
  const isPath = typeof location === "string" && !/^(https?|file|blob|data):/i.test(location);
  return isPath ? builtIn("node:url").pathToFileURL(location) : new URL(location);
}

/** A path for a file, and else the URL without what may be a secret. @param {URL} url */
export function nameOf(url) {
  if (builtIn && url.protocol === "file:") return builtIn("node:url").fileURLToPath(url);
  return url.protocol.startsWith("http") ? url.origin + url.pathname : url.href.slice(0, 100);
}

/**
 * Reads a whole file, from the network or in Node from disk. By default the browser's own cache is
 * left out, since it would keep a second copy, and even a damaged one.
 * @param {URL} url
 * @param {string} wayOut For the message, if it is not there.
 * @param {{ signal?: AbortSignal, cache?: RequestCache, onBytes?: (loaded: number, total: number | null) => void }} [options]
 */
export async function read(url, wayOut, { signal, cache = "no-store", onBytes } = {}) {
  /** @param {any} cause @returns {never} */
  const fail = (cause) => {
    signal?.throwIfAborted();
    const reason =
      cause.code === "ENOENT" ? "it does not exist" : (cause.cause?.message ?? cause.message);
    throw new EdwardError("damaged", `cannot read ${nameOf(url)}: ${reason}.\n${wayOut}`);
  };
  if (builtIn && url.protocol === "file:") {
    const blob = new Blob([
      await builtIn("node:fs/promises").readFile(url, { signal }).catch(fail),
    ]);
    onBytes?.(blob.size, blob.size);
    return { blob, headers: new Headers() };
  }
  const { ok, status, headers, body } = await fetch(url, { signal, cache }).catch(fail);
  if (!ok || !body) return fail({ message: `the server answered ${status}` });
  // As the servers of single-page apps do for any file that they lack.
  if (headers.get("content-type")?.startsWith("text/html"))
    fail({ message: "the server sent a web page" });
  const total = headers.has("content-encoding") ? 0 : Number(headers.get("content-length"));
  const parts = [];
  for (let loaded = 0, reader = body.getReader(); ;) {
    const { done, value } = await reader.read().catch(fail);
    if (done) return { blob: new Blob(parts), headers };
    parts.push(value);
    loaded += value.length;
    onBytes?.(loaded, loaded <= total ? total : null);
  }
}

/** One of the package's files. @param {URL} url */
export async function readOwn(url) {
  const wayOut = "Serve all of the package's files, and check the connection.";
  return (await read(url, wayOut, { cache: "default" })).blob;
}
