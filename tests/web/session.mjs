// The package's binding on this thread, where its memory and its callbacks can be reached.
import { readdirSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { Library } = await import(pathToFileURL("package/library.js"));
const { Session } = await import(pathToFileURL("package/session.js"));

const c = await Library.instantiate(new WebAssembly.Module(readFileSync("package/edward.wasm")));
const pieces = [];
const session = new Session(c, (piece) => pieces.push(piece));
const blob = (path) => new Blob([readFileSync(path)]);
session.detector = await session.copy(blob("package/edward-languages.bin"));

function download(name) {
  return { name, files: new Map(readdirSync(name).map((file) => [file, blob(`${name}/${file}`)])) };
}

function orError(work) {
  try {
    return work();
  } catch (error) {
    return { error: error.message };
  }
}

/** The bytes that are still allocated after every kind of call on each text. */
export async function heldAfter(bundle, texts) {
  const asked = { direction: "de-en", terms: [["Haus", "home"]] };
  await session.open([download(bundle)], false);
  for (const text of texts) {
    session.translate([text], asked);
    session.stream(text, asked);
    session.translateDetailed(text, asked);
    session.detect(text, {});
    orError(() => session.translate([text], { direction: "no" }));
  }
  await session.lend([]);
  return c.scoped(() => {
    const info = c.struct(Array(10).fill(0));
    c.functions.mallinfo(info);
    return c.read(info, 10)[7]; // uordblks
  });
}

/** An `edward_backend` that writes the tokens of `answer(direction, ids)`. */
function scriptedBackend(answer, secondChoice) {
  const [rows, directions] = [[null], [null]];
  const load = c.callback((context, manifest, _files, _threads) => {
    [directions[context]] = JSON.parse(c.stringAt(manifest)).directions;
  });
  const begin = c.callback((context, source, row) => {
    const ids = c.read(...c.read(source, 2)).slice(0, -1);
    c.write(row, [rows.push([...answer(directions[context], ids)]) - 1]);
  });
  const step = c.callback((_context, row, _token, address, count) => {
    const logits = new Float32Array(c.memory.buffer, address, count).fill(0);
    logits[secondChoice()] = 1;
    logits[rows[row].length > 1 ? rows[row].shift() : rows[row][0]] = 50;
  });
  const fork = c.callback((_context, row, copy) => c.write(copy, [rows.push([...rows[row]]) - 1]));
  const end = c.callback((_context, _row) => {}, 0);
  const spawn = c.callback((_context) => directions.push(null) - 1);
  const name = c.cString("scripted");
  return c.sized([0, name, name, load, begin, step, fork, end, 0, spawn]);
}

/** What each of test_conformance.py's scripts gives. */
export async function play(scripts) {
  const results = [];
  let script, shown;
  session.backend = scriptedBackend(
    (direction, ids) => {
      shown.push([direction, ids]);
      return [...(script.answers[ids.join()] ?? ids), script.end];
    },
    () => script.second,
  );
  for (script of scripts) {
    const { text, asked } = script;
    await session.open(script.folders.map(download), false);
    shown = [];
    const result = orError(() => {
      const [translation] = session.translate([text], asked);
      const sources = [...shown];
      session.stream(text, asked);
      const details = session.translateDetailed(text, asked);
      const sentences = details.sentences.map(({ source, target, confidence }) => [
        text.slice(...source),
        details.text.slice(...target),
        confidence > 0.5,
      ]);
      return { translations: [translation, pieces.join(""), details.text], sources, sentences };
    });
    pieces.length = 0;
    results.push({ ...result, language: session.detect(text, { format: asked.format }) });
  }
  return results;
}
