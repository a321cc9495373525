// Calls the worker that served the page, and says so in a banner for as long as that fails.

import { h, patch } from "./dom.js";

/** @typedef {{ body?: unknown, signal?: AbortSignal }} Options A body is sent as JSON, but a Blob as it is. */

// The page's own URL may hold a login, which fetch refuses.
const root = new URL("..", location.origin + location.pathname);
const pollPatience = 15_000;

export class ApiError extends Error {
  /**
   * @param {number} status is 0 if nothing answered.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether it is the worker that is at fault, rather than the call. */
  get isOutage() {
    return this.status === 0 || this.status === 401 || this.message.startsWith("Worker is still starting");
  }
}

/**
 * A template tag that percent-encodes its values: path`connectors/${name}/pause`.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * Returns a successful response with its body unread, and throws an {@link ApiError} for any other.
 * @param {string} method
 * @param {string} target has no leading slash.
 * @param {Options} [options]
 */
export async function request(method, target, { body, signal } = {}) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  const silence = new ApiError(0, "The worker is not answering.");
  const content = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(new URL(target, root), { method, headers, body: content, signal }).catch((error) => {
    throw error.name === "AbortError" ? error : silence;
  });
  if (response.ok) return response;
  /** @type {{ message?: string } | undefined} */
  const failure = await response.json().catch(() => undefined);
  throw failure?.message ? new ApiError(response.status, failure.message) : silence; // A proxy has answered in its place.
}

/**
 * Makes a call and returns its JSON, if it has any. Annotate the result with its type from wire.d.ts.
 * @template [Reply=void]
 * @param {string} method
 * @param {string} target has no leading slash.
 * @param {Options} [options]
 * @returns {Promise<Reply>}
 */
export async function call(method, target, options) {
  const text = await (await request(method, target, options)).text();
  return text ? JSON.parse(text) : /** @type {Reply} */ (undefined);
}

/**
 * Gets a target now and again after each interval, until the signal is aborted. It rests while the tab is hidden.
 * An outage goes to the banner, and any other error to `fail`.
 * @template Reply
 * @param {string} target
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {number} [options.every]
 * @param {() => boolean} [options.when] says whether there is anything to ask for at present.
 * @param {(reply: Reply) => void} options.show
 * @param {(error: ApiError) => void} options.fail
 * @returns {() => void} asks again at once, as after a change.
 */
export function poll(target, { signal, every = 2000, when = () => true, show, fail }) {
  let timer = 0;
  let latest = 0;

  function rest() {
    timer = setTimeout(() => document.hidden || ask(), every);
  }

  async function ask() {
    clearTimeout(timer);
    if (signal.aborted) return;
    if (!when()) return rest();
    const turn = ++latest;
    /** @type {Promise<Reply>} */
    const asked = call("GET", target, { signal: AbortSignal.any([signal, AbortSignal.timeout(pollPatience)]) });
    const reply = await asked.catch((error) => (error instanceof ApiError ? error : new ApiError(0, "The worker's answer broke off.")));
    if (signal.aborted || turn !== latest) return;
    rest();

    if (!(reply instanceof ApiError)) {
      announce(undefined);
      show(reply);
    } else if (reply.isOutage) {
      announce(reply);
      if (reply.status === 401) clearTimeout(timer); // Each try would prompt for the login again.
    } else {
      announce(undefined);
      fail(reply);
    }
  }

  document.addEventListener("visibilitychange", () => document.hidden || ask(), { signal });
  signal.addEventListener("abort", () => announce(undefined)); // The next page may have no poll to take the banner down.
  ask();
  return ask;
}

/** @param {ApiError | undefined} outage */
function announce(outage) {
  const advice = outage?.status === 401 ? "Reload the page to log in." : "This page will catch up by itself once it is back.";
  document.body.classList.toggle("stale", outage !== undefined);
  patch(/** @type {Element} */ (document.getElementById("outage")), outage && h("p", {}, h("strong", {}, outage.message), " ", advice));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
