// Follows the server's state, and knows whether what the page shows is current.

/** The server answers at least once a second, so after this long the state is out of date. */
const SILENCE_LIMIT = 3500;
const POLL_TIMEOUT = 10_000;
const RETRY_INTERVAL = 1000;
/** The least time between two redraws. */
const FRAME_INTERVAL = 60;
/** The server ignores a request that takes longer to arrive, so none takes effect after the page has given up. */
const REQUEST_DEADLINE = 4000;
const RESPONSE_TIMEOUT = REQUEST_DEADLINE + 1000;

export const token = new URLSearchParams(location.search).get("token") ?? "";
const headers = { authorization: `Bearer ${token}` };
/** The server's uptime minus this page's, or a little less. */
let clockOffset = 0;
/** @type {Connection} */
let connection = "connected";

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {string} path @param {unknown} body @returns {Promise<Objection | null>} */
export async function post(path, body) {
  if (connection === "closed" || connection === "expired")
    return { field: "", message: "this console has ended" };
  const deadline = Math.max(0, Math.round(clockOffset + performance.now() + REQUEST_DEADLINE));
  try {
    const signal = AbortSignal.timeout(RESPONSE_TIMEOUT);
    const response = await fetch(`${path}?deadline=${deadline}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      signal,
    });
    return await response.json();
  } catch {
    const message =
      "the console did not answer. Unless the timeline shows it, it did not arrive, and it will not take effect later";
    return { field: "", message };
  }
}

/**
 * Calls `show` with each new state, and again if the connection changes. Each state is whole, so nothing is missed after a gap.
 * @param {(state: State) => void} show
 */
export async function follow(show) {
  /** @type {State | undefined} */
  let state;
  let silenceTimer = 0;
  const update = (/** @type {Connection} */ next) => {
    connection = next;
    if (state) show({ ...state, connection });
  };
  for (;;) {
    const [sentAt, isFirst] = [performance.now(), !state];
    try {
      const query = state && connection === "connected" ? `?after=${state.version}` : "";
      const response = await fetch(`/state${query}`, {
        headers,
        signal: AbortSignal.timeout(POLL_TIMEOUT),
      });
      if (response.status === 401) {
        clearTimeout(silenceTimer);
        return update("expired");
      }
      state = /** @type {State} */ (await response.json());
    } catch {
      if (connection === "connected") update("lost");
      await sleep(RETRY_INTERVAL);
      continue;
    }
    // A response that was delayed has old figures, and an `uptime` that would expire the next command.
    if (!isFirst && performance.now() - sentAt > SILENCE_LIMIT) {
      update("lost");
      continue;
    }
    clockOffset = state.uptime - performance.now();
    clearTimeout(silenceTimer);
    if (!state.is_closed) silenceTimer = setTimeout(() => update("lost"), SILENCE_LIMIT);
    update(state.is_closed ? "closed" : "connected");
    await sleep(state.is_closed ? RETRY_INTERVAL : FRAME_INTERVAL);
  }
}
