/* A driver in miniature: it compiles two shaders at run time, and adds a triangle to the background with them. It is
 * built for one GPU, with that GPU's support.h from `qpuc support`. check_frame.py works out the same picture.
 *
 *     mini-driver VERTEX FRAGMENT      each shader is a .spv or a .qir file */

#include <qpuc.h>

#include "gpu.h"

enum { FRAME_SIZE = 64, VERTEX_COUNT = 3, VERTEX_BYTES = 12, PAINT_OFFSET = 8 };

/* A vertex has a position of two floats, and a paint of four bytes. */
static const qpuc_attribute_format FORMATS[] = {{0, QPUC_NUMBER_FLOAT, {32, 32, 0, 0}},
                                                {1, QPUC_NUMBER_UNORM, {8, 8, 8, 8}}};
static const float POSITIONS[VERTEX_COUNT][2] = {{0, -1}, {-1, 1}, {1, 1}};
static const uint8_t PAINTS[VERTEX_COUNT][4] = {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}};

static const qpuc_blend ADD = {.color = {QPUC_BLEND_ADD, QPUC_FACTOR_ONE, QPUC_FACTOR_ONE},
                               .alpha = {QPUC_BLEND_ADD, QPUC_FACTOR_ONE, QPUC_FACTOR_ZERO}};

static float push_constants[32];
static qpuc_error *error;

static void check(qpuc_status status) {
    require(status == QPUC_OK, qpuc_error_message(error));
}

static qpuc_source read_source(const char *path, uint8_t *buffer, size_t room) {
    FILE *file = fopen(path, "rb");
    require(file != NULL, "cannot open a shader");
    size_t bytes = fread(buffer, 1, room, file);
    fclose(file);
    require(bytes < room, "a shader is too large for this example");
    return (qpuc_source){.size = sizeof(qpuc_source), .data = buffer, .bytes = bytes};
}

/* Sets a push constant by its name, if that stage's shader has it. */
static void push(const qpuc_pipeline *pipeline, uint32_t which, const char *name, const float *floats, uint32_t count) {
    qpuc_reflection reflection = {.size = sizeof reflection};
    check(qpuc_pipeline_reflect(pipeline, which, &reflection, &error));
    for (size_t i = 0; i < reflection.push_constant_count; i++) {
        const qpuc_field *field = &reflection.push_constants[i];
        if (strcmp(field->name, name) != 0)
            continue;
        require(field->number == QPUC_NUMBER_FLOAT && field->rows == count &&
                    field->offset <= sizeof push_constants - 4 * count,
                "a push constant is not as this example sets it");
        memcpy(&push_constants[field->offset / 4], floats, 4 * count);
    }
}

static void put_uniform(const qpuc_uniform *uniform, const qpuc_viewport *viewport, uint32_t stream) {
    switch (uniform->kind) {
    case QPUC_UNIFORM_CONSTANT:
        gpu_put(4, uniform->data);
        break;
    case QPUC_UNIFORM_PUSH_CONSTANT:
        gpu_float(uniform->data < sizeof push_constants ? push_constants[uniform->data / 4] : 0);
        break;
    case QPUC_UNIFORM_VIEWPORT_SCALE:
        gpu_float(viewport->viewport_scale[uniform->data]);
        break;
    case QPUC_UNIFORM_DEPTH_SCALE:
        gpu_float(viewport->depth_scale);
        break;
    case QPUC_UNIFORM_DEPTH_OFFSET:
        gpu_float(viewport->depth_offset);
        break;
    case QPUC_UNIFORM_STREAM_ADDRESS:
        gpu_put(4, stream);
        break;
    default:
        require(0, "a shader needs a uniform that this example lacks");
    }
}

/* Puts a program's code and uniform stream in the GPU's memory. */
static qpuc_place load(const qpuc_program *program, const qpuc_viewport *viewport) {
    qpuc_place place = {.code = gpu_begin()};
    for (size_t i = 0; i < program->instruction_count; i++)
        gpu_put(8, program->code[i]);
    place.uniforms = gpu_begin();
    for (size_t i = 0; i < program->uniform_count; i++)
        put_uniform(&program->uniforms[i], viewport, place.uniforms);
    gpu_put(4, 0);
    return place;
}

static uint32_t upload_vertices(void) {
    const uint32_t address = gpu_begin();
    for (int i = 0; i < VERTEX_COUNT; i++) {
        gpu_float(POSITIONS[i][0]);
        gpu_float(POSITIONS[i][1]);
        memcpy(gpu_take(4), PAINTS[i], 4);
    }
    return address;
}

static qpuc_frame make_frame(void) {
    qpuc_frame frame = {.width = FRAME_SIZE, .height = FRAME_SIZE, .pitch = 4 * FRAME_SIZE, .background = 0xff202020};
    frame.color = gpu_begin();
    gpu_take(frame.pitch * frame.height);
    frame.memory = gpu_begin();
    require(qpuc_fill_frame(gpu_take(qpuc_frame_bytes(&frame)), &frame), "the frame is out of range");
    return frame;
}

static void draw_triangle(const qpuc_pipeline *pipeline) {
    const qpuc_frame frame = make_frame();
    const uint32_t vertices = upload_vertices();
    const qpuc_vertex_input inputs[] = {{.format = FORMATS[0], .address = vertices, .stride = VERTEX_BYTES},
                                        {.format = FORMATS[1], .address = vertices + PAINT_OFFSET, .stride = VERTEX_BYTES}};
    qpuc_draw draw = {.size = sizeof draw, .inputs = inputs, .input_count = 2, .revision = gpu_revision()};
    qpuc_state state = {.cull = QPUC_CULL_NONE};
    for (uint32_t which = QPUC_PROGRAM_VERTEX; which <= QPUC_PROGRAM_FRAGMENT; which++) {
        qpuc_program program = {.size = sizeof program};
        if (qpuc_pipeline_program(pipeline, which, &program, NULL) == QPUC_ABSENT)
            continue;
        state.opengl |= (program.flags & QPUC_LAUNCH_OPENGL) != 0;
        const qpuc_viewport viewport = qpuc_viewport_of(&frame, &state);
        draw.programs[which] = load(&program, &viewport);
    }

    /* The first call of each pair measures. */
    size_t bytes;
    draw.record = gpu_begin();
    check(qpuc_pipeline_record(pipeline, &draw, NULL, 0, &bytes, &error));
    check(qpuc_pipeline_record(pipeline, &draw, gpu_take(bytes), bytes, &bytes, &error));

    const uint32_t start = gpu_begin();
    qpuc_fill_binning_start(gpu_take(QPUC_BINNING_START_BYTES), &frame);
    qpuc_fill_state(gpu_take(QPUC_STATE_BYTES), &frame, &state);
    check(qpuc_pipeline_packets(pipeline, &draw, NULL, 0, &bytes, &error));
    check(qpuc_pipeline_packets(pipeline, &draw, gpu_take(bytes), bytes, &bytes, &error));
    qpuc_fill_draw(gpu_take(QPUC_DRAW_BYTES), QPUC_TRIANGLES, 0, VERTEX_COUNT);
    qpuc_fill_binning_end(gpu_take(QPUC_BINNING_END_BYTES));
    gpu_submit(qpuc_job_of(&frame, start, gpu_next), &frame);
}

int main(int argc, char **argv) {
    static uint8_t files[2][1 << 16];
    require(argc == 3, "usage: mini-driver VERTEX FRAGMENT");
    const qpuc_source sources[] = {read_source(argv[1], files[0], sizeof files[0]),
                                   read_source(argv[2], files[1], sizeof files[1])};
    const qpuc_options options = {.size = sizeof options, .target = GPU_TARGET, .blends = &ADD, .blend_count = 1,
                                  .attribute_formats = FORMATS, .attribute_format_count = 2};
    qpuc_pipeline *pipeline;
    check(qpuc_compile(&options, sources, 2, &pipeline, &error));
    push(pipeline, QPUC_PROGRAM_VERTEX, "scale", (float[]){0.875f}, 1);
    push(pipeline, QPUC_PROGRAM_FRAGMENT, "tint", (float[]){1.0f, 0.5f, 0.75f}, 3);
    draw_triangle(pipeline);
    qpuc_pipeline_free(pipeline);
    return 0;
}
