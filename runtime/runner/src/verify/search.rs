//! Looking, on the interpreter alone, for scenes that have a defined result and between them reach the code.

use super::compare::{Observed, OutputList};
use super::needs::Needs;
use super::precision::Rounding;
use super::reference::{self, clear_channel};
use super::scene::Scene;
use bitvec::{slice::BitSlice, vec::BitVec};
use fastrand::Rng;
use qpuc_ir::interpret::Region;
use qpuc_ir::{Shader, Slot, Stage};
use std::collections::BTreeMap;

/// Scenes that are tried, unless their steps run out first. The search goes on for longer while it has found none.
const ATTEMPTS: u64 = 40;
const STEPS: u64 = 600_000;
const PERSISTENCE: u64 = 8;
const STEPS_PER_SCENE: u64 = 400_000;
/// Scenes that are run on the GPU.
const FEWEST: usize = 2;
const MOST: usize = 5;

pub(super) struct Trial {
    pub scene: Scene,
    pub expected: Observed,
    reached: BitVec,
    /// The share of the words written that are defined.
    quality: f64,
}

pub(super) struct Found {
    pub trials: Vec<Trial>,
    /// The share of the instructions that they reach.
    pub coverage: f64,
}

/// Counts the defined words that the shader wrote, and the undefined ones.
fn written(needs: &Needs, scene: &Scene, observed: &Observed) -> [usize; 2] {
    let mut counts = [0; 2];
    for (place, words) in observed {
        let before: Vec<Option<u32>> = match place {
            &OutputList::Buffer(descriptor) => scene.launch.memory[&Region::Buffer(descriptor)].words(),
            OutputList::Image(descriptor) => scene.pictures[descriptor].levels[0].concat(),
            OutputList::Pixel(location) if location.slot != Slot::Depth => {
                vec![Some(clear_channel(needs.chip, location.component)); words.len()]
            }
            OutputList::Vertex(..) => Vec::new(),
            _ => continue,
        };
        let changed = words.iter().enumerate().filter(|&(index, word)| before.get(index) != Some(word));
        changed.for_each(|(_, word)| counts[usize::from(word.is_none())] += 1);
    }
    counts
}

fn newly_reached(reached: &BitSlice, covered: &BitSlice) -> usize {
    reached.iter_ones().filter(|&instruction| !covered[instruction]).count()
}

/// The error says why the first scenes had no defined result.
pub(super) fn find(shader: &Shader, needs: &Needs, seed: u64) -> Result<Found, String> {
    let instructions = shader.main.len() + shader.routines.values().map(|routine| routine.len()).sum::<usize>();
    let (mut rng, mut covered) = (Rng::with_seed(seed), BitVec::repeat(false, instructions));
    let (mut kept, mut reasons, mut steps) = (Vec::<Trial>::new(), Vec::<String>::new(), 0);
    let first_seed = seed.wrapping_mul(ATTEMPTS * PERSISTENCE);
    // The scene that ran furthest, while none is any use.
    let mut nearest: Option<(Scene, usize)> = None;
    for attempt in 0.. {
        let patience = if kept.iter().any(|trial| trial.quality > 0.5) { 1 } else { PERSISTENCE };
        let is_complete = kept.len() >= FEWEST && covered.all();
        if is_complete || attempt >= ATTEMPTS * patience || steps >= STEPS * patience {
            break;
        }
        let parent = rng.choice(&kept).map(|trial| &trial.scene).or(nearest.as_ref().map(|nearest| &nearest.0));
        let mutant = parent.filter(|_| attempt >= 10 && attempt % 3 != 0).and_then(|parent| parent.mutated(&mut rng));
        let mut scene =
            mutant.unwrap_or_else(|| Scene::new(shader, needs, first_seed.wrapping_add(attempt), BTreeMap::new()));
        scene.launch.max_steps = STEPS_PER_SCENE;
        let reference = match reference::run(shader, needs, &scene, Rounding::nearest()) {
            Ok(reference) => reference,
            Err((reason, taken)) => {
                steps += taken;
                reasons.push(reason);
                continue;
            }
        };
        steps += reference.steps;
        let [defined, undefined] = written(needs, &scene, &reference.observed);
        let only_depth =
            shader.stage == Stage::Fragment && needs.outputs.keys().all(|at| !matches!(at.slot, Slot::Color(_)));
        let quality = match defined {
            _ if !needs.has_results || only_depth => 1.0,
            0 => 0.0,
            _ => defined as f64 / (defined + undefined) as f64,
        };
        if quality == 0.0 {
            reasons.push(if undefined == 0 { "nothing is written" } else { "all that is written is undefined" }.into());
            let distance = reference.reached.count_ones();
            if nearest.as_ref().is_none_or(|nearest| distance >= nearest.1) {
                nearest = Some((scene, distance));
            }
        } else if kept.len() < FEWEST || newly_reached(&reference.reached, &covered) > 0 {
            if quality > 0.5 {
                covered |= &reference.reached;
            }
            kept.push(Trial { scene, expected: reference.observed, reached: reference.reached, quality });
        }
    }
    if kept.is_empty() {
        let commonest = reasons.iter().max_by_key(|reason| reasons.iter().filter(|other| other == reason).count());
        return Err(format!(
            "none of {} scenes has a defined result; most often {}",
            reasons.len(),
            commonest.map_or("", String::as_str)
        ));
    }
    Ok(choose(kept, instructions))
}

/// Takes the trial that adds most, again and again.
fn choose(mut candidates: Vec<Trial>, instructions: usize) -> Found {
    let (mut trials, mut covered) = (Vec::new(), BitVec::repeat(false, instructions));
    while trials.len() < MOST {
        let worth = |trial: &Trial| trial.quality * (0.5 + newly_reached(&trial.reached, &covered) as f64);
        let best = (0..candidates.len()).rev().max_by(|&a, &b| worth(&candidates[a]).total_cmp(&worth(&candidates[b])));
        let Some(best) = best.filter(|&best| trials.len() < FEWEST || worth(&candidates[best]) > 0.5) else { break };
        covered |= &candidates[best].reached;
        trials.push(candidates.remove(best));
    }
    Found { trials, coverage: covered.count_ones() as f64 / instructions as f64 }
}
