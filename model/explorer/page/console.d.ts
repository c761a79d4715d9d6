// The JSON that `lockstep console` gives its page.

type Tone = "good" | "neutral" | "waiting" | "bad";

type Service = {
  name: string;
  tone: Tone;
  state: string;
  figures: [string, string][];
  urls: string[];
  /** The seconds since any instance answered, once none does. */
  stale_for: number | null;
};

type Trouble = {
  who: string;
  what: string;
  why: string;
  seconds: number | null;
  record: { collection: string; key: string; label: string } | null;
};

/** `label` is the id as it is shown. */
type OrderRow = { id: string; label: string; seconds: number };

type Diagnosis = {
  tone: Tone;
  state: string;
  headline: string;
  services: Service[];
  troubles: Trouble[];
  orders: {
    total: number;
    is_stale: boolean;
    rows: (OrderRow & { state: string; tone: Tone; on: string[]; why: string })[];
  };
  holds: { total: number; rows: (OrderRow & { at: string; is_stale: boolean; holds: string })[] };
};

/** A match without a collection is an order. */
type Found = { matches: { collection: string | null }[]; gaps: string[] };

type Incident = {
  subject: string;
  state: string;
  tone: Tone;
  headline: string;
  facts: [string, string][];
  gaps: string[];
  notes: string[];
  advice: string | null;
  caveat: string;
  lanes: Lane[];
  steps: Drawn[];
};
