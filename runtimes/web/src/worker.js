// The worker: it answers each request with any pieces of a stream, and then a value or an error.
import { EdwardError } from "./errors.js";
import { Library } from "./library.js";
import { builtIn, readOwn } from "./platform.js";
import { Session } from "./session.js";

/** @import { Reply, Request } from "./thread.js" */

/** @type {{ postMessage(reply: Reply): void, onmessage: unknown }} */
const port = /** @type {any} */ (builtIn?.("node:worker_threads").parentPort ?? globalThis);
/** @type {Session} */
let session;

port.onmessage = async (
  /** @type {MessageEvent<Request & { module: WebAssembly.Module }>} */ { data },
) => {
  try {
    session ??= new Session(await Library.instantiate(data.module), (piece) =>
      port.postMessage({ piece }),
    );
    if (data.detector)
      session.detector ??= await session.copy(await readOwn(new URL(data.detector)));
    port.postMessage({
      value: await Reflect.apply(session[data.method], session, data.parameters),
    });
  } catch (error) {
    const isOurs = error instanceof EdwardError;
    port.postMessage(
      isOurs ? { kind: error.kind, message: error.message } : { crash: String(error) },
    );
  }
};
