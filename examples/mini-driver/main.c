/* A driver in miniature: it compiles two shaders at run time, and builds the draw from their launch data.
 *
 *     mini-driver TARGET VERTEX FRAGMENT      each shader is a .spv or a .qir file */

#include "../common/lists.h"
#include "../common/scene.h"
#include <qpuc.h>

/* A program in the GPU's memory. */
struct loaded {
    qpuc_program program;
    uint32_t code, uniforms;
};

/* The pipeline's vertex input state, by location. */
static const struct {
    uint32_t offset, floats;
} ATTRIBUTES[] = {{0, 2}, {PAINT_OFFSET, 3}};

static qpuc_source read_source(const char *path, uint8_t *buffer, size_t room) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fail("cannot open a shader");
    size_t bytes = fread(buffer, 1, room, file);
    fclose(file);
    if (bytes == room)
        fail("a shader is too large for this example");
    return (qpuc_source){.size = sizeof(qpuc_source), .data = buffer, .bytes = bytes};
}

static void put_uniform(enum chip chip, const qpuc_uniform *uniform, uint32_t stream) {
    const float push_constants[] = {TINT[0], TINT[1], TINT[2], SCALE};
    switch (uniform->kind) {
    case QPUC_UNIFORM_CONSTANT:
        gpu_put(4, uniform->data);
        break;
    case QPUC_UNIFORM_PUSH_CONSTANT:
        gpu_float(uniform->data < sizeof push_constants ? push_constants[uniform->data / 4] : 0);
        break;
    case QPUC_UNIFORM_VIEWPORT_SCALE:
        gpu_float(viewport_scale(chip));
        break;
    case QPUC_UNIFORM_DEPTH_SCALE:
        gpu_float(1);
        break;
    case QPUC_UNIFORM_DEPTH_OFFSET:
        gpu_float(0);
        break;
    case QPUC_UNIFORM_STREAM_ADDRESS:
        gpu_put(4, stream);
        break;
    default:
        fail("a shader needs a uniform that this example lacks");
    }
}

static struct loaded load(enum chip chip, const qpuc_pipeline *pipeline, uint32_t which) {
    struct loaded loaded = {.program.size = sizeof(qpuc_program)};
    const qpuc_program *program = &loaded.program;
    if (qpuc_pipeline_program(pipeline, which, &loaded.program, NULL) != QPUC_OK)
        fail("the pipeline lacks a stage");
    loaded.code = gpu_begin();
    for (size_t i = 0; i < program->instruction_count; i++)
        gpu_put(8, program->code[i]);
    loaded.uniforms = gpu_begin();
    for (size_t i = 0; i < program->uniform_count; i++)
        put_uniform(chip, &program->uniforms[i], loaded.uniforms);
    gpu_put(4, 0);
    for (size_t i = 0; i < program->attribute_count; i++)
        if (program->attributes[i].location >= sizeof ATTRIBUTES / sizeof *ATTRIBUTES)
            fail("a shader needs an attribute that this example lacks");
    return loaded;
}

static uint32_t has(const struct loaded *loaded, uint32_t flag) {
    return (loaded->program.flags & flag) != 0;
}

static uint32_t vertex_ids(const struct loaded *vertex) {
    return has(vertex, QPUC_LAUNCH_READS_VERTEX_ID) | has(vertex, QPUC_LAUNCH_READS_INSTANCE_ID) << 1 |
           has(vertex, QPUC_LAUNCH_READS_BASE_INSTANCE) << 2;
}

/* Input and output share a segment, which 4.2 marks with an input size of 1. */
static void put_segments(enum chip chip, const struct loaded *vertex) {
    gpu_put(2, vertex->program.segment_sectors | vertex->program.extra_segments << 4 | (chip == V3D42) << 8);
}

static void put_addresses(enum chip chip, const struct loaded *loaded) {
    const uint32_t four_way = loaded->program.threads == 4, propagate_nans = chip == V3D42;
    gpu_put(4, loaded->code | four_way | has(loaded, QPUC_LAUNCH_STARTS_IN_FINAL_SECTION) << 1 | propagate_nans << 2);
    gpu_put(4, loaded->uniforms);
}

static uint32_t v3d_record(enum chip chip, const struct loaded *bin, const struct loaded *vs, const struct loaded *fs,
                           uint32_t vertices) {
    const uint32_t defaults = gpu_begin();
    for (size_t i = 0; i < 4 * vs->program.attribute_count; i++)
        gpu_float(i % 4 == 3);

    const uint32_t record = gpu_begin(), clipping = 1 << 1;
    /* From V3D 7.1.10 on, most of the flags lie higher. */
    const int later = chip == V3D71 && gpu_revision() >= 10;
    const uint32_t depth = has(fs, QPUC_LAUNCH_WRITES_Z) | has(fs, QPUC_LAUNCH_NO_EARLY_Z) << 1;
    const uint32_t shading = has(fs, QPUC_LAUNCH_USES_CENTER_W) | has(fs, QPUC_LAUNCH_SAMPLE_SHADING) << 1 |
                             has(fs, QPUC_LAUNCH_READS_PRIMITIVE_ID) * 3 << 2 |
                             has(fs, QPUC_LAUNCH_SCOREBOARD_ON_FIRST_SWITCH) << 5 |
                             !has(fs, QPUC_LAUNCH_READS_POINT_COORD) << 6;
    gpu_put(3, has(bin, QPUC_LAUNCH_WRITES_POINT_SIZE) | clipping | vertex_ids(bin) << 2 |
                   vertex_ids(vs) << (later ? 7 : 5) | depth << (later ? 12 : 8) | shading << (later ? 15 : 12));
    gpu_put(1, fs->program.varying_count);
    put_segments(chip, bin);
    put_segments(chip, vs);
    if (chip == V3D42)
        gpu_put(4, defaults);
    put_addresses(chip, fs);
    put_addresses(chip, vs);
    put_addresses(chip, bin);
    for (size_t i = 0; i < vs->program.attribute_count; i++) {
        const uint32_t location = vs->program.attributes[i].location, float_type = 2 << 2;
        gpu_put(4, vertices + ATTRIBUTES[location].offset);
        gpu_put(1, ATTRIBUTES[location].floats % 4 | float_type);
        gpu_put(3, bin->program.attributes[i].components | vs->program.attributes[i].components << 4);
        gpu_put(4, VERTEX_BYTES);
        gpu_put(4, VERTEX_COUNT - 1);
    }
    return record;
}

/* A kind of flag is cleared for all varyings by one opcode, and set for 24 at a time by the next. */
static void v3d_varying_flags(uint8_t opcode, uint64_t varyings) {
    packet(opcode, 0, 0);
    for (uint32_t group = 0; varyings != 0; group++, varyings >>= 24)
        packet(opcode + 1, 4, group | (varyings & 0xffffff) << 8);
}

/* The bytes of a vertex's input that come before this attribute's. */
static uint32_t vc4_input_offset(const struct loaded *vertex, size_t attribute) {
    uint32_t bytes = 0;
    while (attribute-- > 0)
        bytes += 4 * vertex->program.attributes[attribute].components;
    return bytes;
}

static void put_vc4_vertex_program(const struct loaded *vertex) {
    uint32_t loaded = 0;
    for (size_t i = 0; i < vertex->program.attribute_count; i++)
        loaded |= (vertex->program.attributes[i].components != 0) << i;
    gpu_put(4, loaded << 16 | vc4_input_offset(vertex, vertex->program.attribute_count) << 24);
    gpu_put(4, vertex->code);
    gpu_put(4, vertex->uniforms);
}

static uint32_t vc4_record(const struct loaded *bin, const struct loaded *vs, const struct loaded *fs, uint32_t vertices) {
    const uint32_t record = gpu_begin(), clipping = 1 << 2;
    gpu_put(3, (fs->program.threads == 1) | has(bin, QPUC_LAUNCH_WRITES_POINT_SIZE) << 1 | clipping);
    gpu_put(1, fs->program.varying_count);
    gpu_put(4, fs->code);
    gpu_put(4, fs->uniforms);
    put_vc4_vertex_program(vs);
    put_vc4_vertex_program(bin);
    for (size_t i = 0; i < vs->program.attribute_count; i++) {
        /* A program loads either none of an attribute's words or as many as the other. */
        const uint32_t words = vs->program.attributes[i].components | bin->program.attributes[i].components;
        gpu_put(4, vertices + ATTRIBUTES[vs->program.attributes[i].location].offset);
        gpu_put(4, (4 * words - 1) | VERTEX_BYTES << 8 | vc4_input_offset(vs, i) << 16 | vc4_input_offset(bin, i) << 24);
    }
    return record;
}

static void draw(enum chip chip, const qpuc_pipeline *pipeline) {
    const struct loaded bin = load(chip, pipeline, QPUC_PROGRAM_VERTEX_BINNING);
    const struct loaded vs = load(chip, pipeline, QPUC_PROGRAM_VERTEX), fs = load(chip, pipeline, QPUC_PROGRAM_FRAGMENT);
    const uint32_t vertices = upload_vertices();
    const uint32_t record = chip == VC4 ? vc4_record(&bin, &vs, &fs, vertices) : v3d_record(chip, &bin, &vs, &fs, vertices);

    const uint32_t binning = begin_binning(chip);
    if (chip == VC4) {
        packet(97, 4, fs.program.flat_varyings);
    } else {
        v3d_varying_flags(97, fs.program.flat_varyings);
        v3d_varying_flags(99, fs.program.no_perspective_varyings);
        v3d_varying_flags(88, fs.program.centroid_varyings);
        packet(71, 1, bin.program.cache_batches | vs.program.cache_batches << 4);
    }
    packet(64, 4, record | vs.program.attribute_count);
    draw_and_submit(chip, binning, VERTEX_COUNT);
}

int main(int argc, char **argv) {
    static uint8_t files[2][1 << 16];
    if (argc != 4)
        fail("usage: mini-driver vc4|v3d42|v3d71 VERTEX FRAGMENT");
    const enum chip chip = !strcmp(argv[1], "vc4") ? VC4 : !strcmp(argv[1], "v3d42") ? V3D42 : V3D71;
    const qpuc_options options = {.size = sizeof options, .target = CHIP_NAMES[chip]};
    const qpuc_source sources[] = {read_source(argv[2], files[0], sizeof files[0]),
                                   read_source(argv[3], files[1], sizeof files[1])};
    if (strcmp(argv[1], options.target))
        fail("the targets are vc4, v3d42 and v3d71");

    qpuc_pipeline *pipeline;
    qpuc_error *error;
    if (qpuc_compile(&options, sources, 2, &pipeline, &error) != QPUC_OK) {
        fprintf(stderr, "%s\n", qpuc_error_message(error));
        qpuc_error_free(error);
        return 1;
    }
    draw(chip, pipeline);
    qpuc_pipeline_free(pipeline);
    return 0;
}
