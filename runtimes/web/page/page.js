/** What the page's controls do. */
import { translatorFor } from "./loading.js";
import { measure } from "./measuring.js";
import { bundlesOf, legsOf, nearest, routesBetween } from "./routes.js";
import * as views from "./views.js";

/** @typedef {import("./routes.js").Leg} Leg */

const { find, nameOf, report, say, tagOf } = views;
const [from, to, model] = ["from", "to", "model"].map((id) => find(id, HTMLSelectElement));
const [swap, copy, timing] = ["swap", "copy", "measure"].map((id) => find(id, HTMLButtonElement));
const source = find("source", HTMLTextAreaElement);
const target = find("target", HTMLOutputElement);

// Cancelling can cost the worker, with its cache of sentences. So a short call may finish.
const GRACE_MS = 1000;
// A text's first letters look like any language. So they change it only after a pause.
const FIRST_LETTERS = 20;
const PAUSE_MS = 700;

/** @type {Leg[]} */
let legs = [];
/** The route that is shown. It stays while a text's language cannot be told. @type {Leg[]} */
let route = [];
/** The last one that translated. @type {Leg[] | undefined} */
let working;
/** @type {{abort: AbortController, isStale: boolean} | undefined} */
let running;
/** Settles once the translation has caught up with the controls. */
let caughtUp = Promise.resolve();
/** Whether the target gives way to a text that is already in its language. */
let mayTurn = true;

/** @param {HTMLSelectElement} select */
const languagesIn = (select) => [...select.options].map(({ value }) => value).filter(Boolean);

/** @param {string} one @param {string} other */
const noModel = (one, other) => `No model here translates ${nameOf(one)} into ${nameOf(other)}.`;

/** Takes the model that is chosen, or else the first. @param {Leg[][]} routes */
function choose(routes) {
  const names = routes.map((way) =>
    bundlesOf(way)
      .map(({ name }) => name)
      .join(" + "),
  );
  const chosen = Math.max(0, names.indexOf(model.value));
  model.replaceChildren(...names.map((name, at) => new Option(name, name, false, at === chosen)));
  model.hidden = routes.length < 2;
  route = routes[chosen];
  find("bundles", HTMLElement).replaceChildren(...route.map(views.bundleCard));
}

/** Unlike the call, the download goes on when `signal` aborts. @param {AbortSignal} signal */
async function translator(signal) {
  /** @type {Promise<never>} */
  const aborted = new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
  signal.throwIfAborted();
  return Promise.race([translatorFor(route), aborted]);
}

/** @param {string} text @param {AbortSignal} signal */
async function sourceLanguage(text, signal) {
  const detects = !from.value && text.trim();
  const detected = detects && (await (await translator(signal)).detect(text, { signal }));
  if (detected && text.length < FIRST_LETTERS && !nearest(detected, [route[0].from])) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (running?.isStale) running.abort.abort();
    signal.throwIfAborted();
  }
  from.options[0].text = detected ? `${nameOf(detected)} (auto)` : "Auto-detect";
  if (from.value) return from.value;
  const sources = [route[0].from, ...languagesIn(from)];
  if (detected) return nearest(detected, [...sources, to.value]) ?? detected;
  return sources.find((one) => routesBetween(legs, one, to.value).length) ?? to.value;
}

/** Moves the target off `language`, back to where it came from if it can. @param {string} language */
function turnFrom(language) {
  const targets = languagesIn(to).filter((one) => routesBetween(legs, language, one).length);
  to.value = nearest(route[0].from, targets) ?? targets[0] ?? to.value;
}

/** @param {import("./src/index.js").Details} translation @param {string} language */
function show(translation, language) {
  target.replaceChildren(views.markedText(translation));
  target.lang = tagOf(language);
  find("doubts", HTMLElement).hidden = !target.querySelector("mark");
  Object.assign(copy, { disabled: !translation.text.trim(), textContent: "Copy" });
}

/** @param {string} text @param {AbortSignal} signal */
async function translate(text, signal) {
  const language = await sourceLanguage(text, signal);
  source.lang = tagOf(language);
  if (mayTurn && nearest(language, [to.value])) turnFrom(language);
  const into = to.value;
  const routes = routesBetween(legs, language, into);
  if (routes.length) {
    choose(routes);
    const direction = `${language}-${into}`;
    show(await (await translator(signal)).translateDetailed(text, direction, { signal }), into);
    working = route;
    say("");
  } else if (nearest(language, [into])) {
    show({ text, sentences: [] }, into);
    say(`This is ${nameOf(language)} already.`);
  } else {
    throw new Error(noModel(language, into));
  }
}

/** One call at a time: keys that come during it are served together by the next. */
function refresh() {
  if (!running) return (caughtUp = catchUp());
  const { abort } = Object.assign(running, { isStale: true });
  setTimeout(() => abort.abort(), GRACE_MS);
}

async function catchUp() {
  target.setAttribute("aria-busy", "true");
  do {
    running = { abort: new AbortController(), isStale: false };
    const { signal } = running.abort;
    await translate(source.value, signal).catch((error) => {
      if (signal.aborted) return;
      if (working && working !== route) choose([working]); // Detection needs one that loads.
      show({ text: "", sentences: [] }, to.value);
      report(error);
    });
  } while (running.isStale);
  running = undefined;
  target.setAttribute("aria-busy", "false");
}

/** Choosing the source's language swaps the two. */
function chooseTarget() {
  mayTurn = false;
  if (from.value === to.value)
    from.value = nearest(route.at(-1)?.to ?? "", languagesIn(from)) ?? "";
  return refresh();
}

function swapLanguages() {
  // The route lags behind the controls while a call runs, and where there is none.
  const other = from.value || route[0].from;
  const one = nearest(other, [to.value]) ? route[route.length - 1].to : to.value;
  const [newFrom, newTo] = [nearest(one, languagesIn(from)), nearest(other, languagesIn(to))];
  if (!newFrom || !newTo || !routesBetween(legs, newFrom, newTo).length) {
    return say(noModel(one, other), true);
  }
  if (!running && target.value && to.value === one) source.value = target.value;
  [from.value, to.value] = [newFrom, newTo];
  return refresh();
}

async function copyTranslation() {
  // Only a secure page has a clipboard, and a phone may have come by plain http.
  if (navigator.clipboard) await navigator.clipboard.writeText(target.value);
  else {
    getSelection()?.selectAllChildren(target);
    if (!document.execCommand("copy")) return;
  }
  copy.textContent = "Copied";
}

/** @param {Leg} leg */
async function measureLeg(leg) {
  const { bundle, direction } = leg;
  const packaged = bundle.sentences[direction];
  const sentences = packaged.length ? packaged : source.value.split("\n");
  if (!sentences.join("").trim()) throw new Error(`Type some ${nameOf(leg.from)} to measure with.`);
  return measure(await translatorFor([leg]), bundle, sentences, { direction });
}

async function measureRoute() {
  const [controls, label] = [find("translator", HTMLElement), timing.textContent];
  if (controls.inert) return;
  controls.inert = model.disabled = true; // Translating meanwhile would slow it down.
  timing.textContent = "Measuring…";
  try {
    await caughtUp;
    const profiles = [];
    for (const leg of route) profiles.push(await measureLeg(leg));
    const results = profiles.flatMap((profile) => profile.results);
    const cards = route.map((leg, at) => views.timingCard(leg, results[at]));
    find("timings", HTMLElement).replaceChildren(...cards);
    const save = find("save", HTMLAnchorElement);
    URL.revokeObjectURL(save.href);
    const json = JSON.stringify({ ...profiles[0], results }, null, 2);
    save.href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
    find("saving", HTMLElement).hidden = false;
  } finally {
    controls.inert = model.disabled = false;
    timing.textContent = label;
  }
}

async function start() {
  // Unless a server says otherwise, a browser would go on using the old list, even on a reload.
  legs = legsOf((await (await fetch("site.json", { cache: "no-cache" })).json()).bundles);
  from.append(new Option("Auto-detect", ""), ...views.optionsFor(legs.map((leg) => leg.from)));
  to.append(...views.optionsFor(legs.map((leg) => leg.to)));
  const first = legs.find((leg) => nearest(navigator.language, [leg.to])) ?? legs[0];
  to.value = first.to;
  choose([[first]]);

  source.oninput = from.onchange = () => ((mayTurn = true), refresh());
  to.onchange = chooseTarget;
  model.onchange = refresh;
  swap.onclick = swapLanguages;
  copy.onclick = () => copyTranslation().catch(report);
  timing.onclick = () => measureRoute().catch(report);
  await refresh();
  // Only a secure page has one, and not in every private window.
  await navigator.serviceWorker?.register("offline.js").catch(() => {});
}

start().catch(report);
