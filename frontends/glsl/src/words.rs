//! Words whose meaning differs between OpenGL's GLSL and Vulkan's.

use crate::version::Version;

const QUALIFIERS: &str = "attribute buffer centroid coherent const flat highp in inout invariant lowp mediump \
    noperspective out patch precise readonly restrict sample shared smooth subroutine uniform varying volatile writeonly";
const BEFORE_EXPRESSIONS: &str = "case do else return";
const OTHER_KEYWORDS: &str = "active atomic_uint common default double filter layout partition precision resource \
    sampler subpassInput switch uint";

/// Built-in functions, after the desktop version that added them. Older shaders often define their own.
const LATER_FUNCTIONS: [(u32, &str); 8] = [
    (120, "outerProduct transpose"),
    (
        130,
        "acosh asinh atanh cosh isinf isnan modf round roundEven sinh tanh texelFetch texture textureGrad textureLod \
        textureOffset textureProj textureProjGrad textureProjLod textureSize trunc",
    ),
    (140, "inverse"),
    (150, "determinant"),
    (330, "floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat"),
    (
        400,
        "bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB fma frexp ldexp packSnorm4x8 \
        packUnorm2x16 packUnorm4x8 textureGather unpackSnorm4x8 unpackUnorm2x16 unpackUnorm4x8",
    ),
    (420, "packHalf2x16 packSnorm2x16 unpackHalf2x16 unpackSnorm2x16"),
    // glslang declares these even if their extensions are not enabled.
    (
        u32::MAX,
        "absoluteDifference addSaturate average averageRounded countLeadingZeros countTrailingZeros max3 mid3 \
        min3 subtractSaturate",
    ),
];

/// The words that [`is_keyword`] knows, after the desktop version from which no driver takes them for names.
const KEYWORDS_SINCE: [(u32, &str); 7] = [
    (
        110,
        "attribute const do else in inout ivec2 ivec3 ivec4 mat2 mat3 mat4 out return sampler1D sampler1DShadow \
        sampler2D samplerCube uniform varying vec2 vec3 vec4",
    ),
    (
        120,
        "centroid invariant mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 mat4x4 sampler2DShadow sampler3D",
    ),
    (
        130,
        "case default flat highp isampler1D isampler1DArray isampler2D isampler2DArray isampler3D isamplerCube lowp \
        mediump noperspective precision sampler1DArray sampler1DArrayShadow sampler2DArray sampler2DArrayShadow \
        samplerCubeShadow smooth switch uint usampler1D usampler1DArray usampler2D usampler2DArray usampler3D \
        usamplerCube uvec2 uvec3 uvec4",
    ),
    (
        140,
        "isampler2DRect isamplerBuffer sampler2DRect sampler2DRectShadow samplerBuffer usampler2DRect usamplerBuffer",
    ),
    (150, "isampler2DMS isampler2DMSArray layout sampler2DMS sampler2DMSArray usampler2DMS usampler2DMSArray"),
    (400, "dmat2 dmat3 dmat4 dvec2 dvec3 dvec4 samplerCubeArray samplerCubeArrayShadow subroutine"),
    (
        430,
        "atomic_uint buffer coherent double image1D image2D image3D imageCube patch precise \
        readonly restrict sample shared volatile writeonly",
    ),
];

/// What OpenGL's GLSL has no use for.
const VULKAN_ONLY: &str = "VULKAN constant_id gl_InstanceIndex gl_VertexIndex input_attachment_index local_size_x_id \
    push_constant";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_qualifier(word: &str) -> bool {
    lists(QUALIFIERS, word)
}

/// Whether a word that follows this one could be the name that a declaration introduces.
pub fn could_be_type(word: &str) -> bool {
    !is_qualifier(word) && !lists(BEFORE_EXPRESSIONS, word)
}

/// Whether the latest Vulkan GLSL reserves a word that some other version leaves free.
pub fn is_keyword(word: &str) -> bool {
    let is_type = |word: &str| {
        let shape = ["vec", "mat", "sampler", "image", "texture", "subpassInput"]
            .iter()
            .find_map(|stem| word.strip_prefix(stem));
        shape.is_some_and(|shape| {
            ["1", "2", "3", "4", "Buffer", "Cube", "External", "MS", "Shadow"]
                .iter()
                .any(|start| shape.starts_with(start))
        })
    };
    !could_be_type(word)
        || lists(OTHER_KEYWORDS, word)
        || is_type(word.strip_prefix(['d', 'i', 'u']).unwrap_or(word))
        || is_type(word)
}

/// Whether a shader of this version cannot have the word as a name. ES from 3.10 is parsed as what it is.
pub fn is_keyword_in(version: Version<'_>, word: &str) -> bool {
    if version.is_es() && !version.becomes_desktop() {
        return !["sampler", "samplerShadow"].contains(&word) && !word.contains("texture") && !word.contains("subpass");
    }
    KEYWORDS_SINCE.iter().any(|&(since, list)| since <= version.as_desktop() && lists(list, word))
}

pub fn is_function_added_after(desktop_version: u32, word: &str) -> bool {
    LATER_FUNCTIONS.iter().any(|&(added, list)| added > desktop_version && lists(list, word))
}

pub fn is_vulkan_only(word: &str) -> bool {
    lists(VULKAN_ONLY, word)
}

/// Whether this is one of the functions that [`generic_lookup`] gives.
pub fn is_generic_lookup(word: &str) -> bool {
    word.strip_prefix("texture")
        .is_some_and(|variant| ["", "Proj", "Lod", "ProjLod", "Grad", "ProjGrad"].contains(&variant))
}

/// The function that replaced a lookup named for its sampler, such as `textureProj` for `texture2DProj`.
pub fn generic_lookup(word: &str) -> Option<String> {
    let rest = word.strip_prefix("texture").or(word.strip_prefix("shadow"))?;
    let variant =
        ["1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube"].iter().find_map(|shape| rest.strip_prefix(shape))?;
    let variant = ["ARB", "EXT", "OES"].iter().find_map(|vendor| variant.strip_suffix(vendor)).unwrap_or(variant);
    Some(format!("texture{variant}")).filter(|generic| is_generic_lookup(generic))
}

/// Whether this is the type of a sampler or an image.
pub fn is_opaque(word: &str) -> bool {
    is_keyword(word) && word != "sampler" && (word.contains("sampler") || word.contains("image"))
}
