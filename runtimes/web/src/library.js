// The C library in WebAssembly: its memory, its calls, and the callbacks that it is given.
import { EdwardError } from "./errors.js";

/** @import { ErrorKind } from "./index.d.ts" */

/** @type {Record<number, ErrorKind>} By `edward_status`. */
const KINDS = {
  2: "badArgument",
  3: "damaged",
  4: "unsupported",
  5: "outOfMemory",
  7: "otherLanguage",
};
const CACHE_LINE = 64;
const NO_SUCH_CALL = 52; // ENOSYS
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Library {
  /** @type {number[]} What `scoped` will free. */
  #scratch = [];

  /** @param {WebAssembly.Module} module */
  static async instantiate(module) {
    // Its whole operating system is a clock and an empty environment.
    /** @type {Record<string, (...parameters: number[]) => unknown>} */
    const system = {
      clock_time_get(_clock, _precision, time) {
        library.view.setBigUint64(time, BigInt(Math.round(performance.now() * 1e6)), true);
      },
      environ_sizes_get(count, size) {
        library.write(count, [0]);
        library.write(size, [0]);
      },
      environ_get() {},
      emscripten_notify_memory_growth() {},
      proc_exit() {
        throw new WebAssembly.RuntimeError("the library aborted");
      },
    };
    /** @type {Record<string, WebAssembly.ModuleImports>} */
    const imports = {};
    for (const { module: from, name } of WebAssembly.Module.imports(module)) {
      const refuse = () => (from === "env" ? -NO_SUCH_CALL : NO_SUCH_CALL);
      (imports[from] ??= {})[name] = system[name] ?? refuse;
    }
    const library = new Library(await WebAssembly.instantiate(module, imports));
    library.functions._initialize();
    return library;
  }

  /** @param {WebAssembly.Instance} instance */
  constructor({ exports }) {
    this.functions = /** @type {Record<string, (...parameters: number[]) => number>} */ (exports);
    this.memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.table = /** @type {WebAssembly.Table} */ (exports.__indirect_function_table);
  }

  /** Like `bytes`, it is valid only until the memory grows. */
  get view() {
    return new DataView(this.memory.buffer);
  }

  /** @param {number} address @param {number} [size] */
  bytes(address, size) {
    return new Uint8Array(this.memory.buffer, address, size);
  }

  /** Calls a function that returns a status. @param {string} name @param {number[]} parameters */
  call(name, ...parameters) {
    const status = this.functions[name](...parameters);
    if (!status) return;
    throw new EdwardError(
      KINDS[status] ?? "failed",
      this.string(this.functions.edward_last_error()),
    );
  }

  /** Memory that stays until it is given to `edward_free`. @param {number} size */
  allocate(size) {
    const address = size < 2 ** 31 && this.functions.memalign(CACHE_LINE, size);
    if (address) return address;
    throw new EdwardError("outOfMemory", "memory ran out.\nUse a smaller bundle, or fewer.");
  }

  /**
   * Afterwards, frees what `work` gave to `own` or made with `struct`, `text` or `cString`.
   * @template T @param {() => T} work
   */
  scoped(work) {
    const first = this.#scratch.length;
    try {
      return work();
    } finally {
      for (const address of this.#scratch.splice(first)) this.functions.edward_free(address);
    }
  }

  /** @param {number} address */
  own(address) {
    this.#scratch.push(address);
    return address;
  }

  /** A struct or an array, as its 32-bit fields. @param {number[]} fields */
  struct(fields) {
    const address = this.own(this.allocate(4 * fields.length));
    this.write(address, fields);
    return address;
  }

  /** One that begins with `struct_size`. @param {number[]} fields The others. */
  sized(fields) {
    return this.struct([4 * (fields.length + 1), ...fields]);
  }

  /** The fields of an `edward_text`. @param {string} string */
  text(string) {
    const bytes = encoder.encode(string + "\0");
    const address = this.own(this.allocate(bytes.length));
    this.bytes(address).set(bytes);
    return [address, bytes.length - 1];
  }

  /** @param {string | undefined} string */
  cString(string) {
    return string === undefined ? 0 : this.text(string)[0];
  }

  /** @param {number} address @param {number[]} fields */
  write(address, fields) {
    new Uint32Array(this.memory.buffer, address).set(fields);
  }

  /** @param {number} address @param {number} count */
  read(address, count) {
    return Array.from(new Uint32Array(this.memory.buffer, address, count));
  }

  /** @param {number} address */
  string(address, size = this.bytes(address).indexOf(0)) {
    return decoder.decode(this.bytes(address, size));
  }

  /** @param {number} address Of an `edward_text`. */
  stringAt(address) {
    const [data, size] = this.read(address, 2);
    return this.string(data, size);
  }

  /**
   * A function pointer, for good. The table takes only what a module exports, so one is made that
   * exports its import.
   * @param {(...parameters: number[]) => unknown} run @param {number} [results] 0 for void.
   */
  callback(run, results = 1) {
    const integers = (/** @type {number} */ count) => [count, ...Array(count).fill(0x7f)];
    const type = [0x60, ...integers(run.length), ...integers(results)];
    const sections = [
      [1, type],
      [2, [0, 0, 0, 0]],
      [7, [0, 0, 0]],
    ];
    const bytes = sections.flatMap(([id, entry]) =>
      [id, [1, entry].flat().length, 1, entry].flat(),
    );
    const module = new WebAssembly.Module(
      Uint8Array.of(...encoder.encode("\0asm\x01\0\0\0"), ...bytes),
    );
    return this.table.grow(1, new WebAssembly.Instance(module, { "": { "": run } }).exports[""]);
  }
}
