// A contestant in Node, which answers as `take_turns` does: our npm package, or Firefox's engine.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";

/**
 * @typedef {object} Config As in webassembly.py.
 * @property {"edward" | "bergamot"} engine
 * @property {string} package
 * @property {string[]} files
 * @property {string} direction
 * @property {number} length_factor
 *
 * @typedef {(config: Config) => Promise<(sentences: string[]) => Promise<string[]>>} Load
 */

/** @type {Load} */
async function edward(config) {
  const { Translator } = await import(pathToFileURL(join(config.package, "index.js")).href);
  const translator = await Translator.load(config.files, { cache: false });
  // Text handling would cut short the loops of random weights.
  const raw = config.length_factor > 0;
  return (sentences) => translator.translateBatch(sentences, config.direction, { raw });
}

/** Without its worker, and with the settings of its own wrapper but for alignments. @type {Load} */
async function bergamot(config) {
  const path = join(config.package, "worker/bergamot-translator-worker");
  const script = runInThisContext(
    `(Module, require, __dirname) => { ${readFileSync(`${path}.js`)}\n}`,
  );
  /** @type {any} */
  const module = {
    /** Only Firefox has built-in matrix kernels. @param {any} imports @param {Function} accept */
    instantiateWasm(imports, accept) {
      const fallback = (/** @type {string} */ name) =>
        name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()) + "Fallback";
      const gemm = new Proxy(
        {},
        {
          get:
            (_, name) =>
            (/** @type {number[]} */ ...given) =>
              module.asm[fallback(String(name))](...given),
        },
      );
      WebAssembly.instantiate(readFileSync(`${path}.wasm`), { ...imports, wasm_gemm: gemm }).then(
        ({ instance }) => accept(instance),
      );
    },
  };
  await new Promise((resolve) => {
    module.onRuntimeInitialized = resolve;
    script(module, createRequire(import.meta.url), dirname(path));
  });
  const [weights, pieces, shortlist] = config.files.map((file) => {
    const bytes = readFileSync(file);
    const memory = new module.AlignedMemory(bytes.length, 256);
    memory.getByteArrayView().set(bytes);
    return memory;
  });
  const vocabularies = new module.AlignedMemoryList();
  vocabularies.push_back(pieces);
  const settings = {
    "beam-size": 1,
    "cpu-threads": 0,
    "gemm-precision": "int8shiftAlphaAll",
    "max-length-break": 128,
    "max-length-factor": config.length_factor,
    "mini-batch-words": 1024,
    quiet: true,
    "quiet-translation": true,
    "skip-cost": true,
    workspace: 128,
  };
  const model = new module.TranslationModel(
    JSON.stringify(settings),
    weights,
    shortlist,
    vocabularies,
    null,
  );
  const service = new module.BlockingService({ cacheSize: 0 });
  return async (sentences) => {
    const [texts, options] = [new module.VectorString(), new module.VectorResponseOptions()];
    for (const sentence of sentences) {
      texts.push_back(sentence);
      options.push_back({ alignment: false, html: false, qualityScores: false });
    }
    const responses = service.translate(model, texts, options);
    const translations = sentences.map((_, at) => responses.get(at).getTranslatedText());
    for (const object of [texts, options, responses]) object.delete();
    return translations;
  };
}

/** @template T @param {() => Promise<T>} work */
async function timed(work) {
  const [began, cpuBegan] = [performance.now(), process.cpuUsage()];
  const value = await work();
  const { user, system } = process.cpuUsage(cpuBegan);
  return { value, seconds: (performance.now() - began) / 1e3, cpu_seconds: (user + system) / 1e6 };
}

function peakBytes() {
  // On Linux, getrusage would report the peak of the process that started this one.
  if (process.platform !== "linux") return 1024 * process.resourceUsage().maxRSS;
  return 1024 * parseInt(readFileSync("/proc/self/status", "utf8").split("VmHWM:")[1]);
}

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
/** @type {Config} */
const config = JSON.parse((await lines.next()).value);
const { value: translate, seconds: load_seconds } = await timed(() =>
  ({ edward, bergamot })[config.engine](config),
);
for await (const line of lines) {
  const turn = JSON.parse(line);
  const calls = [];
  for (const sentences of turn.until_first_token ? [] : turn.calls) {
    const { value: translations, ...times } = await timed(() => translate(sentences));
    // In words, since neither tells its tokens.
    calls.push({
      ...times,
      translations,
      lengths: translations.map((text) => text.split(" ").length),
    });
  }
  const engine = `${config.engine} in Node ${process.version}`;
  console.log(JSON.stringify({ calls, engine, load_seconds, peak_rss_bytes: peakBytes() }));
}
