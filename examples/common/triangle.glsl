layout(push_constant) uniform Look {
    vec3 tint;
    float scale;
};
