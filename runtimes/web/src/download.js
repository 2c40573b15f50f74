// From where a bundle is to its bytes, out of the cache if they are still the server's.
import { keep, recall } from "./cache.js";
import { EdwardError } from "./errors.js";
import { builtIn, nameOf, read, resolve } from "./platform.js";

/**
 * @import { Source } from "./index.d.ts"
 *
 * @typedef {{ url: URL, manifestSha256?: string }} Place A folder's path ends in "/".
 * @typedef {{ name: string, manifestSha256?: string, files: Map<string, Blob>, archive?: string }} Download
 * @typedef {{ signal?: AbortSignal, onBytes: (loaded: number, total: number | null) => void }} Watch
 */

const MANIFEST = "manifest.json";
const ARCHIVE = "bundle.zip"; // A zip is its download's only file.
const ZIP = /\.zip$/i;
const WAY_OUT =
  'Give a zip that `edward export --archive` wrote, or a bundle\'s folder with a "/" at its end.';
const ASKING_MS = 3000; // A server that takes longer is as good as none.

/** A folder on disk may hold several bundles. @param {Source} source @returns {Place[]} */
export function locate(source) {
  const isBare = typeof source === "string" || source instanceof URL;
  const { url: location, manifestSha256 } = isBare
    ? { url: source, manifestSha256: undefined }
    : source;
  const url = resolve(location);
  const fs = url.protocol === "file:" ? builtIn?.("node:fs") : undefined;
  if (!fs?.existsSync(url) || !fs.statSync(url).isDirectory()) return [{ url, manifestSha256 }];
  const folder = nameOf(url).replace(/\/?$/, "/");
  const isBundle = (/** @type {string} */ path) => fs.existsSync(path + MANIFEST);
  const inside = (isBundle(folder) ? [] : fs.readdirSync(folder).sort())
    .filter((name) => !name.startsWith("."))
    .map((name) => folder + name + (ZIP.test(name) ? "" : "/"))
    .filter((path) => isBundle(path) || (ZIP.test(path) && !isBundle(path.slice(0, -4) + "/")));
  return (inside.length ? inside : [folder]).map((path) => ({
    url: resolve(path),
    manifestSha256,
  }));
}

/**
 * Only a download that `check` accepts is kept, and a kept one that it refuses is fetched again.
 * @template T
 * @param {Place} place
 * @param {Watch & { cache: boolean }} options
 * @param {(download: Download) => Promise<T>} check
 */
export async function obtain({ url, manifestSha256 }, { cache, ...watch }, check) {
  const isFolder = url.pathname.endsWith("/");
  const accept = async (/** @type {Download["files"]} */ files) => {
    const download = {
      name: nameOf(url),
      manifestSha256,
      files,
      archive: isFolder ? undefined : ARCHIVE,
    };
    watch.onBytes(sizeOf(files), sizeOf(files));
    return { download, bytes: sizeOf(files), checked: await check(download) };
  };
  const first = isFolder ? fileIn(url, MANIFEST) : url;
  // A hash names the content, so a signed URL finds it again when its query changes.
  const key =
    cache && url.protocol.startsWith("http") ? (manifestSha256 ? nameOf(url) : url.href) : "";
  const kept = key ? await recall(key) : undefined;
  if (kept && (manifestSha256 || (await isCurrent(first, kept.version, watch.signal)))) {
    try {
      return await accept(kept.files);
    } catch (error) {
      if (!(error instanceof EdwardError)) throw error;
    }
  }
  const { blob, headers } = await read(first, WAY_OUT, isFolder ? { signal: watch.signal } : watch);
  const files = isFolder ? await readFolder(url, blob, watch) : new Map([[ARCHIVE, blob]]);
  const accepted = await accept(files);
  if (key) await keep(key, { files, version: versionOf(headers) });
  return accepted;
}

/** @param {URL} folder @param {Blob} manifest @param {Watch} watch */
async function readFolder(folder, manifest, { signal, onBytes }) {
  const files = new Map([[MANIFEST, manifest]]);
  const listed = listedFiles(await manifest.text());
  const total = listed.reduce((sum, [, file]) => sum + Number(file?.bytes), manifest.size) || null;
  for (const [name] of listed) {
    const before = sizeOf(files);
    const watch = {
      signal,
      onBytes: (/** @type {number} */ loaded) => onBytes(before + loaded, total),
    };
    files.set(
      name,
      (await read(fileIn(folder, name), "Copy or export the bundle again.", watch)).blob,
    );
  }
  return files;
}

/**
 * None, if the library will refuse the manifest anyway. It is the one to say why.
 * @param {string} manifest @returns {[string, { bytes: number }][]}
 */
function listedFiles(manifest) {
  try {
    const { target, files } = JSON.parse(manifest);
    const isInside = (/** @type {string} */ name) =>
      name.split("/").every((part) => !/^\.{0,2}$/.test(part));
    return target === "native" && Object.keys(files).every(isInside) ? Object.entries(files) : [];
  } catch {
    return [];
  }
}

/** @param {URL} folder @param {string} name */
function fileIn(folder, name) {
  return new URL(name.split("/").map(encodeURIComponent).join("/") + folder.search, folder);
}

/**
 * Offline, or while the server is down, the copy will do.
 * @param {URL} url @param {string} version @param {AbortSignal} [signal]
 */
async function isCurrent(url, version, signal) {
  signal?.throwIfAborted();
  const asking = new AbortController();
  const stop = () => asking.abort();
  signal?.addEventListener("abort", stop, { signal: asking.signal });
  setTimeout(stop, ASKING_MS);
  const ask = (/** @type {string} */ method) =>
    fetch(url, { method, signal: asking.signal, cache: "no-store" }).catch(() => undefined);
  const head = await ask("HEAD");
  // A signed URL or a CORS rule may allow only a GET, whose body is then dropped.
  const response = head?.ok ? head : await ask("GET");
  stop();
  if (!response || response.status > 501) return true;
  return response.ok && version !== "" && version === versionOf(response.headers);
}

/** A server that compresses makes its tag weak, but only for a GET. @param {Headers} headers */
function versionOf(headers) {
  return headers.get("etag")?.replace(/^W\//, "") ?? headers.get("last-modified") ?? "";
}

/** @param {Download["files"]} files */
function sizeOf(files) {
  return [...files.values()].reduce((sum, { size }) => sum + size, 0);
}
