//! Picks the gaps in which values give up their registers.
//!
//! A position is *crowded* if more values are live there than the limit. Covering the crowded positions at the least
//! cost is a weighted set cover, so the choice is greedy, with a second look that gives back what was not needed. No
//! position is left crowded while a candidate that covers it is left untaken.
//!
//! ```text
//! pressure    4 5 5 5 4 5     the limit is 4
//! a, cost 1     - -           0.50 for each crowded position: taken first, and given back once c covers it
//! c, cost 3     - - - - -     0.75: taken, as two of its positions are still crowded
//! b, cost 2           - -     2.00: not taken, as none of its positions is crowded by then
//! ```

use super::gaps::{Gap, Gaps};
use alloc::{vec, vec::Vec};
use core::ops::Range;

/// Prices are fixed-point numbers with this many bits after the point.
const PRICE_FRACTION_BITS: u32 = 12;

/// The gaps of a value, or of values that share a scratch word. Those at the edges of blocks are taken all or none.
pub(super) struct Candidate {
    pub gaps: Vec<Gap>,
    /// What it costs to take any of the gaps at all: the stores, each weighted by how often it runs.
    pub fixed_cost: u64,
    /// What it costs to bring a value back once.
    pub restore_cost: u64,
}

pub(super) struct Choice {
    pub gaps: Vec<Gap>,
    /// The peak pressure that remains.
    pub peak: u32,
    pub cost: u64,
}

pub(super) struct Chooser<'a> {
    gaps: &'a Gaps,
    limit: u32,
    /// By position: how many earlier ones are over the limit.
    crowded_before: Vec<u32>,
}

impl<'a> Chooser<'a> {
    pub fn new(gaps: &'a Gaps, limit: u32) -> Self {
        let mut crowded_before = vec![0];
        for (position, &live) in gaps.pressure.iter().enumerate() {
            crowded_before.push(crowded_before[position] + u32::from(live > limit));
        }
        Self { gaps, limit, crowded_before }
    }

    /// How many of the gap's positions are over the limit.
    pub fn crowding(&self, gap: &Gap) -> u32 {
        self.crowded_before[gap.to as usize] - self.crowded_before[gap.from as usize]
    }

    /// Takes candidates by their cost for each crowded position that they relieve, then gives back what later ones
    /// made needless: whole candidates first, then single gaps within blocks.
    pub fn choose(&self, candidates: impl Iterator<Item = Candidate>) -> Choice {
        let mut ranked: Vec<(u64, Candidate)> = Vec::new();
        for mut candidate in candidates {
            candidate.gaps.retain(|gap| gap.at_edge || self.crowding(gap) > 0);
            let relief: u64 = candidate.gaps.iter().map(|gap| u64::from(self.crowding(gap))).sum();
            let price = (self.cost(&candidate) << PRICE_FRACTION_BITS).checked_div(relief);
            ranked.extend(price.map(|price| (price, candidate)));
        }
        qpuc_mir::sort_by_rank(&mut ranked, |entry| entry.0);

        let mut pressure = Profile::new(&self.gaps.pressure);
        let mut taken = Vec::new();
        for (_, candidate) in ranked {
            if candidate.gaps.iter().any(|gap| pressure.peak(gap) > self.limit) {
                candidate.gaps.iter().for_each(|gap| pressure.add(gap, -1));
                taken.push(candidate);
            }
        }
        let lowest_peak = pressure.overall_peak();
        let mut give_back = |gaps: &[Gap]| {
            let fits = gaps.iter().all(|gap| pressure.peak(gap) < self.limit);
            if fits {
                gaps.iter().for_each(|gap| pressure.add(gap, 1));
            }
            fits
        };
        // The dearest are offered back first.
        taken.reverse();
        taken.retain(|candidate| !give_back(&candidate.gaps));
        for candidate in &mut taken {
            candidate.gaps.retain(|gap| gap.at_edge || !give_back(&[*gap]));
        }
        debug_assert!(pressure.overall_peak() <= lowest_peak.max(self.limit), "giving back crowds no position");
        Choice {
            peak: pressure.overall_peak(),
            cost: taken.iter().map(|candidate| self.cost(candidate)).sum(),
            gaps: taken.into_iter().flat_map(|candidate| candidate.gaps).collect(),
        }
    }

    fn cost(&self, candidate: &Candidate) -> u64 {
        let restores = candidate.gaps.iter().filter(|gap| gap.ends_in_read);
        let weight: u64 = restores.map(|gap| self.gaps.weights[gap.to as usize]).sum();
        candidate.fixed_cost + candidate.restore_cost * weight
    }
}

/// Pressure by position, as a segment tree: changing a gap, or finding its peak, takes logarithmic time.
struct Profile {
    /// By node: what was added to its whole span, and the peak there but for what was added above it.
    added: Vec<i32>,
    peaks: Vec<i32>,
    leaves: u32,
}

impl Profile {
    fn new(pressure: &[u32]) -> Self {
        let leaves = pressure.len().next_power_of_two();
        let mut peaks = vec![0; 2 * leaves];
        peaks[leaves..].iter_mut().zip(pressure).for_each(|(peak, &live)| *peak = live as i32);
        (1..leaves).rev().for_each(|node| peaks[node] = peaks[2 * node].max(peaks[2 * node + 1]));
        Self { added: vec![0; 2 * leaves], peaks, leaves: leaves as u32 }
    }

    fn overall_peak(&self) -> u32 {
        self.peaks[1] as u32
    }

    fn peak(&self, gap: &Gap) -> u32 {
        self.peak_under(1, 0..self.leaves, gap).unwrap_or(0) as u32
    }

    fn add(&mut self, gap: &Gap, change: i32) {
        self.add_under(1, 0..self.leaves, gap, change);
    }

    fn peak_under(&self, node: usize, span: Range<u32>, gap: &Gap) -> Option<i32> {
        if gap.to <= span.start || span.end <= gap.from {
            None
        } else if gap.from <= span.start && span.end <= gap.to {
            Some(self.peaks[node])
        } else {
            let [left, right] = children(node, span).map(|(child, half)| self.peak_under(child, half, gap));
            left.max(right).map(|peak| peak + self.added[node])
        }
    }

    fn add_under(&mut self, node: usize, span: Range<u32>, gap: &Gap, change: i32) {
        if gap.from <= span.start && span.end <= gap.to {
            self.added[node] += change;
            self.peaks[node] += change;
        } else if span.start < gap.to && gap.from < span.end {
            children(node, span).into_iter().for_each(|(child, half)| self.add_under(child, half, gap, change));
            self.peaks[node] = self.added[node] + self.peaks[2 * node].max(self.peaks[2 * node + 1]);
        }
    }
}

fn children(node: usize, span: Range<u32>) -> [(usize, Range<u32>); 2] {
    let middle = span.start.midpoint(span.end);
    [(2 * node, span.start..middle), (2 * node + 1, middle..span.end)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use qpuc_mir::{EntityRef, Vreg};

    #[test]
    fn the_profile_agrees_with_a_plain_list() {
        let mut list: Vec<u32> = (0..37).map(|position| 100 + position * 7 % 11).collect();
        let mut profile = Profile::new(&list);
        let gap = |from, to| Gap { value: Vreg::new(0), from, to, ends_in_read: true, at_edge: false };
        for step in 0..200 {
            let (a, b) = (step * 13 % 38, step * 29 % 38);
            let change = if step % 3 == 0 { 1 } else { -1 };
            profile.add(&gap(a.min(b), a.max(b)), change);
            list[a.min(b) as usize..a.max(b) as usize]
                .iter_mut()
                .for_each(|live| *live = live.wrapping_add_signed(change));
            let (from, to) = (step % 19, 18 + step * 5 % 20);
            let expected = list[from as usize..to as usize].iter().max();
            assert_eq!(profile.peak(&gap(from, to)), expected.copied().unwrap_or(0));
        }
    }
}
