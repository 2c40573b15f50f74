/** @import * as Public from "./index.d.ts" */

export class EdwardError extends Error {
  name = "EdwardError";

  /**
   * @param {Public.ErrorKind} kind
   * @param {string} message The fact and, mostly, a line break and the way out.
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}
