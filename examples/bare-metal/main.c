/* Draws a triangle with no library at all: everything about the shaders comes from the generated header.
 *
 *     qpuc compile triangle.vert triangle.frag --target pi5 -o triangle.h */

#include "../common/lists.h"
#include "../common/scene.h"
#include "triangle.h"

#if defined(TRIANGLE_TARGET_VC4)
#define CHIP VC4
#elif defined(TRIANGLE_TARGET_V3D42)
#define CHIP V3D42
#else
#define CHIP V3D71
#endif

static uint32_t upload(const uint8_t *bytes, size_t count) {
    uint32_t address = gpu_begin();
    memcpy(gpu_take(count), bytes, count);
    return address;
}

int main(void) {
    const uint32_t vertices = upload_vertices();
    triangle_values values = {
        .push_tint = {TINT[0], TINT[1], TINT[2]},
        .push_scale = SCALE,
        .viewport_scale = {viewport_scale(CHIP), viewport_scale(CHIP)},
        .depth_scale = 1,
        .depth_offset = 0,
        .position_address = vertices,
        .position_stride = VERTEX_BYTES,
        .paint_address = vertices + PAINT_OFFSET,
        .paint_stride = VERTEX_BYTES,
#ifndef TRIANGLE_TARGET_VC4
        .position_format = TRIANGLE_POSITION_FORMAT,
        .position_last_index = VERTEX_COUNT - 1,
        .paint_format = TRIANGLE_PAINT_FORMAT,
        .paint_last_index = VERTEX_COUNT - 1,
#endif
    };
    values.vs_code = upload(triangle_vs_code, sizeof triangle_vs_code);
    values.vs_bin_code = upload(triangle_vs_bin_code, sizeof triangle_vs_bin_code);
    values.fs_code = upload(triangle_fs_code, sizeof triangle_fs_code);

    /* A block may hold its own address, so that is set before the block is filled. */
    values.vs_uniforms = gpu_begin();
    triangle_fill_vs_uniforms(gpu_take(TRIANGLE_VS_UNIFORMS_BYTES), &values);
    values.vs_bin_uniforms = gpu_begin();
    triangle_fill_vs_bin_uniforms(gpu_take(TRIANGLE_VS_BIN_UNIFORMS_BYTES), &values);
    values.fs_uniforms = gpu_begin();
    triangle_fill_fs_uniforms(gpu_take(TRIANGLE_FS_UNIFORMS_BYTES), &values);
    values.record = gpu_begin();
#ifdef TRIANGLE_TARGET_V3D71
    triangle_fill_record(gpu_take(TRIANGLE_RECORD_BYTES), &values, gpu_revision());
#else
    triangle_fill_record(gpu_take(TRIANGLE_RECORD_BYTES), &values);
#endif

    const uint32_t binning = begin_binning(CHIP);
    triangle_fill_packets(gpu_take(TRIANGLE_PACKETS_BYTES), &values);
    draw_and_submit(CHIP, binning, VERTEX_COUNT);
    return 0;
}
