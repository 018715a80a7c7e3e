//! Clipping and culling in a geometry shader, for a fragment shader that would be too late to do it.
//!
//! A fragment shader usually tests the clip distances itself. But early tests write depth and stencil before it runs,
//! and V3D cannot drop a colour or a store after late ones. So the geometry stage takes its strips apart, and emits
//! what is left of each primitive.
//!
//! This is Sutherland and Hodgman's clipping, without branches. A point of a primitive is a weight for each corner.
//! Each plane makes a triangle's polygon one point longer, whether or not it cuts, so no index varies. Points that
//! are not needed repeat, and their triangles have no area.
//!
//! ```text
//! a b c   with b outside        =>   a ab bc c
//! a b c   with b and c outside  =>   a ab ca ca
//! ```

use super::geometry::{load, store};
use super::local;
use alloc::{vec, vec::Vec};
use qpuc_abi::{Channel, Interpolation, Varying};
use qpuc_ir::{AluOp, Emit, Primitive, Rewriter, Shader, ShaderFlags, Type, Value, VarId};

/// What a variant's primitives are cut by, and what must be interpolated where they are.
#[derive(Clone, Debug)]
pub(super) struct Cut {
    /// Clip and cull distances.
    pub distances: Vec<Channel>,
    /// One for each row after the header.
    pub varyings: Vec<Varying>,
}

/// A word for each corner of a primitive: the weights of a point, or the values of an output.
type Corners = Vec<Value>;

/// What is left of a primitive.
pub(super) struct Remains {
    /// There is a primitive, and some of it is left.
    pub exists: Value,
    /// Unless this holds, the first points of the strip are the primitive's corners, and the rest are not needed.
    pub is_cut: Value,
    pub strip: Vec<Corners>,
    /// In the order of [`Cutter::channels`].
    outputs: Vec<Corners>,
}

pub(super) struct Cutter<'a> {
    cut: &'a Cut,
    pub corners: usize,
    /// A primitive's flat values are its newest vertex's, as in OpenGL.
    last_provokes: bool,
    /// How many vertices the shader's current strip has.
    length: VarId,
    /// Each channel's values at that strip's last two vertices, the older first.
    earlier: Vec<[VarId; 2]>,
}

impl<'a> Cutter<'a> {
    pub fn new(shader: &mut Shader, cut: &'a Cut, output: Primitive) -> Self {
        let corners = match output {
            Primitive::Points => 1,
            Primitive::Lines => 2,
            _ => 3,
        };
        let last_provokes = shader.flags.contains(ShaderFlags::OPENGL);
        let mut cutter = Self { cut, corners, last_provokes, length: local(shader, Type::B32, 0), earlier: Vec::new() };
        cutter.earlier = cutter.channels().map(|_| [(); 2].map(|()| local(shader, Type::B32, 0))).collect();
        cutter
    }

    /// The position, the distances and the varyings.
    pub fn channels(&self) -> impl Iterator<Item = Channel> + use<'a> {
        let varyings = self.cut.varyings.iter().map(|varying| varying.channel);
        (0..4).map(Channel::Position).chain(self.cut.distances.iter().copied()).chain(varyings)
    }

    /// How many planes can each add a corner to a primitive. Only a triangle gains any.
    pub fn planes(&self) -> usize {
        self.cut.distances.iter().filter(|it| self.corners == 3 && matches!(it, Channel::ClipDistance(_))).count()
    }

    /// The most vertices that are left of a strip of so many.
    pub fn most_vertices(&self, strip: u32) -> u32 {
        let primitives = strip.saturating_sub(self.corners as u32 - 1).max(1);
        primitives.saturating_mul((self.corners + self.planes()) as u32)
    }

    pub fn end_strip(&self, rewriter: &mut Rewriter<'_>) {
        let zero = rewriter.word(0);
        store(rewriter, self.length, zero);
    }

    /// Takes a vertex, as a word for each of the channels, and cuts the primitive that it completes.
    pub fn add_vertex(&self, rewriter: &mut Rewriter<'_>, words: &[Value]) -> Remains {
        let length = load(rewriter, self.length);
        let longer = rewriter.with_constant(AluOp::Iadd, length, 1);
        store(rewriter, self.length, longer);
        let parity = rewriter.with_constant(AluOp::And, length, 1);
        let is_odd = rewriter.with_constant(AluOp::Ine, parity, 0);
        let mut outputs = Vec::from_iter(words.iter().zip(&self.earlier).map(|(&new, locals)| {
            let [oldest, old] = locals.map(|local| load(rewriter, local));
            store(rewriter, locals[0], old);
            store(rewriter, locals[1], new);
            match self.corners {
                1 => vec![new],
                2 => vec![old, new],
                // Every other triangle of a strip is turned over, about the vertex that gives its flat values.
                _ => vec![oldest, rewriter.select(is_odd, new, old), rewriter.select(is_odd, old, new)],
            }
        }));
        for (row, varying) in (4 + self.cut.distances.len()..).zip(&self.cut.varyings) {
            if self.last_provokes && varying.interpolation == Interpolation::Flat {
                outputs[row].fill(words[row]);
            }
        }

        let mut is_gone = rewriter.with_constant(AluOp::Ult, longer, self.corners as u64);
        let mut is_cut = rewriter.boolean(false);
        let mut polygon: Vec<Corners> = (0..self.corners)
            .map(|own| (0..self.corners).map(|corner| rewriter.float(32, u8::from(corner == own).into())).collect())
            .collect();
        for (channel, at_corners) in self.cut.distances.iter().zip(&outputs[4..]) {
            let clips = matches!(channel, Channel::ClipDistance(_));
            let distances = match clips {
                true => polygon.iter().map(|point| weigh(rewriter, point, at_corners)).collect(),
                false => at_corners.clone(),
            };
            let outside = Vec::from_iter(distances.iter().map(|&it| rewriter.with_float(AluOp::Flt, it, 0.0)));
            let all_outside = outside[1..].iter().fold(outside[0], |all, &it| rewriter.and(all, it));
            is_gone = rewriter.or(is_gone, all_outside);
            if clips && self.corners > 1 {
                let any_outside = outside[1..].iter().fold(outside[0], |any, &it| rewriter.or(any, it));
                is_cut = rewriter.or(is_cut, any_outside);
                polygon = clip(rewriter, &polygon, &distances, &outside, any_outside);
            }
        }
        // A strip zigzags across the polygon: 0, 1, the last, 2, the one before the last.
        let place = |step: usize| if step % 2 == 1 { step.div_ceil(2) } else { polygon.len() - step / 2 };
        let strip = (0..polygon.len()).map(|step| polygon[place(step) % polygon.len()].clone()).collect();
        Remains { exists: rewriter.not(is_gone), is_cut, strip, outputs }
    }

    /// The position and the varyings at a point of the strip.
    pub fn evaluate(&self, builder: &mut impl Emit, remains: &Remains, point: &[Value]) -> ([Value; 4], Vec<Value>) {
        let position = [0, 1, 2, 3].map(|axis| weigh(builder, point, &remains.outputs[axis]));
        let inverse_w = builder.alu(AluOp::Frcp, &[position[3]]);
        let on_screen = Vec::from_iter(point.iter().zip(&remains.outputs[3]).map(|(&weight, &w)| {
            let scaled = builder.fmul(weight, w);
            builder.fmul(scaled, inverse_w)
        }));
        let varyings = self.cut.varyings.iter().zip(&remains.outputs[4 + self.cut.distances.len()..]);
        let varyings = varyings.map(|(varying, at_corners)| match varying.interpolation {
            Interpolation::Flat => at_corners[0],
            Interpolation::NoPerspective => weigh(builder, &on_screen, at_corners),
            _ => weigh(builder, point, at_corners),
        });
        (position, varyings.collect())
    }
}

fn weigh(builder: &mut impl Emit, weights: &[Value], values: &[Value]) -> Value {
    let terms = Vec::from_iter(weights.iter().zip(values).map(|(&weight, &value)| builder.fmul(weight, value)));
    terms[1..].iter().fold(terms[0], |sum, &term| builder.fadd(sum, term))
}

fn choose(builder: &mut impl Emit, condition: Value, then: &[Value], otherwise: &[Value]) -> Corners {
    then.iter().zip(otherwise).map(|(&then, &otherwise)| builder.select(condition, then, otherwise)).collect()
}

/// What is left of a line or a convex polygon, given its points' distances and which of those are negative.
fn clip(
    builder: &mut impl Emit,
    polygon: &[Corners],
    distances: &[Value],
    outside: &[Value],
    any_outside: Value,
) -> Vec<Corners> {
    let count = polygon.len();
    let edges = Vec::from_iter((0..count).map(|from| [from, (from + 1) % count]));
    let reversed = Vec::from_iter(edges.iter().map(|&[from, to]| [to, from]));
    let (entry, _) = crossing(builder, polygon, distances, outside, &reversed);
    let kept = Vec::from_iter(polygon.iter().zip(outside).map(|(point, &it)| choose(builder, it, &entry, point)));
    if count == 2 {
        return kept;
    }
    // The point where the polygon goes out is put in after the last that is inside, and the rest move up.
    let (exit, leaves) = crossing(builder, polygon, distances, outside, &edges);
    let exit = choose(builder, any_outside, &exit, &polygon[count - 1]);
    let (mut clipped, mut has_left) = (vec![kept[0].clone()], builder.boolean(false));
    for (edge, &leaves) in leaves.iter().enumerate() {
        let unmoved = choose(builder, leaves, &exit, kept.get(edge + 1).unwrap_or(&exit));
        clipped.push(choose(builder, has_left, &kept[edge], &unmoved));
        has_left = builder.or(has_left, leaves);
    }
    clipped
}

/// The point at which the first of these edges that goes from inside to outside does so, and which of them do.
/// Measuring from the inner end gives two triangles that share an edge the same point.
fn crossing(
    builder: &mut impl Emit,
    polygon: &[Corners],
    distances: &[Value],
    outside: &[Value],
    edges: &[[usize; 2]],
) -> (Corners, Vec<Value>) {
    let crosses = Vec::from_iter(edges.iter().map(|&[inner, outer]| {
        let is_inside = builder.not(outside[inner]);
        builder.and(is_inside, outside[outer])
    }));
    let [inner, outer] = [0, 1].map(|end| {
        let with_distance = |edge: &[usize; 2]| [&[distances[edge[end]]][..], &polygon[edge[end]]].concat();
        let last = edges.len() - 1;
        let mut chosen = with_distance(&edges[last]);
        for edge in (0..last).rev() {
            chosen = choose(builder, crosses[edge], &with_distance(&edges[edge]), &chosen);
        }
        chosen
    });
    let span = builder.fsub(inner[0], outer[0]);
    let part = builder.fdiv(inner[0], span);
    let weights = inner[1..].iter().zip(&outer[1..]).map(|(&inner, &outer)| {
        let whole = builder.fsub(outer, inner);
        let moved = builder.fmul(whole, part);
        builder.fadd(inner, moved)
    });
    (weights.collect(), crosses)
}
