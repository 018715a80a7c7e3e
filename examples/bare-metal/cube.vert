#version 450
// Turns a cube, and puts it in front of the eye. Y points down the picture, and depth runs from 0 to 1.

layout(push_constant) uniform Scene {
    float angle;
    float aspect;
};

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;

layout(location = 0) out vec3 view_normal;
layout(location = 1) out vec2 surface_uv;

vec3 turned(vec3 v) {
    v.xz = mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * v.xz;
    v.yz = mat2(0.87, 0.5, -0.5, 0.87) * v.yz;
    return v;
}

void main() {
    vec3 eye = turned(position) + vec3(0.0, 0.0, 5.0);
    gl_Position = vec4(2.5 * eye.x / aspect, 2.5 * eye.y, 1.1 * (eye.z - 1.0), eye.z);
    view_normal = turned(normal);
    surface_uv = uv;
}
