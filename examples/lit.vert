#version 450
// Places a vertex, and passes on what lit.frag needs to shade it.

layout(binding = 0) uniform Camera {
    mat4 model_view_projection;
    mat3 normal_matrix;
};

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;

layout(location = 0) out vec3 view_normal;
layout(location = 1) out vec2 surface_uv;

void main() {
    gl_Position = model_view_projection * vec4(position, 1.0);
    view_normal = normal_matrix * normal;
    surface_uv = uv;
}
