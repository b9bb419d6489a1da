// What the server sends the console.

interface Setup {
  role: "control" | "watch";
  menu: {
    lessons: { title: string; summary: string }[];
    catalog: { topic: string; name: string; description: string }[];
  } | null;
  effects: { key: string; about: string; is_flag: boolean }[];
}

type Connection = "connected" | "lost" | "closed" | "expired";

interface State {
  uptime: number;
  is_closed: boolean;
  /** The page adds this. */
  connection: Connection;
  version: number;
  edition: number;
  scenario: string | null;
  day: Day | null;
  lesson: Lesson | null;
}

interface Day extends Drawn {
  name: string;
  description: string | null;
  variants: string[];
  is_live: boolean;
  phase: "starting" | "paused" | "running" | "ending" | "ended" | "abandoned";
  now: number;
  speed: number;
  levers: {
    name: string;
    does: string;
    lasts: string | null;
    is_on: boolean;
    left: number | null;
    hit_count: number | null;
  }[];
  loads: { name: string; is_users: boolean; amount: number; usual: number }[];
  switches: {
    name: string;
    label: string;
    detail: string;
    is_removal: boolean;
    is_active: boolean;
    is_in_force: boolean;
  }[];
  services: string[];
  sites: string[];
  judged: { until: number; verdict: string; evidence: string; story: string[] } | null;
  expectations: Checked[];
  stops: { name: string; that: string; reads: string; has_fired: boolean }[];
  journal: { at: number; who: string; did: string; note?: string }[];
  earlier_entry_count: number;
  trouble: string | null;
  saved: { Ok?: string; Err?: string } | null;
}

interface Lesson {
  place: [number, number];
  steps: number;
  title: string;
  question: string;
  task: string;
  choices: string[];
  prediction: number | null;
  outcome: {
    lacks?: string;
    other_moves?: string[];
    came_true?: number;
    because?: string;
    story?: string[];
  } | null;
}

interface Objection {
  field: string;
  message: string;
}

/** A part of the page, which is built once for a day and then kept up to date. */
interface Piece {
  element: HTMLElement;
  update: (day: Day, state: State) => void;
}
