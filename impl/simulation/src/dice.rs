//! All chance within a run.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Each millisecond draws from a sequence of its own. A step that is taken out of a plan then changes little of the luck
/// of the others, so that most failures survive being cut down.
#[derive(Clone)]
pub(crate) struct Dice {
    seed: u64,
    start: Instant,
    drawing: Arc<Mutex<(Instant, Rng)>>,
}

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        let start = Instant::now();
        Self { seed, start, drawing: Arc::new(Mutex::new((start, Rng::with_seed(seed)))) }
    }

    pub(crate) fn roll<T>(&self, draw: impl FnOnce(&mut Rng) -> T) -> T {
        let (now, mut drawing) = (Instant::now(), self.drawing.lock().expect("no draw panics"));
        if drawing.0 != now {
            let moment = (now - self.start).as_nanos().to_le_bytes();
            *drawing = (now, Rng::with_seed(xxh3_64_with_seed(&moment, self.seed)));
        }
        draw(&mut drawing.1)
    }

    pub(crate) fn percent(&self, chance: u8) -> bool {
        chance > 0 && self.roll(|rng| rng.u8(..100)) < chance
    }
}
