// The parts of the result document that the pages read.

type Column = (number | null)[];

interface Part {
  kind: "load" | "service" | "queue" | "link" | "guard" | "probe";
  columns: Record<string, Column | undefined>;
}

interface Series {
  start?: number;
  step: number;
  points: number;
  parts: Record<string, Part>;
}

/** What the charts draw: a finished run, or the last minutes of one that is going on. */
interface Drawn {
  variant: string;
  series: Series;
  faults: { name: string; on: string; does: string; spans: [number, number][] }[];
  events: { at: number; kind: string; subject: string; text: string }[];
  /** For each load that only observes, the link. */
  observed: Record<string, string>;
}

interface Checked {
  name: string;
  that: string;
  passed: boolean;
  skipped?: boolean;
  measured: string;
}

interface Hysteresis {
  collapse_rate: number;
  recovery_rate: number | null;
  load: number;
  probes: { rate: number; after_jam: boolean; passed: boolean; goodput: number }[];
}

// The diagram.

interface Edge {
  name: string;
  from: string;
  to: string;
  part: Part;
}

interface GraphNode {
  name: string;
  part: Part;
  incoming: Edge[];
  outgoing: Edge[];
}

type Graph = Map<string, GraphNode>;

interface Health {
  state: "well" | "strained" | "failing" | "idle";
  lines: string[];
}

interface Box {
  x: number;
  y: number;
  width: number;
}

interface Layout {
  boxes: Map<string, Box>;
  /** Whether calls point down, not right. */
  isDown: boolean;
  width: number;
  height: number;
  /** The scale at which it fits the viewport. */
  scale: number;
}
