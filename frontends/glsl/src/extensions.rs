//! Which extensions' macros are defined. glslang defines one for every extension that it can parse, whatever the GPU.

use crate::Family;

pub const FETCH: &str = "GL_EXT_shader_framebuffer_fetch";
pub const ARM_FETCH: &str = "GL_ARM_shader_framebuffer_fetch";
/// What glslang does not know, and this crate gives to OpenGL's GLSL.
pub const OWN: [&str; 5] = [FETCH, ARM_FETCH, "GL_ARB_arrays_of_arrays", "GL_EXT_draw_buffers", "GL_ARB_draw_buffers"];

/// All that VC4 has, without the vendor.
const ON_VC4: &str = "EGL_image_external EGL_image_external_essl3 arrays_of_arrays conservative_depth \
    control_flow_attributes \
    control_flow_attributes2 cpp_style_line_directive demote_to_helper_invocation derivative_control device_group \
    enhanced_layouts explicit_attrib_location explicit_uniform_location frag_depth gpu_shader_fp64 gpu_shader_half_float \
    gpu_shader_int16 gpu_shader_int64 include_directive integer_dot_product multiview multiview2 null_initializer \
    samplerless_texture_functions scalar_block_layout separate_shader_objects shader_bit_encoding \
    shader_draw_parameters shader_explicit_arithmetic_types shader_explicit_arithmetic_types_float16 \
    shader_explicit_arithmetic_types_float32 shader_explicit_arithmetic_types_float64 \
    shader_explicit_arithmetic_types_int16 shader_explicit_arithmetic_types_int32 \
    shader_explicit_arithmetic_types_int64 shader_explicit_arithmetic_types_int8 shader_implicit_conversions \
    shader_integer_mix shader_io_blocks shader_non_constant_global_initializers shader_trinary_minmax \
    shading_language_420pack shading_language_packing shadow_samplers spec_constant_composites spirv_intrinsics \
    standard_derivatives terminate_invocation texture_rectangle uniform_buffer_object";

/// Parts of the names of what V3D lacks.
const NOT_ON_V3D: &str = "ANDROID_ ARM_tensors INTEL_ QCOM_ YUV_target _64bit_indexing _abort atomic_float2 \
    atomic_int64 bfloat16 bindless blend_equation_advanced bounding_box compute_shader_derivatives conservative_raster \
    cooperative_ descriptor_heap float_e4m3 float_e5m2 footprint fragment_coord_conventions half_float_fetch \
    image_int64 interlock invocation_density invocation_reorder mesh_shader override_coverage partitioned passthrough \
    post_depth_coverage _ray_ shading_rate sm_builtins sparse stencil_export tessellation viewport_array2";

/// Whether this is the name of an extension, such as `GL_OES_texture_3D`, that the GPU cannot support.
pub fn is_lacking(word: &str, family: Family) -> bool {
    let Some((vendor, name)) = word.strip_prefix("GL_").and_then(|rest| rest.split_once('_')) else { return false };
    let is_extension =
        vendor.chars().all(|c| c.is_ascii_uppercase()) && name.contains(|c: char| c.is_ascii_lowercase());
    is_extension
        && match family {
            Family::V3d => NOT_ON_V3D.split(' ').any(|part| word.contains(part)),
            Family::Vc4 => !ON_VC4.split(' ').any(|listed| listed == name),
        }
}
