//! What the programs that shaders are written for give them, known by the names that the shaders use.
//!
//! RetroArch, raylib, Shadertoy, glslsandbox and The Book of Shaders each fill in some uniforms, attributes and textures.
//! A shader that is given zeros for those draws nothing that its author would know.

use super::names::Names;
use qpuc_compiler::{Field, Input, NumberKind, Program};

const FRAMES_A_SECOND: f32 = 60.0;
/// Takes RetroArch's positions, which run from 0 to 1, to clip space.
pub const FROM_UNIT_SQUARE: [f32; 16] = [2., 0., 0., 0., 0., 2., 0., 0., 0., 0., -1., 0., -1., -1., 0., 1.];

/// Each is as [`plain`] spells it.
const RESOLUTIONS: &str = "resolution screensize screenresolution viewportsize rendersize outputsize finalviewportsize";
const TIMES: &str = "time globaltime seconds secondes elapsedtime";
const TRANSFORMS: &str = "mvp mvpmatrix matmodel matview matprojection matnormal modelmatrix viewmatrix projectionmatrix \
                          normalmatrix modelviewmatrix modelviewprojectionmatrix projtrans";
const POSITIONS: &str = "vertexPosition VertexCoord Position gl_Vertex a_position";
/// As [`plain`] spells them. OpenGL's attributes seldom have a location to go by.
const OPENGL_POSITIONS: &str = "position pos apos aposition avertexposition inpos inposition vposition vertex";
const COLOURS: &str = "vertexColor fragColor COLOR COL0 gl_Color gl_FrontColor a_color v_color";
const NORMALS: &str = "vertexNormal fragNormal gl_Normal a_normal v_normal";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    RetroArch,
    Raylib,
    Other,
}

#[derive(Clone, Copy)]
pub struct Host {
    kind: Kind,
    pub is_opengl: bool,
    /// `None` for a compute shader.
    pub frame: Option<[u32; 2]>,
    pub time: f32,
    /// Whether the shader's matrix is [`FROM_UNIT_SQUARE`].
    pub has_unit_positions: bool,
    /// Whether Y = 1 is at the first row in memory.
    pub has_wgsl_positions: bool,
}

/// The sizes of the textures, by name, in the order in which they were given.
pub type Sizes<'a> = &'a [(String, [u32; 2])];

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

/// One spelling for `u_resolution`, `uResolution`, `iResolution` and `RESOLUTION`.
fn plain(name: &str) -> String {
    let name = name.rsplit('.').next().unwrap_or(name);
    let is_prefixed = |rest: &&str| rest.starts_with(|next: char| next == '_' || next.is_ascii_uppercase());
    name.strip_prefix(['u', 'i']).filter(is_prefixed).unwrap_or(name).replace('_', "").to_lowercase()
}

fn with_reciprocals([width, height]: [f32; 2], field: &Field) -> Vec<f32> {
    // Shadertoy's third number is a pixel's aspect ratio.
    if field.rows == 3 { vec![width, height, 1.0] } else { vec![width, height, 1.0 / width, 1.0 / height] }
}

impl Host {
    pub fn of(names: Names<'_>, frame: Option<[u32; 2]>, time: f32) -> Self {
        let has_all = |all: &str| all.split(' ').all(|name| names.has(name));
        let is_opengl = names.pipeline.programs().iter().any(Program::is_opengl);
        let retroarch =
            ["VertexCoord MVPMatrix", "TextureSize InputSize", "SourceSize", "MVP OutputSize", "MVP Source"];
        let kind = match frame {
            Some(_) if retroarch.into_iter().any(has_all) => Kind::RetroArch,
            Some(_) if is_opengl && ["fragTexCoord", "vertexTexCoord", "colDiffuse"].into_iter().any(has_all) => {
                Kind::Raylib
            }
            _ => Kind::Other,
        };
        let has_wgsl_positions = names.declared.has_wgsl_positions;
        Self { kind, is_opengl, frame, time, has_unit_positions: false, has_wgsl_positions }
    }

    /// Whether a texture's coordinate 0 is its bottom, as in OpenGL. RetroArch and raylib keep the top there.
    pub fn turns_textures(self) -> bool {
        self.is_opengl && self.kind == Kind::Other
    }

    /// The words for `--sampler` that the user's are added to.
    pub fn sampler(self) -> &'static [&'static str] {
        match self.kind {
            Kind::RetroArch => &["nearest", "clamp", "nomip"],
            Kind::Raylib => &["linear", "repeat", "nomip"],
            Kind::Other => &["linear", "repeat"],
        }
    }

    /// Whether this texture is another of RetroArch's passes or frames. A still picture serves for them all.
    pub fn is_other_frame(self, name: &str) -> bool {
        let starts = ["Texture", "Source", "Orig", "Prev", "Pass", "Feedback"];
        self.kind == Kind::RetroArch && starts.into_iter().any(|start| name.starts_with(start))
    }

    /// The colour that a texture has until it is given.
    pub fn blank(self, name: &str) -> Option<[u8; 4]> {
        let white = (self.kind == Kind::Raylib && name == "texture0").then_some([u8::MAX; 4]);
        white.or(name.starts_with("iChannel").then_some([0, 0, 0, u8::MAX]))
    }

    /// A uniform that tells the time or a size. There may be more numbers than the field takes.
    pub fn measured(self, field: &Field, textures: Sizes<'_>) -> Option<Vec<f32>> {
        let (name, time) = (plain(&field.name), self.time);
        if is_among(TIMES, &name) && field.rows == 1 && field.length == 1 {
            return Some(vec![time]).filter(|_| field.number.kind == NumberKind::Float);
        }
        let frame @ [width, height] = self.frame?.map(|side| side as f32);
        let size = |&(_, size): &(String, [u32; 2])| size.map(|side| side as f32);
        let source @ [source_width, source_height] = textures.first().map_or(frame, size);
        let is_vector = field.rows > 1 && field.columns == 1;
        let of_texture = textures.iter().find(|(texture, _)| {
            name.strip_prefix(&plain(texture)).is_some_and(|rest| matches!(rest, "size" | "resolution"))
        });
        Some(match name.as_str() {
            "renderwidth" | "screenwidth" => vec![width],
            "renderheight" | "screenheight" => vec![height],
            "frame" | "framecount" if !is_vector => vec![(time * FRAMES_A_SECOND).round().max(0.0)],
            "channeltime" => vec![time; 4],
            "date" if field.rows == 4 => vec![2000.0, 0.0, 1.0, time],
            "channelresolution" => Vec::from_iter((0..4).flat_map(|index| {
                let given = textures.iter().find(|(texture, _)| *texture == format!("iChannel{index}"));
                with_reciprocals(given.map_or([0.0; 2], size), field)
            })),
            "originalaspect" | "originalaspectrotated" => vec![source_width / source_height],
            _ if !is_vector => return None,
            "surfacesize" => vec![width / height, 1.0],
            "size" if self.kind == Kind::Raylib => with_reciprocals(frame, field),
            name if is_among(RESOLUTIONS, name) => with_reciprocals(frame, field),
            _ if of_texture.is_some() => with_reciprocals(size(of_texture?), field),
            "texturesize" => with_reciprocals(source, field),
            name if self.kind == Kind::RetroArch && name.ends_with("size") => with_reciprocals(source, field),
            _ => return None,
        })
    }

    /// A uniform that is the same in every frame.
    pub fn fixed(self, field: &Field) -> Option<Vec<f32>> {
        self.frame?;
        let (name, rows) = (plain(&field.name), field.rows);
        let is_transform = is_among(TRANSFORMS, &name) || field.name.starts_with("gl_") && name.contains("matrix");
        if is_transform && field.columns == rows && rows > 1 {
            let identity = (0..rows * rows).map(|index| f32::from(index % (rows + 1) == 0));
            let is_retroarch = self.kind == Kind::RetroArch && rows == 4;
            return Some(if is_retroarch { FROM_UNIT_SQUARE.into() } else { identity.collect() });
        }
        Some(match (self.kind, name.as_str()) {
            (_, "timedelta" | "deltatime" | "delta") if field.name.starts_with(['i', 'u']) => {
                vec![1.0 / FRAMES_A_SECOND]
            }
            (_, "framerate") | (Kind::RetroArch, "originalfps") => vec![FRAMES_A_SECOND],
            (_, "samplerate") => vec![44100.0],
            (_, "mouse") if field.name == "mouse" => vec![0.5, 0.5, 0.0, 0.0],
            (_, "mouse") | (Kind::RetroArch, "rotation") => vec![0.0; 4],
            (Kind::RetroArch, "framedirection" | "totalsubframes" | "currentsubframe") => vec![1.0],
            (Kind::RetroArch, "frametimedelta") => vec![(1e6 / FRAMES_A_SECOND).round()],
            (Kind::Raylib, "coldiffuse" | "tiling") => vec![1.0; 4],
            _ => return None,
        })
    }

    /// The vertex shader's input that takes the positions: the one so named, or else the first.
    pub fn position(self, inputs: &[Input]) -> Option<&Input> {
        let is_likely = |name: &str| self.is_opengl && is_among(OPENGL_POSITIONS, &plain(name));
        inputs.iter().min_by_key(|it| (!is_among(POSITIONS, &it.name), !is_likely(&it.name), it.location, it.component))
    }

    /// The position of a place in the frame, which runs from 0 at the first pixel in memory to 1.
    pub fn position_at(self, place: [f32; 2]) -> [f32; 4] {
        let [x, y] = place.map(|at| if self.has_unit_positions { at } else { 2.0 * at - 1.0 });
        [x, if self.has_wgsl_positions { -y } else { y }, 0.0, 1.0]
    }

    /// What any other input holds there.
    pub fn input_at(self, name: &str, [x, y]: [f32; 2]) -> [f32; 4] {
        let [width, height] = self.frame.unwrap_or([1, 1]).map(|side| side as f32);
        match name {
            _ if !self.is_opengl => [x, y, 0.0, 1.0],
            _ if is_among(COLOURS, name) => [1.0; 4],
            _ if is_among(NORMALS, name) => [0.0, 0.0, 1.0, 0.0],
            "gl_SecondaryColor" | "gl_FrontSecondaryColor" => [0.0, 0.0, 0.0, 1.0],
            "vertexTangent" => [1.0, 0.0, 0.0, 1.0],
            "surfacePosition" => [(x - 0.5) * width / height, y - 0.5, 0.0, 1.0],
            _ => [x, if self.turns_textures() { y } else { 1.0 - y }, 0.0, 1.0],
        }
    }
}
