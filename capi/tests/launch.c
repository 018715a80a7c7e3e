/* Reflection, typed state and the words of a launch. usage: launch SAXPY.spv */

#include <assert.h>
#include <qpuc.h>
#include <stdio.h>
#include <string.h>

static const char VERTEX[] = "qir 1\nstage vertex\nmain\n  return\n";

static qpuc_source source_of(const void *data, size_t bytes) {
    return (qpuc_source){.size = sizeof(qpuc_source), .data = data, .bytes = bytes};
}

static void typed_state_is_the_same_as_its_json(void) {
    const qpuc_source source = source_of(VERTEX, strlen(VERTEX));
    const qpuc_color_target target = {QPUC_NUMBER_UNORM, {5, 6, 5, 0}, 1};
    qpuc_blend blend = {0, {QPUC_BLEND_REVERSE_SUBTRACT, QPUC_FACTOR_SRC_ALPHA, QPUC_FACTOR_ONE_MINUS_SRC1_ALPHA},
                        {QPUC_BLEND_MAX, QPUC_FACTOR_CONSTANT_COLOR, QPUC_FACTOR_SRC_ALPHA_SATURATE}};
    const qpuc_attribute_format attribute = {2, QPUC_NUMBER_SSCALED, {16, 16, 0, 0}};
    const qpuc_texture_format texture = {1, 3, {QPUC_SWIZZLE_B, QPUC_SWIZZLE_IDENTITY, QPUC_SWIZZLE_ZERO, QPUC_SWIZZLE_ONE},
                                         QPUC_TEXTURE_SRGB | QPUC_TEXTURE_COMPARE, 4};
    const qpuc_options typed = {
        .size = sizeof typed, .target = "vc4", .color_targets = &target, .color_target_count = 1,
        .flags = QPUC_OPTION_DEPTH_TEST | QPUC_OPTION_SYMMETRIC_DEPTH | QPUC_OPTION_LOGIC_OP, .logic_op = 6,
        .blends = &blend, .blend_count = 1, .attribute_formats = &attribute, .attribute_format_count = 1,
        .texture_formats = &texture, .texture_format_count = 1, .swapped_attributes = 4, .masked_channels = 8,
        .stencil_setup_words = 2, .user_clip_planes = 3};
    const qpuc_options json = {.size = sizeof json, .target = "vc4", .state_json =
        "{\"depth_test\": true, \"symmetric_depth\": true, \"logic_op\": \"xor\", \"swapped_attributes\": 4,"
        "\"color_write_mask\": 7, \"stencil_setup_words\": 2, \"user_clip_planes\": 3,"
        "\"color_targets\": [{\"number\": \"unorm\", \"bits\": [5, 6, 5, 0], \"swap_red_blue\": true, \"blend\": {"
        "\"color\": {\"op\": \"reverse_subtract\", \"source\": \"src_alpha\", \"destination\": \"one_minus_src1_alpha\"},"
        "\"alpha\": {\"op\": \"max\", \"source\": \"constant_color\", \"destination\": \"src_alpha_saturate\"}}},"
        "null, null, null, null, null, null, null],"
        "\"attribute_formats\": [[2, {\"encoding\": \"sscaled\", \"bits\": [16, 16, 0, 0]}]],"
        "\"texture_formats\": [[{\"set\": 1, \"binding\": 3}, {\"srgb\": true, \"compare\": \"greater\","
        "\"swizzle\": [{\"byte\": 2}, {\"byte\": 1}, \"zero\", \"one\"]}]]}"};
    uint8_t keys[2][32];
    assert(qpuc_cache_key(&typed, &source, 1, keys[0], NULL) == QPUC_OK);
    assert(qpuc_cache_key(&json, &source, 1, keys[1], NULL) == QPUC_OK);
    assert(memcmp(keys[0], keys[1], 32) == 0);
    blend.color.source = QPUC_FACTOR_ONE;
    assert(qpuc_cache_key(&typed, &source, 1, keys[0], NULL) == QPUC_OK && memcmp(keys[0], keys[1], 32) != 0);
    blend.color.source = 19;
    assert(qpuc_cache_key(&typed, &source, 1, keys[0], NULL) == QPUC_BAD_ARGUMENT);
    blend.color.source = 0, blend.target = 1;
    assert(qpuc_cache_key(&typed, &source, 1, keys[0], NULL) == QPUC_BAD_ARGUMENT);
}

static void a_kernel_is_reflected_and_dispatched(qpuc_source source, const char *target, uint32_t batches) {
    const qpuc_options options = {.size = sizeof options, .target = target};
    qpuc_pipeline *pipeline;
    assert(qpuc_compile(&options, &source, 1, &pipeline, NULL) == QPUC_OK);
    qpuc_reflection reflection = {.size = sizeof reflection};
    assert(qpuc_pipeline_reflect(pipeline, QPUC_PROGRAM_VERTEX, &reflection, NULL) == QPUC_ABSENT);
    assert(qpuc_pipeline_reflect(pipeline, QPUC_PROGRAM_COMPUTE, &reflection, NULL) == QPUC_OK);
    assert(reflection.resource_count == 2 && reflection.push_constant_count == 2 && reflection.input_count == 0);
    const qpuc_field *a = &reflection.push_constants[0], *count = &reflection.push_constants[1];
    assert(!strcmp(a->name, "a") && a->number == QPUC_NUMBER_FLOAT && a->bits == 32 && a->offset == 0);
    assert(!strcmp(count->name, "count") && count->number == QPUC_NUMBER_UINT && count->offset == 4);
    for (int i = 0; i < 2; i++) {
        const qpuc_resource *buffer = &reflection.resources[i];
        assert(buffer->kind == QPUC_RESOURCE_STORAGE_BUFFER && buffer->count == 1 && buffer->field_count == 1);
        assert(!strcmp(buffer->fields->name, buffer->binding ? "y" : "x"));
        assert(buffer->fields->length == 0 && buffer->fields->array_stride == 4);
    }

    qpuc_dispatch dispatch = {.size = sizeof dispatch, .program = {0x1000, 0x2000}, .workgroups = {2, 3, 5}};
    uint32_t cfg[QPUC_DISPATCH_WORDS];
    assert(qpuc_pipeline_dispatch(pipeline, &dispatch, cfg, NULL) == QPUC_OK);
    assert(cfg[0] == 2 << 16 && cfg[1] == 3 << 16 && cfg[2] == 5 << 16 && cfg[3] % 256 == 64 && cfg[4] == batches);
    assert(cfg[5] / 8 == 0x1000 / 8 && cfg[6] == 0x2000);
    dispatch.workgroups[1] = 0;
    assert(qpuc_pipeline_dispatch(pipeline, &dispatch, cfg, NULL) == QPUC_BAD_ARGUMENT);
    dispatch.workgroups[1] = 1, dispatch.program.code = 0x1004;
    assert(qpuc_pipeline_dispatch(pipeline, &dispatch, cfg, NULL) == QPUC_BAD_ARGUMENT);
    const qpuc_draw draw = {.size = sizeof draw};
    size_t bytes;
    assert(qpuc_pipeline_record(pipeline, &draw, NULL, 0, &bytes, NULL) == QPUC_ABSENT);
    qpuc_pipeline_free(pipeline);
}

static void a_record_needs_its_places_its_room_and_the_revision(void) {
    const qpuc_options options = {.size = sizeof options, .target = "pi5", .flags = QPUC_OPTION_LINK};
    const qpuc_source source = source_of(VERTEX, strlen(VERTEX));
    qpuc_pipeline *pipeline;
    assert(qpuc_compile(&options, &source, 1, &pipeline, NULL) == QPUC_OK);
    qpuc_draw draw = {.size = sizeof draw, .record = 0x8000, .revision = 7};
    uint8_t early[64], late[64];
    size_t bytes;
    assert(qpuc_pipeline_record(pipeline, &draw, early, sizeof early, &bytes, NULL) == QPUC_BAD_ARGUMENT);
    for (uint32_t which = QPUC_PROGRAM_VERTEX; which <= QPUC_PROGRAM_FRAGMENT; which++)
        draw.programs[which] = (qpuc_place){0x1000 * which, 0x1000 * which + 0x800};
    assert(qpuc_pipeline_record(pipeline, &draw, early, 8, &bytes, NULL) == QPUC_BAD_ARGUMENT && bytes == 32 + 16);
    assert(qpuc_pipeline_record(pipeline, &draw, early, bytes, &bytes, NULL) == QPUC_OK);
    draw.revision = 10;
    assert(qpuc_pipeline_record(pipeline, &draw, late, bytes, &bytes, NULL) == QPUC_OK);
    assert(memcmp(early, late, 4) != 0 && memcmp(early + 4, late + 4, bytes - 4) == 0);
    draw.revision = 0;
    assert(qpuc_pipeline_record(pipeline, &draw, NULL, 0, &bytes, NULL) == QPUC_BAD_ARGUMENT);
    qpuc_pipeline_free(pipeline);
}

int main(int argc, char **argv) {
    static uint8_t spirv[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    assert(file);
    const qpuc_source saxpy = source_of(spirv, fread(spirv, 1, sizeof spirv, file));
    fclose(file);
    typed_state_is_the_same_as_its_json();
    /* 30 workgroups have four batches each, which a Pi 4 counts from 0. */
    a_kernel_is_reflected_and_dispatched(saxpy, "pi4", 119);
    a_kernel_is_reflected_and_dispatched(saxpy, "pi5", 120);
    a_record_needs_its_places_its_room_and_the_revision();
    return 0;
}
