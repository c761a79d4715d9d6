// The JSON that the console is given. `lockstep console` writes it, and a status is that of `GET /v1/status`.
// The optional members are those that a process of the first release does not send.

type OrderSummary = {
  id: string;
  state: string;
  return?: string | null;
  waits_for: string[];
  doubtful?: boolean;
  contradicted_by?: string[];
  created_at: string;
  expires_at: string;
};

type Hold = { order: string; since: string; lines: { pool: string; units: string[]; amount?: number | null }[] };

type ServiceStatus = {
  name: string;
  stalls: { task: string; collection: string | null; cause: string; seconds: number }[];
  warnings?: { message: string }[];
  mismatches?: string[];
  store_error: string | null;
  owns: { collection: string; unsent: number }[];
  replicas: {
    collection: string;
    lag: number | null;
    parked: number;
    dead_letters: number;
    diverged_keys?: { key: string; how: string }[];
  }[];
  orders: { unfinished: number; doubtful?: number; contradicted?: number; oldest: OrderSummary[] } | null;
  holds: { held: number; oldest: Hold[] } | null;
};

type Process = {
  url: string;
  /** Its last answer, from `age` seconds ago. */
  status: { nats_connected: boolean; services: ServiceStatus[] } | null;
  waiting: OrderSummary[];
  age: number | null;
  /** Why that answer is not current. */
  problem: string | null;
};

/** A match without a collection is an order. */
type Found = { matches: { collection: string | null }[]; gaps: string[] };

type Incident = {
  subject: string;
  state: string;
  tone: "good" | "neutral" | "waiting" | "bad";
  headline: string;
  facts: [string, string][];
  gaps: string[];
  caveat: string;
  lanes: Lane[];
  steps: Drawn[];
};
