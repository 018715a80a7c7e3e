/* A client of the first release. Never edit it, or the header beside it: programs that people have built look like it. */

#include <pthread.h>
#include <qpuc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define THREADS 8

static const char VERTEX[] = "qir 1\nstage vertex\nmain\n"
                             "  %position: b32x4 = load_io.input 0 location=generic3\n"
                             "  store_io.output %position, 0 location=position\n"
                             "  store_io.output %position, 0 location=generic0\n  return\n";
static const char FRAGMENT[] = "qir 1\nstage fragment\nmain\n"
                               "  %colour: b32x4 = load_io.input 0 location=generic0\n"
                               "  store_io.output %colour, 0 location=color1\n  return\n";

static char spirv[1 << 16];
static qpuc_source saxpy = {.size = sizeof saxpy, .data = spirv, .entry_point = "main", .stage = QPUC_STAGE_COMPUTE};
static const qpuc_options pi5 = {.size = sizeof pi5, .target = "pi5"};

static void *compile_saxpy(void *unused) {
    qpuc_pipeline *pipeline;
    (void)unused;
    CHECK(qpuc_compile(&pi5, &saxpy, 1, &pipeline, NULL) == QPUC_OK);
    return pipeline;
}

static int same_object(const qpuc_pipeline *a, const qpuc_pipeline *b) {
    const void *data[2];
    size_t bytes[2];
    CHECK(qpuc_pipeline_write(a, QPUC_FORMAT_OBJECT, &data[0], &bytes[0], NULL) == QPUC_OK);
    CHECK(qpuc_pipeline_write(b, QPUC_FORMAT_OBJECT, &data[1], &bytes[1], NULL) == QPUC_OK);
    return bytes[0] == bytes[1] && memcmp(data[0], data[1], bytes[0]) == 0;
}

static int has_uniform(const qpuc_program *program, uint32_t kind, uint32_t data, uint32_t binding) {
    for (size_t i = 0; i < program->uniform_count; i++) {
        const qpuc_uniform *uniform = &program->uniforms[i];
        if (uniform->kind == kind && uniform->data == data && uniform->binding == binding)
            return 1;
    }
    return 0;
}

static void compute(void) {
    qpuc_pipeline *pipeline = compile_saxpy(NULL), *loaded;
    qpuc_program program = {.size = sizeof program};
    CHECK(qpuc_pipeline_program(pipeline, QPUC_PROGRAM_COMPUTE, &program, NULL) == QPUC_OK);
    CHECK(program.instruction_count > 0 && program.workgroup_size[0] == 64 && program.workgroup_size[2] == 1);
    CHECK(program.flags & QPUC_LAUNCH_WRITES_MEMORY && program.max_workgroups_per_supergroup >= 1);
    CHECK(has_uniform(&program, QPUC_UNIFORM_PUSH_CONSTANT, 4, 0));
    CHECK(has_uniform(&program, QPUC_UNIFORM_BUFFER_ADDRESS, 0, 1));
    CHECK(qpuc_pipeline_program(pipeline, QPUC_PROGRAM_FRAGMENT, &program, NULL) == QPUC_ABSENT);

    const void *data;
    size_t bytes;
    CHECK(qpuc_pipeline_write(pipeline, QPUC_FORMAT_JSON, &data, &bytes, NULL) == QPUC_OK);
    CHECK(strlen(data) == bytes && strstr(data, "\"qpuc-pipeline\""));
    CHECK(qpuc_pipeline_write(pipeline, QPUC_FORMAT_ASSEMBLY, &data, &bytes, NULL) == QPUC_OK && strstr(data, "thrsw"));
    CHECK(qpuc_pipeline_write(pipeline, QPUC_FORMAT_OBJECT, &data, &bytes, NULL) == QPUC_OK);
    CHECK(qpuc_pipeline_load(data, bytes - 1, &loaded, NULL) == QPUC_INVALID && !loaded);
    CHECK(qpuc_pipeline_load(data, bytes, &loaded, NULL) == QPUC_OK && same_object(pipeline, loaded));
    qpuc_pipeline_free(loaded);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, compile_saxpy, NULL) == 0);
    for (int i = 0; i < THREADS; i++) {
        void *other;
        CHECK(pthread_join(threads[i], &other) == 0 && same_object(pipeline, other));
        qpuc_pipeline_free(other);
    }
    qpuc_pipeline_free(pipeline);
}

static void graphics(void) {
    const qpuc_color_target targets[] = {{0}, {QPUC_NUMBER_FLOAT, {32, 32, 32, 32}, 0}};
    qpuc_options options = {.size = sizeof options, .target = "v3d42", .color_targets = targets, .color_target_count = 2};
    const qpuc_source sources[] = {
        {.size = sizeof sources[0], .data = VERTEX, .bytes = sizeof VERTEX},
        {.size = sizeof sources[0], .data = FRAGMENT, .bytes = sizeof FRAGMENT - 1},
    };
    qpuc_pipeline *pipeline;
    qpuc_program program = {.size = sizeof program};
    CHECK(qpuc_compile(&options, sources, 2, &pipeline, NULL) == QPUC_OK);
    CHECK(qpuc_pipeline_program(pipeline, QPUC_PROGRAM_VERTEX_BINNING, &program, NULL) == QPUC_OK);
    CHECK(program.attribute_count == 1 && program.attributes[0].location == 3 && program.attributes[0].components == 4);
    CHECK(program.segment_sectors >= 1 && program.cache_batches >= 2);
    CHECK(has_uniform(&program, QPUC_UNIFORM_VIEWPORT_SCALE, 1, 0));
    CHECK(qpuc_pipeline_program(pipeline, QPUC_PROGRAM_FRAGMENT, &program, NULL) == QPUC_OK);
    CHECK(program.varying_count == 4 && program.flat_varyings == 0xf && program.color_targets == 2);
    qpuc_pipeline_free(pipeline);

    uint8_t keys[3][32];
    CHECK(qpuc_cache_key(&options, sources, 2, keys[0], NULL) == QPUC_OK);
    options.flags = QPUC_OPTION_MULTISAMPLE;
    CHECK(qpuc_cache_key(&options, sources, 2, keys[1], NULL) == QPUC_OK && memcmp(keys[0], keys[1], 32) != 0);
    options.flags = 0;
    options.state_json = "{\"multisample\": true}";
    CHECK(qpuc_cache_key(&options, sources, 2, keys[2], NULL) == QPUC_OK && memcmp(keys[1], keys[2], 32) == 0);
}

static int refuses(const qpuc_options *options, const qpuc_source *source, qpuc_status status, const char *message) {
    qpuc_pipeline *pipeline = (qpuc_pipeline *)spirv;
    qpuc_error *error;
    int as_expected = qpuc_compile(options, source, 1, &pipeline, &error) == status && !pipeline;
    as_expected = as_expected && strstr(qpuc_error_message(error), message);
    qpuc_error_free(error);
    return as_expected;
}

static void mistakes(void) {
    CHECK(refuses(NULL, &saxpy, QPUC_BAD_ARGUMENT, "options"));
    CHECK(refuses(&pi5, NULL, QPUC_BAD_ARGUMENT, "sources"));
    CHECK(refuses(&(qpuc_options){.target = "pi5"}, &saxpy, QPUC_BAD_ARGUMENT, "size"));
    CHECK(refuses(&(qpuc_options){.size = sizeof pi5}, &saxpy, QPUC_BAD_ARGUMENT, "target"));
    CHECK(refuses(&(qpuc_options){.size = sizeof pi5, .target = "pi9"}, &saxpy, QPUC_BAD_ARGUMENT, "pi9"));
    CHECK(refuses(&(qpuc_options){.size = sizeof pi5, .target = "pi5", .state_json = "{"}, &saxpy, QPUC_INVALID, "state"));
    CHECK(refuses(&pi5, &(qpuc_source){.size = sizeof saxpy, .bytes = 4}, QPUC_BAD_ARGUMENT, "data"));
    CHECK(refuses(&pi5, &(qpuc_source){.size = sizeof saxpy, .data = spirv, .bytes = 100}, QPUC_INVALID, ""));
    CHECK(refuses(&pi5, &(qpuc_source){.size = sizeof saxpy, .data = "qir 1\nfly", .bytes = 9}, QPUC_INVALID, "line 2"));

    /* A client that is newer than the library works until it uses what is new. */
    struct {
        qpuc_options known;
        size_t newer[64];
    } grown = {{.size = sizeof grown, .target = "pi5"}, {0}};
    uint8_t key[32];
    CHECK(qpuc_cache_key(&grown.known, &saxpy, 1, key, NULL) == QPUC_OK);
    grown.newer[63] = 1;
    CHECK(refuses(&grown.known, &saxpy, QPUC_UNSUPPORTED, "newer"));

    qpuc_program program = {.size = sizeof program};
    CHECK(qpuc_compile(&pi5, &saxpy, 1, NULL, NULL) == QPUC_BAD_ARGUMENT);
    CHECK(qpuc_cache_key(&pi5, &saxpy, 1, NULL, NULL) == QPUC_BAD_ARGUMENT);
    CHECK(qpuc_pipeline_load(spirv, 8, NULL, NULL) == QPUC_BAD_ARGUMENT);
    CHECK(qpuc_pipeline_program(NULL, QPUC_PROGRAM_COMPUTE, &program, NULL) == QPUC_BAD_ARGUMENT);
    CHECK(qpuc_pipeline_write(NULL, QPUC_FORMAT_JSON, NULL, NULL, NULL) == QPUC_BAD_ARGUMENT);
    CHECK(*qpuc_error_message(NULL) == 0 && *qpuc_version() != 0);
    qpuc_pipeline_free(NULL);
    qpuc_error_free(NULL);
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    CHECK(file);
    saxpy.bytes = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    compute();
    graphics();
    mistakes();
    return 0;
}
