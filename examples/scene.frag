#version 450
// Three balls on a tiled floor, traced with shadows and one reflection.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

layout(push_constant) uniform Scene {
    // Turns the camera about the balls, in radians.
    float turn;
};

const vec3 SUN = normalize(vec3(-0.5, 0.7, 0.5));
const float FAR = 1e4;

struct Hit {
    float distance;
    vec3 normal;
    vec3 paint;
};

void ball(inout Hit hit, vec3 from, vec3 ray, vec3 centre, vec3 paint) {
    // Each ball rests on the floor, so its height is its radius.
    vec3 offset = from - centre;
    float middle = -dot(offset, ray);
    float square = middle * middle - dot(offset, offset) + centre.y * centre.y;
    float distance = middle - sqrt(max(square, 0.0));
    if (square > 0.0 && distance > 1e-3 && distance < hit.distance)
        hit = Hit(distance, (offset + distance * ray) / centre.y, paint);
}

Hit trace(vec3 from, vec3 ray) {
    Hit hit = Hit(FAR, vec3(0, 1, 0), vec3(0));
    if (ray.y < -1e-3) {
        hit.distance = -from.y / ray.y;
        // The tiles blur with distance, where they would otherwise shimmer.
        vec2 wave = sin(3.14159 * (from.xz + hit.distance * ray.xz));
        vec2 side = clamp(wave * 400.0 / (1.0 + hit.distance * hit.distance), -1.0, 1.0);
        hit.paint = vec3(0.42 + 0.3 * side.x * side.y);
    }
    ball(hit, from, ray, vec3(0.0, 1.0, 0.0), vec3(0.62, 0.02, 0.1));
    ball(hit, from, ray, vec3(1.3, 0.5, 1.0), vec3(0.15, 0.45, 0.03));
    ball(hit, from, ray, vec3(-1.2, 0.35, 1.3), vec3(0.9, 0.55, 0.05));
    return hit;
}

vec3 sky(vec3 ray) {
    vec3 air = mix(vec3(0.8, 0.85, 0.9), vec3(0.15, 0.35, 0.8), sqrt(max(ray.y, 0.0)));
    return air + 30.0 * pow(max(dot(ray, SUN), 1e-6), 300.0);
}

void main() {
    mat3 camera = mat3(cos(turn), 0, -sin(turn), 0, 1, 0, sin(turn), 0, cos(turn));
    vec3 from = camera * vec3(0.0, 1.7, 5.5);
    vec3 ray = camera * normalize(vec3(uv.x - 0.5, 0.28 - uv.y, -1.1));
    vec3 light = vec3(0);
    float share = 1.0;
    for (int bounce = 0; bounce < 2; bounce++) {
        Hit hit = trace(from, ray);
        if (hit.distance == FAR)
            break;
        from += hit.distance * ray + 1e-3 * hit.normal;
        float sunlit = trace(from, SUN).distance == FAR ? max(dot(hit.normal, SUN), 0.0) : 0.0;
        float mirror = 0.08 + 0.9 * pow(1.0 + min(dot(ray, hit.normal), 0.0), 5.0);
        light += share * (1.0 - mirror) * hit.paint * (0.2 + sunlit);
        share *= mirror;
        ray = reflect(ray, hit.normal);
    }
    colour = vec4(pow(light + share * sky(ray), vec3(1.0 / 2.2)), 1.0);
}
