// The right column of a game day: how it stands, and who has done what.
import { act, canAct, group, isOver, piece } from "tipover/api.js";
import { token } from "tipover/connection.js";
import { html, prose } from "tipover/dom.js";
import { clock } from "tipover/format.js";
import { field, form, input } from "tipover/forms.js";

/** @type {Record<string, string | undefined>} */
const TONES = { healthy: "good", draining: "unsure", inconclusive: "quiet" };

/** @param {string} tone @param {string} sign @param {string} name @param {string} that @param {string} reads */
const line = (tone, sign, name, that, reads) =>
  html(
    "li",
    { class: "check" },
    html("b", { class: tone }, sign),
    html(
      "div",
      {},
      name,
      html("p", { class: "quiet" }, that, ": ", html("b", { class: tone }, reads)),
    ),
  );

const ending = () =>
  piece(
    html("div", { role: "status" }),
    ({ phase, trouble, saved }, { connection }) => ({
      isSaving: phase === "ending",
      trouble,
      saved,
      isServed: connection === "connected",
    }),
    ({ isSaving, trouble, saved, isServed }) => {
      const link = (/** @type {string} */ file, /** @type {string} */ text) =>
        html("a", { href: `/${file}?token=${encodeURIComponent(token)}`, target: "_blank" }, text);
      return [
        trouble && html("p", { class: "notice bad" }, prose(trouble)),
        isSaving && html("p", { class: "notice" }, "Judging the day and saving it…"),
        saved &&
          html(
            "div",
            { class: "notice", id: "saved" },
            saved.Ok
              ? ["Saved in ", html("code", {}, saved.Ok)]
              : html("b", { class: "bad" }, `Not saved: ${saved.Err}.`),
            isServed &&
              html(
                "p",
                { class: "row" },
                canAct &&
                  saved.Err &&
                  html("button", { id: "save", onclick: () => act({ do: "save" }) }, "Save again"),
                link("report.html", "The report"),
                canAct && link("replay.toml", "The replay"),
              ),
          ),
      ];
    },
  );

const verdict = () =>
  piece(
    html("div", { id: "verdict" }),
    (day) => ({ judged: day.judged, isFinal: day.phase === "ended" }),
    ({ judged, isFinal }) => [
      html(
        "h2",
        {},
        !judged
          ? "No verdict yet"
          : isFinal
            ? "The verdict "
            : `Had it ended at ${clock(judged.until)} `,
        judged &&
          html("span", { class: `verdict ${TONES[judged.verdict] ?? "bad"}` }, judged.verdict),
      ),
      judged && html("p", {}, prose(judged.evidence)),
    ],
  );

const checks = () =>
  piece(
    html("div"),
    ({ expectations, stops }) => ({ expectations, stops }),
    ({ expectations, stops }) => [
      stops.length > 0 && html("h2", {}, "It stops if"),
      html(
        "ul",
        { class: "plain" },
        stops.map(({ name, that, reads, has_fired: hasFired }) =>
          line(hasFired ? "bad" : "quiet", hasFired ? "■" : "○", name, that, reads),
        ),
      ),
      expectations.length > 0 && html("h2", {}, "Expectations"),
      html(
        "ul",
        { class: "plain" },
        expectations.map(({ name, that, measured, passed, skipped }) =>
          line(
            skipped ? "quiet" : passed ? "good" : "bad",
            skipped ? "○" : passed ? "✓" : "✗",
            name,
            that,
            measured,
          ),
        ),
      ),
    ],
  );

const journal = () =>
  piece(
    html("ol", { class: "journal" }),
    (day) => day.journal,
    (entries) =>
      entries
        .toReversed()
        .map(({ at, who, did, note }) =>
          html(
            "li",
            {},
            html("time", {}, clock(at)),
            html(
              "span",
              {},
              html("b", {}, who),
              " ",
              prose(did),
              note && " ",
              note && html("q", {}, note),
            ),
          ),
        ),
  );

/** @returns {Piece} */
function notes() {
  const [who, text] = [
    html("input", { placeholder: "for the timeline", value: localStorage.getItem("who") }),
    input("text", "what you see or decide"),
  ];
  who.addEventListener("input", () => localStorage.setItem("who", who.value));
  const element = form(
    (values) => ({ do: "note", ...values }),
    [field("You are", who), field("Note", text), html("button", {}, "Add the note")],
    { otherwise: "text", onDone: () => (text.value = "") },
  );
  return { element, update: (day) => (element.hidden = isOver(day)) };
}

export const standing = () =>
  group(
    html("aside", { class: "card side", "aria-label": "How it stands", tabindex: 0 }),
    ending(),
    verdict(),
    checks(),
    html("h2", {}, "Timeline"),
    canAct && notes(),
    journal(),
    piece(
      html("p", { class: "quiet" }),
      (day) => day.earlier_entry_count,
      (count) => [
        count > 0 &&
          `The report also has the ${count === 1 ? "entry" : `${count} entries`} before these.`,
      ],
    ),
  );
