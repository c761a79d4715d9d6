// The JSON that the page is given. `src/catalogue.rs` and the model's `view` and `report` modules write it.

type Kind = "safety" | "liveness";
type Claim = { name: string; meaning: string; kind: Kind };
type Finding = Claim & { result: "holds" | "violated" | "unknown"; path: number[] | null; loop_start: number | null };
type Witness = { name: string; meaning: string; reached: boolean; path: number[] | null };

type Counterexample = {
  property: string;
  loop_start: number | null;
  doomed_after: number | null;
  faults: number[];
  flawed: number[];
  conclusion: string;
  facts: string[];
  path: number[];
};

type CheckReport = {
  ok: boolean;
  verdict: "holds" | "violated" | "incomplete";
  vacuous: boolean;
  expect: string | null;
  states: number;
  exhausted: boolean;
  properties: Finding[];
  witnesses: Witness[];
  counterexample: Counterexample | null;
};

type Scenario = {
  /** Its place in the list. */
  number: number;
  /** Its name, made unique. */
  id: string;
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
};

type Arrow = {
  type: "arrow";
  kind: "send" | "deliver" | "lose" | "read" | "write";
  from: number;
  to: number;
  label: string;
  message: number | null;
  late: boolean;
  repeated: boolean;
};
type Mark = { type: "mark"; kind: "timer" | "crash" | "restart" | "note"; lane: number; label: string };
type Lane = { name: string; kind: "client" | "instance" | "store" | "broker" };
type Table = { lane: number; title: string; columns: string[]; rows: string[][] };
type Flight = { message: number; from: number; to: number; label: string; delivered: boolean };
type Standing = { name: string; kind: Kind; holds: boolean; facts: string[] };
type Step = { sentence: string; fault: boolean; flawed: boolean };
type Frame = Step & { events: (Arrow | Mark)[]; tables: Table[]; in_flight: Flight[]; properties: Standing[] };
type Choice = Step & { index: number; changes: boolean; breaks: string[] };

/** A path, with a frame and the enabled actions for each state on it. The first is the initial state. */
type Run = { lanes: Lane[]; frames: Frame[]; choices: Choice[][] };

/** What a saved file holds in place of a server. `runs` has one map for each scenario, keyed by path. */
type Saved = { scenarios: Scenario[]; runs: Record<string, Run>[] };

/** What a link names. Without a path it is the scenario's first run, and without a step that run's end. */
type Place = { scenario?: string; path?: number[]; step?: number };

/** A run that the check found. */
type Story = {
  title: string;
  path: number[];
  /** For a witness, what it shows to be possible. */
  shows?: string;
  broken?: Claim;
  loopStart?: number | null;
  doomedAfter?: number | null;
};
