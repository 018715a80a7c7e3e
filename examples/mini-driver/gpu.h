/* The GPU's memory, filled from the bottom up, and a way to hand it work.
 *
 * Only gpu_revision and gpu_submit know that the GPU is qpuc's emulator. The second saves a job for `qpuc replay`; on a
 * board the same numbers go to the GPU's registers. */

#ifndef GPU_H
#define GPU_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

#if defined(QPUC_SUPPORT_VC4)
#define GPU_TARGET "vc4"
#elif defined(QPUC_SUPPORT_V3D42)
#define GPU_TARGET "v3d42"
#else
#define GPU_TARGET "v3d71"
#endif

#define GPU_BASE 0x100000u
#define GPU_BYTES 0x100000u

static uint8_t gpu_memory[GPU_BYTES];
static uint32_t gpu_next = GPU_BASE;

static inline void require(int holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

/* The last part of a Pi 5's version: 10 for V3D 7.1.10. On a board it is bits 15:8 of the register HUB_IDENT3, which
 * Linux gives as DRM_V3D_PARAM_V3D_HUB_IDENT3. The emulator is whichever chip the job names. */
static inline uint32_t gpu_revision(void) {
    const char *revision = getenv("GPU_REVISION");
    return revision ? (uint32_t)atoi(revision) : 7;
}

/* The next bytes, as the CPU sees them. */
static inline uint8_t *gpu_take(size_t bytes) {
    require(bytes <= GPU_BASE + GPU_BYTES - gpu_next, "the GPU's memory is full");
    gpu_next += bytes;
    return gpu_memory + (gpu_next - bytes - GPU_BASE);
}

/* Starts something new, aligned enough for anything, and gives its GPU address. */
static inline uint32_t gpu_begin(void) {
    gpu_take(-gpu_next % QPUC_PAGE);
    return gpu_next;
}

/* Appends a little-endian number. */
static inline void gpu_put(size_t bytes, uint64_t value) {
    for (; bytes > 0; bytes--, value >>= 8)
        *gpu_take(1) = (uint8_t)value;
}

static inline void gpu_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, 4);
    gpu_put(4, bits);
}

/* Writes job.json and memory.bin in the current folder. The job saves the frame as frame.rgba. */
static inline void gpu_submit(qpuc_job job, const qpuc_frame *frame) {
    const char *target = !strcmp(GPU_TARGET, "v3d71") && gpu_revision() >= 10 ? "v3d71d0" : GPU_TARGET;
    FILE *memory = fopen("memory.bin", "wb"), *steps = fopen("job.json", "w");
    require(memory && steps && fwrite(gpu_memory, GPU_BYTES, 1, memory) == 1, "cannot write the job");
    fprintf(steps,
            "{\"format\": \"qpuc-job\", \"version\": 1, \"target\": \"%s\", \"steps\": [\n"
            "{\"map\": {\"address\": %u, \"size\": %u}},\n"
            "{\"write\": {\"address\": %u, \"size\": %u, \"file\": \"memory.bin\", \"offset\": 0}},\n"
            "{\"cl\": {\"bcl_start\": %u, \"bcl_end\": %u, \"rcl_start\": %u, \"rcl_end\": %u, "
            "\"qma\": %u, \"qms\": %u, \"qts\": %u}},\n"
            "{\"read\": {\"address\": %u, \"size\": %u, \"file\": \"frame.rgba\"}}]}\n",
            target, GPU_BASE, GPU_BYTES, GPU_BASE, GPU_BYTES, job.bcl_start, job.bcl_end, job.rcl_start, job.rcl_end,
            job.qma, job.qms, job.qts, frame->color, frame->pitch * frame->height);
    require((fclose(memory) | fclose(steps)) == 0, "cannot write the job");
}

#endif
