#version 450
// Scales a triangle about the centre of the frame.

#include "common/triangle.glsl"

layout(location = 0) in vec2 position;
layout(location = 1) in vec3 paint;

layout(location = 0) out vec3 mixed_paint;

void main() {
    gl_Position = vec4(position * scale, 0.5, 1.0);
    mixed_paint = paint;
}
