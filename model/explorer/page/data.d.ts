// The JSON that the page is given. `src/entry.rs`, `src/what_if.rs` and the model's `view` and `report` modules write it.

type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

type Kind = "safety" | "liveness";
type Claim = { name: string; meaning: string; kind: Kind };
type Finding = Claim & { result: "holds" | "violated" | "unknown"; path: number[] | null; loop_start: number | null };
type Witness = { name: string; meaning: string; reached: boolean; path: number[] | null };

type CheckReport = {
  ok: boolean;
  verdict: "holds" | "violated" | "incomplete";
  vacuous: boolean;
  warnings: string[];
  expect: string | null;
  states: number;
  exhausted: boolean;
  properties: Finding[];
  witnesses: Witness[];
  counterexample: { property: string } | null;
};

type Scenario = {
  /** What stateright's Explorer knows it by. */
  number: number;
  /** Its name, made unique. */
  id: string;
  origin: "yours" | "what-if" | "built-in";
  /** Changes with every edit that matters. */
  revision: string;
  about: string;
  protocol: string;
  bounds: string;
  flaw: { name: string; rule: string } | null;
  deep: boolean;
  claims: Claim[];
  witnesses: Witness[];
  /** The states found so far, while a check runs. */
  searched: number | null;
  report: CheckReport | null;
  /** Why its check has ended without a report. */
  failure: string | null;
};

/** `problem` says why the reader's own scenarios are missing. */
type Catalogue = { scenarios: Scenario[]; problem: string | null };

type Setting = boolean | number | string | null | (number | string)[];
type OneOrMore = string | string[] | null;
type Rule = {
  role: string;
  state?: OneOrMore;
  input?: OneOrMore;
  outcome?: OneOrMore;
  as?: OneOrMore;
  sends?: boolean | null;
};
type Invariant = { name: string; about?: string | null; holds: string };
type Settings = {
  protocol: string;
  flaws: string[];
  bounds: Record<string, Setting>;
  rules: Rule[];
  invariants: Invariant[];
};
type Role = { role: string; states: string[]; inputs: string[]; outcomes: string[] };
type Field = {
  key: string;
  kind: "switch" | "number" | "numbers" | "word";
  options: string[];
  optional: boolean;
  meaning: string | null;
  self_test: boolean;
};
type Form = { fields: Field[]; flaws: { name: string; rule: string }[]; roles: Role[]; settings: Settings };

type Arrow = {
  type: "arrow";
  kind: "send" | "deliver" | "lose" | "read" | "write" | "prune";
  from: number;
  to: number;
  label: string;
  message: number | null;
  late: boolean;
  repeated: boolean;
  remark: string | null;
};
type Mark = { type: "mark"; kind: "timer" | "crash" | "restart" | "note"; lane: number; label: string };
type Lane = { name: string; kind: "client" | "instance" | "store" | "broker" };
type Table = { lane: number; title: string; columns: string[]; rows: string[][] };
type Flight = { message: number; from: number; to: number; label: string; copies: number; delivered: boolean };
type Standing = { name: string; kind: Kind; holds: boolean; facts: string[] };
type Step = { sentence: string; fault: boolean; flawed: boolean };
type Frame = Step & { events: (Arrow | Mark)[]; tables: Table[]; in_flight: Flight[]; properties: Standing[] };
/** What the diagram needs of a step. */
type Drawn = Partial<Step> & { sentence: string; events: (Arrow | Mark)[]; when?: string | null };
type Choice = Step & {
  index: number;
  actor: string;
  family: number;
  variation: string;
  changes: boolean;
  breaks: string[];
};

/** A path, with a frame and the enabled actions for each state on it. The first is the initial state. */
type Run = { lanes: Lane[]; frames: Frame[]; choices: Choice[][]; doomed: boolean[] };

/** What a saved file holds in place of a server. `runs` is keyed by scenario, and then by path. */
type Saved = { scenarios: Scenario[]; runs: Record<string, Record<string, Run>> };

/** What a link names. Without a path it is the scenario's first run, and without a step that run's end. */
type Place = {
  scenario?: string;
  revision?: string;
  path?: number[];
  property?: string;
  witness?: string;
  step?: number;
};

/** A run, as a counterexample to `property`, as a `witness`, or as the reader's own. */
type Story = {
  title: string;
  path: number[];
  property?: string;
  loopStart?: number | null;
  witness?: string;
  /** For a witness, what it shows to be possible. */
  shows?: string;
};
