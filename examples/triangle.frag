#version 450
// Tints the paint that triangle.vert passes on.

#include "common/triangle.glsl"

layout(location = 0) in vec3 mixed_paint;

layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(mixed_paint * tint, 1.0);
}
