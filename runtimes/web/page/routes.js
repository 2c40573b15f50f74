/** Which bundles a pair of languages needs, so that the page downloads no others. */

/**
 * A bundle, as site.json lists it.
 * @typedef {object} Listed
 * @property {string} name
 * @property {string} url
 * @property {string} manifestSha256
 * @property {number} bytes
 * @property {string} precision
 * @property {string} licence
 * @property {string[]} credits
 * @property {Record<string, Scores | null>} directions What the gate measured in each.
 * @property {Record<string, string[]>} sentences What each direction is timed with; maybe none.
 *
 * @typedef {{bleu: number, chrf: number, sentences: number, corpus: string, passed: boolean}} Scores
 * @typedef {{bundle: Listed, direction: string, from: string, to: string}} Leg
 */

/** @param {string} language */
const baseOf = (language) => language.split(/[-_]/)[0].toLowerCase();

/** The same language, or else another variety of it. @param {string} language @param {string[]} known */
export const nearest = (language, known) =>
  known.find((one) => one === language.replaceAll("-", "_")) ??
  known.find((one) => baseOf(one) === baseOf(language));

/** @param {Listed[]} bundles @returns {Leg[]} */
export function legsOf(bundles) {
  return bundles.flatMap((bundle) =>
    Object.keys(bundle.directions).map((direction) => {
      const [from, to] = direction.split("-");
      return { bundle, direction, from, to };
    }),
  );
}

/**
 * Each bundle that has the direction, or else each way through English.
 * @param {Leg[]} legs @param {string} from @param {string} to @returns {Leg[][]}
 */
export function routesBetween(legs, from, to) {
  const direct = legs.filter((leg) => leg.from === from && leg.to === to);
  if (direct.length || baseOf(from) === baseOf(to)) return direct.map((leg) => [leg]);
  const into = legs.filter((leg) => leg.from === from && baseOf(leg.to) === "en");
  const outOf = legs.filter((leg) => baseOf(leg.from) === "en" && leg.to === to);
  return into.flatMap((first) => outOf.map((second) => [first, second])).filter(needsAll);
}

/** Of two bundles with the same leg, the library might not use the one shown. @param {Leg[]} route */
const needsAll = (route) =>
  route.every((leg) =>
    bundlesOf(route).every(
      (bundle) => bundle === leg.bundle || !(leg.direction in bundle.directions),
    ),
  );

/** @param {Leg[]} route */
export const bundlesOf = (route) => [...new Set(route.map((leg) => leg.bundle))];
