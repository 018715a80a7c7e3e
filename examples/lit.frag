#version 450
// A texture under one distant light.

layout(binding = 1) uniform sampler2D albedo;
layout(push_constant) uniform Light {
    vec3 direction;
    float ambient;
} light;

layout(location = 0) in vec3 view_normal;
layout(location = 1) in vec2 surface_uv;

layout(location = 0) out vec4 colour;

void main() {
    float diffuse = max(dot(normalize(view_normal), light.direction), 0.0);
    vec4 surface = texture(albedo, surface_uv);
    colour = vec4(surface.rgb * (light.ambient + diffuse), surface.a);
}
