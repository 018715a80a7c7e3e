/* A textured, lit, depth-tested cube, for any of the three GPUs. This file needs no library at all.
 *
 *     qpuc compile cube.vert cube.frag --target pi5 --depth-test -o cube.h
 *     qpuc support --target pi5 -o support.h */

#include "board.h"
#include "cube.h"

enum { TEXTURE_SIZE = 64, VERTICES = 24, VERTEX_BYTES = 32, INDICES = 36 };

static uint32_t upload(const uint8_t *bytes, uint32_t count) {
    uint32_t address = board_allocate(count);
    for (uint32_t i = 0; i < count; i++)
        board_pointer(address)[i] = bytes[i];
    return address;
}

/* Four for each face: a position, a normal and texture coordinates. */
static uint32_t make_vertices(void) {
    uint32_t address = board_allocate(VERTICES * VERTEX_BYTES);
    for (int vertex = 0; vertex < VERTICES; vertex++) {
        int axis = vertex / 8, side = vertex / 4 % 2 ? 1 : -1, u = vertex % 2, v = vertex / 2 % 2;
        for (int word = 0; word < 8; word++) {
            int position = word == axis ? side : word == (axis + 1) % 3 ? side * (2 * u - 1) : 2 * v - 1;
            int value = word < 3 ? position : word < 6 ? side * (word == 3 + axis) : word == 6 ? u : v;
            qpuc_put_word(board_pointer(address) + vertex * VERTEX_BYTES + 4 * word, qpuc_float_bits((float)value));
        }
    }
    return address;
}

/* Two triangles for each face. An index has two bytes, the low one first. */
static uint32_t make_indices(void) {
    static const uint8_t corners[6] = {0, 1, 2, 2, 1, 3};
    uint32_t address = board_allocate(2 * INDICES);
    for (int i = 0; i < INDICES; i++) {
        board_pointer(address)[2 * i] = (uint8_t)(i / 6 * 4 + corners[i % 6]);
        board_pointer(address)[2 * i + 1] = 0;
    }
    return address;
}

/* Squares, with red that grows across and green that grows down. */
static qpuc_texture make_texture(void) {
    static uint8_t pixels[4 * TEXTURE_SIZE * TEXTURE_SIZE];
    for (uint32_t y = 0; y < TEXTURE_SIZE; y++)
        for (uint32_t x = 0; x < TEXTURE_SIZE; x++)
            qpuc_put_word(pixels + 4 * (y * TEXTURE_SIZE + x), (x / 8 + y / 8) % 2 ? 0xffffffff : 0xff800000 | y << 10 | x << 2);

    qpuc_texture texture = {.width = TEXTURE_SIZE, .height = TEXTURE_SIZE, .filter = QPUC_LINEAR, .wrap = QPUC_CLAMP};
    texture.memory = board_allocate(qpuc_texture_bytes(&texture));
    board_require(qpuc_fill_texture(board_pointer(texture.memory), &texture, 0, pixels));
    return texture;
}

/* Puts the shaders in memory, with all that they read. */
static cube_values load_pipeline(const qpuc_frame *frame, const qpuc_state *state, float angle) {
    const qpuc_viewport viewport = qpuc_viewport_of(frame, state);
    const qpuc_texture texture = make_texture();
    const uint32_t vertices = make_vertices();
    cube_values values = {
        .push_angle = angle,
        .push_aspect = (float)frame->width / (float)frame->height,
        .viewport_scale = {viewport.viewport_scale[0], viewport.viewport_scale[1]},
        .depth_scale = viewport.depth_scale,
        .depth_offset = viewport.depth_offset,
        .position_address = vertices,
        .position_stride = VERTEX_BYTES,
        .normal_address = vertices + 12,
        .normal_stride = VERTEX_BYTES,
        .uv_address = vertices + 24,
        .uv_stride = VERTEX_BYTES,
#ifdef QPUC_SUPPORT_VC4
        .albedo_texture_p0 = qpuc_texture_p0(&texture),
        .albedo_texture_p1 = qpuc_texture_p1(&texture),
#else
        .albedo_texture_state = qpuc_texture_state(&texture),
        .albedo_sampler_state = qpuc_sampler_state(&texture),
        .position_format = CUBE_POSITION_FORMAT,
        .position_last_index = VERTICES - 1,
        .normal_format = CUBE_NORMAL_FORMAT,
        .normal_last_index = VERTICES - 1,
        .uv_format = CUBE_UV_FORMAT,
        .uv_last_index = VERTICES - 1,
#endif
    };
    values.vs_code = upload(cube_vs_code, sizeof cube_vs_code);
    values.vs_bin_code = upload(cube_vs_bin_code, sizeof cube_vs_bin_code);
    values.fs_code = upload(cube_fs_code, sizeof cube_fs_code);

    /* A block may hold addresses, even its own, so all are known before any is filled. */
    values.vs_uniforms = board_allocate(CUBE_VS_UNIFORMS_BYTES);
    values.vs_bin_uniforms = board_allocate(CUBE_VS_BIN_UNIFORMS_BYTES);
    values.fs_uniforms = board_allocate(CUBE_FS_UNIFORMS_BYTES);
    values.record = board_allocate(CUBE_RECORD_BYTES);
    cube_fill_vs_uniforms(board_pointer(values.vs_uniforms), &values);
    cube_fill_vs_bin_uniforms(board_pointer(values.vs_bin_uniforms), &values);
    cube_fill_fs_uniforms(board_pointer(values.fs_uniforms), &values);
#ifdef QPUC_SUPPORT_V3D71
    cube_fill_record(board_pointer(values.record), &values, board_revision());
#else
    cube_fill_record(board_pointer(values.record), &values);
#endif
    return values;
}

/* The next bytes of a list. */
static uint8_t *take(uint32_t *end, uint32_t bytes) {
    *end += bytes;
    return board_pointer(*end - bytes);
}

qpuc_job draw_cube(uint32_t pixels, uint32_t width, uint32_t height, uint32_t pitch, float angle) {
    qpuc_frame frame = {.width = width, .height = height, .color = pixels, .pitch = pitch, .background = 0xff402010};
    frame.memory = board_allocate(qpuc_frame_bytes(&frame));
    board_require(qpuc_fill_frame(board_pointer(frame.memory), &frame));

    qpuc_state state = QPUC_STATE_OF(CUBE);
    const cube_values values = load_pipeline(&frame, &state, angle);
    const uint32_t indices = make_indices();

    uint32_t start = board_allocate(QPUC_PAGE), end = start;
    qpuc_fill_binning_start(take(&end, QPUC_BINNING_START_BYTES), &frame);
    qpuc_fill_state(take(&end, QPUC_STATE_BYTES), &frame, &state);
    cube_fill_packets(take(&end, CUBE_PACKETS_BYTES), &values);
    board_require(qpuc_fill_indexed_draw(take(&end, QPUC_INDEXED_DRAW_BYTES), QPUC_TRIANGLES, indices, INDICES, VERTICES - 1));
    qpuc_fill_binning_end(take(&end, QPUC_BINNING_END_BYTES));
    return qpuc_job_of(&frame, start, end);
}
