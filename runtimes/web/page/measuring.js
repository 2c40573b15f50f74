/** The measurement of both the page's button and `edward bench --device browser`. */

/**
 * The document of `edward bench --json`, for one bundle.
 * @param {import("./src/index.js").Translator} translator It has this bundle alone.
 * @param {import("./routes.js").Listed} bundle
 * @param {string[]} sentences
 * @param {import("./src/index.js").ProfileOptions} options
 */
export async function measure(translator, bundle, sentences, options) {
  const profile = await translator.profile(sentences, { ...options, device: "browser" });
  const own = { bundle: bundle.name, bytes: bundle.bytes, runtime: "webassembly" };
  return { ...profile, results: profile.results.map((row) => ({ ...row, ...own })) };
}
