/* The control lists for a frame of one tile with one draw in it. A packet is an opcode and a little-endian body. */

#ifndef LISTS_H
#define LISTS_H

#include "gpu.h"

#define ONE 0x3f800000ull
#define ALWAYS_PASS (7 << 12)
#define BOTH_FACES 3
#define TRIANGLES 4

static inline void packet(uint8_t opcode, size_t bytes, uint64_t body) {
    gpu_put(1, opcode);
    gpu_put(bytes, body);
}

static inline void float_pair(uint8_t opcode, float first, float second) {
    gpu_put(1, opcode);
    gpu_float(first);
    gpu_float(second);
}

/* Half the viewport, in the steps of a screen coordinate. */
static inline float viewport_scale(enum chip chip) {
    return FRAME_SIZE / 2 * (chip == VC4 ? 16 : chip == V3D42 ? 256 : 64);
}

static inline void begin_vc4_binning(void) {
    packet(112, 12, 0); /* The binner's memory, which the kernel fills in, */
    gpu_put(3, 1 | 1 << 8); /* and one tile across and down. */
    packet(6, 0, 0); /* Start binning. */
    packet(56, 1, 0x12); /* The tile lists hold triangles. */
    packet(96, 3, BOTH_FACES | ALWAYS_PASS);
    packet(102, 8, (uint64_t)(FRAME_SIZE | FRAME_SIZE << 16) << 32); /* The scissor. */
    packet(103, 4, FRAME_SIZE / 2 * 16 * 0x10001); /* The viewport's centre, */
    float_pair(105, viewport_scale(VC4), viewport_scale(VC4)); /* its size, */
    float_pair(106, 1, 0); /* and its depth scale and offset. */
}

static inline void begin_v3d_binning(enum chip chip) {
    const uint64_t last = FRAME_SIZE - 1, centre = FRAME_SIZE / 2 * 256;
    packet(119, 1, 0); /* One layer. */
    /* A tile's list starts with 128 bytes. On 7.1 the tile's size, 8 << 3 each way, must be stated. */
    packet(120, 8, 1 << 2 | (chip == V3D71 ? 3 << 8 | 3 << 11 : 0) | last << 32 | last << 48);
    packet(19, 0, 0); /* Flush the vertex cache. */
    packet(92, 4, 0); /* No occlusion query. */
    packet(6, 0, 0); /* Start binning. */
    packet(96, 3, BOTH_FACES | ALWAYS_PASS | (chip == V3D71 ? 2 << 22 : 0)); /* On 7.1, clip Z to 0..W. */
    packet(91, 4, 0xf | ONE); /* All samples. */
    packet(87, 4, 0); /* All channels. */
    packet(107, 8, (uint64_t)(FRAME_SIZE | FRAME_SIZE << 16) << 32); /* The scissor. */
    packet(108, 8, centre | centre << 32); /* The viewport's centre, */
    float_pair(110, viewport_scale(chip), viewport_scale(chip)); /* its size, */
    float_pair(111, 1, 0); /* its depth scale and offset, */
    float_pair(109, 0, 1); /* and the depths that it keeps. */
}

/* Starts the binning list, and gives its address. The packets that select the shaders come next. */
static inline uint32_t begin_binning(enum chip chip) {
    uint32_t start = gpu_begin();
    if (chip == VC4)
        begin_vc4_binning();
    else
        begin_v3d_binning(chip);
    return start;
}

static inline void clear_tile(enum chip chip) {
    packet(25, chip == V3D42, 3);
}

/* What happens to each tile: draw it, store it as raster RGBA8, and clear it for the next. */
static inline void tile_program(enum chip chip, uint32_t frame) {
    packet(125, 0, 0); /* Start the tile, */
    packet(26, 0, 0); /* which loads nothing. */
    packet(56, 1, 2); /* Its list holds triangles, */
    packet(54, 4, 0); /* from instance 0. */
    packet(21, 1, 0); /* Draw them. */
    packet(29, 8, 27 << 12 | (uint64_t)(4 * FRAME_SIZE) << 28); /* Store with this format and pitch, */
    gpu_put(4, frame); /* here. */
    clear_tile(chip);
    packet(27, 0, 0); /* End the tile. */
    packet(18, 0, 0); /* Return. */
}

static inline void render_list(enum chip chip, uint32_t tile_lists, uint64_t program_start, uint64_t program_end) {
    /* Packet 121 is several, told apart by their low bits: the frame, its colour target, and the depth to clear to. */
    const uint64_t frame = FRAME_SIZE << 8 | (uint64_t)FRAME_SIZE << 24 | 1ull << 46;
    if (chip == V3D42) {
        packet(121, 8, frame);
        packet(121, 8, 3 | (uint64_t)BACKGROUND << 8);
        packet(121, 8, 1 | 2 << 6);
        packet(121, 8, 2 | ONE << 16);
    } else {
        packet(121, 8, frame | 3ull << 52 | 3ull << 55);
        packet(121, 8, 2 | (FRAME_SIZE / 2 - 1) << 18 | 8 << 27 | (uint64_t)BACKGROUND << 32);
        packet(121, 8, 1 | ONE << 16);
    }
    packet(126, 1, 1 | 1 << 2); /* Tile lists start with 128 bytes, and are chained. */
    packet(122, 8, 1 << 16 | 1 << 24 | 1ull << 32 | 1ull << 44); /* One supertile of one tile. */
    /* Two tiles that store nothing: the first clears the tile buffer, and the second lets the setup settle. */
    for (int i = 0; i < 2; i++) {
        packet(124, 3, 0);
        packet(26, 0, 0);
        packet(29, 12, 8);
        if (i == 0)
            clear_tile(chip);
        packet(27, 0, 0);
    }
    packet(19, 0, 0); /* Flush the vertex cache. */
    packet(123, 4, tile_lists);
    packet(20, 8, program_start | program_end << 32);
    packet(23, 2, 0); /* Render the supertile. */
    packet(13, 0, 0); /* The end. */
}

/* Ends the binning list with a draw of triangles, and submits the frame. */
static inline void draw_and_submit(enum chip chip, uint32_t binning_start, uint64_t vertices) {
    packet(chip == VC4 ? 33 : 36, 9, TRIANGLES | vertices << 8);
    if (chip == VC4)
        packet(7, 0, 0); /* Let the renderer start. */
    packet(4, 0, 0); /* Close the tiles' lists. */
    struct lists lists = {.bcl_start = binning_start, .bcl_end = gpu_next, .qms = 4 * 4096};
    uint32_t frame = gpu_allocate(FRAME_BYTES);
    if (chip == VC4) {
        submit_vc4(lists.bcl_start, lists.bcl_end, frame);
        return;
    }
    lists.qma = gpu_allocate(lists.qms);
    lists.qts = gpu_allocate(256);
    uint32_t program_start = gpu_begin();
    tile_program(chip, frame);
    uint32_t program_end = gpu_next;
    lists.rcl_start = gpu_begin();
    render_list(chip, lists.qma, program_start, program_end);
    lists.rcl_end = gpu_next;
    submit_v3d(chip, lists, frame);
}

#endif
