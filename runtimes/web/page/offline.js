/** The service worker. It keeps the page's own files, and the package keeps the bundles. */

/** @type {any} TypeScript cannot know a page's globals and a service worker's at once. */
const worker = self;
const PATIENCE_MS = 3000; // A network that takes longer is as good as none.
const opened = () => caches.open(`edward-page ${worker.registration.scope}`);

async function keepMissing() {
  const [cache, site] = [await opened(), await (await fetch("site.json")).json()];
  const keep = async (/** @type {string} */ name) => (await cache.match(name)) ?? cache.add(name);
  await Promise.all(["./", "site.json", ...site.offline].map(keep));
}

/** The network comes first, so that an old site never hides a new one. @param {Request} request */
async function answer(request) {
  const cache = await opened();
  const name = request.url.split(/[?#]/)[0];
  const kept = request.method === "GET" && (await cache.match(name));
  if (!kept) return fetch(request);
  /** @type {Promise<undefined>} */
  const timeout = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  const response = await Promise.race([fetch(request).catch(() => undefined), timeout]);
  if (!response || response.status >= 500) return kept;
  if (response.ok) cache.put(name, response.clone()).catch(() => {});
  return response;
}

worker.oninstall = (/** @type {any} */ event) =>
  event.waitUntil(keepMissing().then(() => worker.skipWaiting()));

worker.onfetch = (/** @type {any} */ event) => {
  event.respondWith(answer(event.request));
  // A newer site may have more files.
  if (event.request.mode === "navigate") event.waitUntil(keepMissing().catch(() => {}));
};
