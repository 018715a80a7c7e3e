//! glslang's C interface. The safe bindings cannot preprocess alone, set options before parsing, or link stages.

#![allow(unsafe_code)]

use crate::Stage;
use crate::include::Includes;
use glslang::limits::{DEFAULT_LIMITS, ResourceLimits};
use glslang_sys as sys;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use sys::{glslang_messages_t as Messages, glslang_shader_options_t as ShaderOptions};

static LIMITS: ResourceLimits = DEFAULT_LIMITS;

/// What glslang printed on refusing something.
pub struct Log(pub String);

/// The rules under which text is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Vulkan,
    /// Vulkan's, but loose uniforms are gathered into a block, and missing locations and bindings are assigned.
    Relaxed,
    /// Those of OpenGL or OpenGL ES, which give no SPIR-V.
    OpenGl,
}

impl Rules {
    fn messages(self) -> Messages {
        let own = match self {
            Self::Vulkan | Self::Relaxed => Messages::SPV_RULES | Messages::VULKAN_RULES,
            Self::OpenGl => Messages::DEFAULT,
        };
        own | Messages::SUPPRESS_WARNINGS
    }
}

impl Stage {
    fn raw(self) -> sys::glslang_stage_t {
        use sys::glslang_stage_t as Raw;
        match self {
            Self::Vertex => Raw::Vertex,
            Self::TessellationControl => Raw::TesselationControl,
            Self::TessellationEvaluation => Raw::TesselationEvaluation,
            Self::Geometry => Raw::Geometry,
            Self::Fragment => Raw::Fragment,
            Self::Compute => Raw::Compute,
            Self::Task => Raw::Task,
            Self::Mesh => Raw::Mesh,
        }
    }
}

/// # Safety
/// `text` points to a C string.
unsafe fn copied(text: *const c_char) -> String {
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn c_string(text: &str) -> Result<CString, Log> {
    CString::new(text).map_err(|_| Log("the text holds a NUL character; save it as UTF-8".into()))
}

/// One compilation unit.
pub struct Shader {
    handle: *mut sys::glslang_shader_t,
    /// glslang keeps a pointer to its `code` field, and that one to the text.
    input: Box<sys::glslang_input_t>,
    text: CString,
}

impl Shader {
    fn new(stage: Stage, rules: Rules, text: &str) -> Result<Self, Log> {
        use sys::{glslang_target_client_version_t as Client, glslang_target_language_version_t as Spirv};
        glslang::Compiler::acquire().ok_or_else(|| Log("cannot start the GLSL front end".into()))?;
        let (client, target_language) = match rules {
            Rules::OpenGl => (sys::glslang_client_t::None, sys::glslang_target_language_t::None),
            _ => (sys::glslang_client_t::Vulkan, sys::glslang_target_language_t::SPIRV),
        };
        let (client_version, target_language_version) = match stage {
            Stage::Task | Stage::Mesh => (Client::Vulkan1_2, Spirv::SPIRV1_5),
            // A block in shared memory needs SPIR-V 1.4.
            Stage::Compute if text.contains("GL_EXT_shared_memory_block") => (Client::Vulkan1_2, Spirv::SPIRV1_5),
            _ => (Client::Vulkan1_1, Spirv::SPIRV1_3),
        };
        let text = c_string(text)?;
        let input = Box::new(sys::glslang_input_t {
            language: sys::glslang_source_t::GLSL,
            stage: stage.raw(),
            client,
            client_version,
            target_language,
            target_language_version,
            code: text.as_ptr(),
            default_version: 100,
            default_profile: sys::glslang_profile_t::None,
            force_default_version_and_profile: 0,
            forward_compatible: 0,
            messages: rules.messages(),
            // `ResourceLimits` is a transparent wrapper.
            resource: ptr::from_ref(&LIMITS).cast(),
            callbacks: sys::glsl_include_callbacks_t {
                include_system: Some(include::<false>),
                include_local: Some(include::<true>),
                free_include_result: Some(free_included),
            },
            callbacks_ctx: ptr::null_mut(),
        });
        // SAFETY: the input and its text are on the heap, and live as long as the handle.
        let handle = unsafe { sys::glslang_shader_create(&raw const *input) };
        let relaxed =
            ShaderOptions::VULKAN_RULES_RELAXED | ShaderOptions::AUTO_MAP_BINDINGS | ShaderOptions::AUTO_MAP_LOCATIONS;
        // SAFETY: the handle is live.
        unsafe { sys::glslang_shader_set_options(handle, if rules == Rules::Relaxed { relaxed.0 } else { 0 }) };
        Ok(Self { handle, input, text })
    }

    fn outcome(&self, status: i32) -> Result<(), Log> {
        // SAFETY: the handle is live, and its log is a C string.
        if status != 0 { Ok(()) } else { Err(Log(unsafe { copied(sys::glslang_shader_get_info_log(self.handle)) })) }
    }

    /// Expands macros and includes. `#version`, `#extension`, `#pragma` and `#line` remain, and so do line numbers.
    pub fn preprocess(stage: Stage, rules: Rules, text: &str, includes: &mut Includes<'_>) -> Result<String, Log> {
        let shader = Self::new(stage, rules, text)?;
        let mut input = sys::glslang_input_t { callbacks_ctx: ptr::from_mut(includes).cast(), ..*shader.input };
        if rules != Rules::Vulkan {
            // Drivers allow more than the older standards do, such as a macro that continues on the next line.
            input.messages |= Messages::RELAXED_ERRORS;
        }
        // SAFETY: the callbacks, which expect this context, run only during the call.
        shader.outcome(unsafe { sys::glslang_shader_preprocess(shader.handle, &input) })?;
        // SAFETY: the handle is live, and its result is a C string.
        Ok(unsafe { copied(sys::glslang_shader_get_preprocessed_code(shader.handle)) })
    }

    /// Parses preprocessed text.
    pub fn parse(stage: Stage, rules: Rules, text: &str) -> Result<Self, Log> {
        Self::new(stage, rules, text)?.parsed(rules)
    }

    /// Parses preprocessed text in its own version of OpenGL's, but allows what drivers do, such as a missing precision.
    pub fn parse_leniently(stage: Stage, text: &str) -> Result<Self, Log> {
        let mut shader = Self::new(stage, Rules::OpenGl, text)?;
        shader.input.messages |= Messages::RELAXED_ERRORS;
        shader.parsed(Rules::OpenGl)
    }

    /// Parses preprocessed text, going on after each error, and gives them all.
    pub fn all_errors(stage: Stage, rules: Rules, text: &str) -> Option<Log> {
        let parsed = Self::new(stage, rules, text).and_then(|mut shader| {
            shader.input.messages |= Messages::CASCADING_ERRORS;
            shader.parsed(rules)
        });
        parsed.err()
    }

    fn parsed(self, rules: Rules) -> Result<Self, Log> {
        // SAFETY: the handle and its input are live. Parsing never calls the include callbacks.
        self.outcome(unsafe {
            if rules == Rules::Relaxed {
                // This tells binding 0 from none, until `bindings::complete` undoes it.
                use sys::glslang_resource_type_t::{
                    Acceleration, CombinedSampler, Image, SSBO, Sampler, Tensor, Texture, UBO,
                };
                for kind in [Sampler, Texture, Image, UBO, SSBO, CombinedSampler, Acceleration, Tensor] {
                    sys::glslang_shader_shift_binding(self.handle, kind, 1);
                }
            }
            sys::glslang_shader_set_preprocessed_code(self.handle, self.text.as_ptr());
            sys::glslang_shader_parse(self.handle, &raw const *self.input)
        })?;
        Ok(self)
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        // SAFETY: any program that used it was deleted within `link`.
        unsafe { sys::glslang_shader_delete(self.handle) }
    }
}

/// An include result, followed by the strings that it points to.
#[repr(C)]
struct Included(sys::glsl_include_result_t, CString, String);

unsafe extern "C" fn include<const LOCAL: bool>(
    context: *mut c_void,
    name: *const c_char,
    includer: *const c_char,
    depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: glslang passes C strings, and the context that `preprocess` lent it.
    let (includes, name, includer) = unsafe { (&mut *context.cast::<Includes<'_>>(), copied(name), copied(includer)) };
    let found = includes.find(&name, LOCAL.then_some(&includer), depth);
    let Some((name, text)) = found.and_then(|(name, text)| Some((CString::new(name).ok()?, text))) else {
        return ptr::null_mut();
    };
    let (header_name, header_data, header_length) = (name.as_ptr(), text.as_ptr().cast(), text.len());
    Box::into_raw(Box::new(Included(
        sys::glsl_include_result_t { header_name, header_data, header_length },
        name,
        text,
    )))
    .cast()
}

unsafe extern "C" fn free_included(_: *mut c_void, result: *mut sys::glsl_include_result_t) -> i32 {
    // SAFETY: glslang returns each pointer that `include` made, once.
    drop(unsafe { Box::from_raw(result.cast::<Included>()) });
    0
}

/// Links units, and makes a module of each of `stages`, which they must cover. `line_file` asks for `OpLine`, and
/// names the main file.
pub fn link(shaders: &[Shader], stages: &[Stage], rules: Rules, line_file: Option<&str>) -> Result<Vec<Vec<u32>>, Log> {
    assert!(stages.iter().all(|stage| shaders.iter().any(|shader| shader.input.stage == stage.raw())));
    let line_file = line_file.map(c_string).transpose()?;
    let messages = rules.messages() | Messages::VALIDATE_CROSS_STAGE_IO;
    // SAFETY: the shaders outlive the program, which is used only for stages that it has, and only once it has linked.
    unsafe {
        let program = sys::glslang_program_create();
        shaders.iter().for_each(|shader| sys::glslang_program_add_shader(program, shader.handle));
        let linked = sys::glslang_program_link(program, messages.0) != 0
            && (rules != Rules::Relaxed || stages.iter().min().is_none_or(|&first| assign_by_name(program, first)));
        let result = match linked {
            true => Ok(stages.iter().map(|&stage| generate(program, stage, line_file.as_deref())).collect()),
            false => Err(Log(copied(sys::glslang_program_get_info_log(program)))),
        };
        sys::glslang_program_delete(program);
        result
    }
}

/// Gives locations and bindings to what lacks them, the same for one name in every stage.
///
/// # Safety
/// The program is linked, and has the stage.
unsafe fn assign_by_name(program: *mut sys::glslang_program_t, first: Stage) -> bool {
    unsafe {
        let resolver = sys::glslang_glsl_resolver_create(program, first.raw());
        let mapper = sys::glslang_glsl_mapper_create();
        let status = sys::glslang_program_map_io_with_resolver_and_mapper(program, resolver, mapper);
        sys::glslang_glsl_mapper_delete(mapper);
        sys::glslang_glsl_resolver_delete(resolver);
        status != 0
    }
}

/// # Safety
/// The program is linked, and has the stage.
unsafe fn generate(program: *mut sys::glslang_program_t, stage: Stage, line_file: Option<&CStr>) -> Vec<u32> {
    unsafe {
        // Every field is a `bool`.
        let mut options: sys::glslang_spv_options_t = std::mem::zeroed();
        options.disable_optimizer = true;
        if let Some(name) = line_file {
            options.generate_debug_info = true;
            sys::glslang_program_set_source_file(program, stage.raw(), name.as_ptr());
        }
        sys::glslang_program_SPIRV_generate_with_options(program, stage.raw(), &mut options);
        let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program)];
        sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
        words
    }
}
