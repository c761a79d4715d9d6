//! The edges of a state graph, stored compactly, and the traversals that the liveness check needs.

/// For each state in turn, the states that it leads to.
#[derive(Default)]
pub(super) struct Edges {
    targets: Vec<u32>,
    ends: Vec<usize>,
}

impl Edges {
    pub fn push(&mut self, target: u32) {
        if !self.targets[self.ends.last().copied().unwrap_or(0)..].contains(&target) {
            self.targets.push(target);
        }
    }

    pub fn end_state(&mut self) {
        self.ends.push(self.targets.len());
    }

    fn from(&self, state: u32) -> &[u32] {
        let state = state as usize;
        &self.targets[state.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[state]]
    }

    pub fn reversed(&self) -> Self {
        // Each count becomes the start of its run, and filling the run moves it to the end.
        let mut ends = vec![0; self.ends.len()];
        self.targets.iter().for_each(|&target| ends[target as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut targets = vec![0; self.targets.len()];
        for source in 0..self.ends.len() as u32 {
            for &target in self.from(source) {
                targets[ends[target as usize]] = source;
                ends[target as usize] += 1;
            }
        }
        Self { targets, ends }
    }

    /// Marks the states in `stack`, and all that they lead to.
    pub fn flood(&self, mut stack: Vec<u32>, marked: &mut [bool]) {
        stack.iter().for_each(|&state| marked[state as usize] = true);
        while let Some(state) = stack.pop() {
            stack.extend(self.from(state).iter().filter(|&&next| !std::mem::replace(&mut marked[next as usize], true)));
        }
    }

    /// The states that are not `skipped`, in the order in which depth-first search finishes with them.
    pub fn finishing_order(&self, mut skipped: Vec<bool>) -> Vec<u32> {
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        let mut enter = |state: u32| !std::mem::replace(&mut skipped[state as usize], true);
        for root in 0..self.ends.len() as u32 {
            stack.extend(enter(root).then(|| (root, self.from(root).iter())));
            while let Some((state, rest)) = stack.last_mut() {
                if let Some(&next) = rest.find(|&&next| enter(next)) {
                    stack.push((next, self.from(next).iter()));
                } else {
                    order.push(*state);
                    stack.pop();
                }
            }
        }
        order
    }
}
