#version 450
// A slow planet, which docs/guides/profiling.md makes fast.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

const float RADIUS = 0.72;
const vec3 SUN = vec3(-0.64, 0.48, 0.6);

// How far the surface stands out, or 0 beside the planet.
float height(vec2 p) {
    float z = 2.0;
    for (int i = 0; i < 64; i++) {
        float gap = length(vec3(p, z)) - RADIUS;
        if (gap < 0.0005 || z < 0.0) break;
        z -= gap;
    }
    return max(z, 0.0);
}

// Stripes, stirred by smaller and smaller eddies.
float bands(vec3 n) {
    float latitude = 11.0 * n.y + 2.0 * n.x, size = 0.5, rate = 7.0;
    for (int i = 0; i < 4; i++) {
        latitude += size * sin(rate * n.z + 1.7 * latitude);
        size *= 0.35, rate *= 2.3;
    }
    return sin(latitude);
}

// How much air the ray passes through, which thins outwards.
float air(vec2 p) {
    float sum = 0.0;
    for (float z = -1.0; z <= 1.0; z += 0.0625)
        sum += exp2(-8.0 * (dot(p, p) + z * z));
    return sum;
}

void main() {
    vec2 p = (uv - 0.5) * vec2(3.2, -1.8);
    float z = height(p);
    vec3 light = vec3(0.04, 0.08, 0.24) * air(p);
    if (z > 0.0) {
        vec3 n = vec3(p, z) / RADIUS;
        light = (vec3(0.7, 0.42, 0.24) + vec3(0.25, 0.3, 0.24) * bands(n)) * max(dot(n, SUN), 0.01);
    }
    color = vec4(sqrt(light), 1.0);
}
