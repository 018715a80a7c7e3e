/* What the mini-driver draws. check_frame.py works out the same picture on the CPU. */

#ifndef SCENE_H
#define SCENE_H

#include "gpu.h"

#define VERTEX_COUNT 3
#define VERTEX_BYTES 20
#define PAINT_OFFSET 8

static const float TINT[3] = {1.0f, 0.5f, 0.75f};
static const float SCALE = 0.875f;

/* Each vertex is a position of two floats and a paint of three. */
static uint32_t upload_vertices(void) {
    static const float vertices[] = {0, -1, 1, 0, 0, -1, 1, 0, 1, 0, 1, 1, 0, 0, 1};
    uint32_t address = gpu_begin();
    for (size_t i = 0; i < sizeof vertices / sizeof *vertices; i++)
        gpu_float(vertices[i]);
    return address;
}

#endif
