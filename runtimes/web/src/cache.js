// Downloads that a browser keeps. Unlike the Cache API, IndexedDB also serves a page on plain http.

/** @typedef {{ files: Map<string, Blob>, version: string }} Kept */

const DATABASE = "edward-nmt";
const STORE = "bundles";

/** @param {string} url @returns {Promise<Kept | undefined>} */
export const recall = (url) => transact("readonly", (store) => store.get(url));

/** @param {string} url @param {Kept} kept */
export const keep = (url, kept) => transact("readwrite", (store) => store.put(kept, url));

export const forgetAll = () => transact("readwrite", (store) => store.clear());

/**
 * Where storage is missing, forbidden or full, nothing is kept.
 * @param {IDBTransactionMode} mode @param {(store: IDBObjectStore) => IDBRequest} ask
 */
async function transact(mode, ask) {
  /** @type {IDBDatabase | undefined} */
  let database;
  try {
    const opening = indexedDB.open(DATABASE);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
    database = opening.result;
    const transaction = database.transaction(STORE, mode);
    const request = ask(transaction.objectStore(STORE));
    await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
    return request.result;
  } catch {
    return undefined;
  } finally {
    database?.close();
  }
}
