#version 450
// A texture under one distant light.

layout(binding = 0) uniform sampler2D albedo;

layout(location = 0) in vec3 view_normal;
layout(location = 1) in vec2 surface_uv;

layout(location = 0) out vec4 colour;

void main() {
    float diffuse = max(dot(view_normal, normalize(vec3(0.3, -0.7, -0.6))), 0.0);
    colour = vec4(texture(albedo, surface_uv).rgb * (0.25 + 0.75 * diffuse), 1.0);
}
