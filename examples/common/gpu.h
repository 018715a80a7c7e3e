/* The GPU's memory, filled from the bottom up, and a way to hand it work.
 *
 * Only gpu_revision and the two submit functions know that the GPU is qpuc's emulator. Those two save a job for
 * `qpuc replay`; on a board the same numbers go to the GPU's registers, or to the kernel. */

#ifndef GPU_H
#define GPU_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum chip { VC4, V3D42, V3D71 };
static const char *const CHIP_NAMES[] = {"vc4", "v3d42", "v3d71"};

#define GPU_BASE 0x100000u
#define GPU_BYTES 0x20000u
#define FRAME_SIZE 64u
#define FRAME_BYTES (4 * FRAME_SIZE * FRAME_SIZE)
/* Red is the low byte. */
#define BACKGROUND 0xff202020u

static uint8_t gpu_memory[GPU_BYTES];
static uint32_t gpu_next = GPU_BASE;

static inline void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

/* The last part of a Pi 5's version: 10 for V3D 7.1.10. On a board it is bits 15:8 of the register HUB_IDENT3, which
 * Linux gives as DRM_V3D_PARAM_V3D_HUB_IDENT3. The emulator is whichever chip the job names. */
static inline uint32_t gpu_revision(void) {
    const char *revision = getenv("GPU_REVISION");
    return revision ? (uint32_t)atoi(revision) : 7;
}

/* The next bytes, as the CPU sees them. */
static inline uint8_t *gpu_take(size_t bytes) {
    if (bytes > GPU_BASE + GPU_BYTES - gpu_next)
        fail("the GPU's memory is full");
    gpu_next += bytes;
    return gpu_memory + (gpu_next - bytes - GPU_BASE);
}

/* Starts something new, aligned enough for anything, and gives its GPU address. */
static inline uint32_t gpu_begin(void) {
    gpu_take(-gpu_next % 4096);
    return gpu_next;
}

static inline uint32_t gpu_allocate(size_t bytes) {
    uint32_t address = gpu_begin();
    gpu_take(bytes);
    return address;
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

static inline FILE *create(const char *name) {
    FILE *file = fopen(name, "wb");
    if (!file)
        fail("cannot write the job");
    return file;
}

/* Writes job.json and memory.bin in the current folder. The job saves the frame as frame.rgba. */
static inline void save_job(enum chip chip, const char *work, uint32_t frame) {
    FILE *memory = create("memory.bin"), *job = create("job.json");
    const char *target = chip == V3D71 && gpu_revision() >= 10 ? "v3d71d0" : CHIP_NAMES[chip];
    fwrite(gpu_memory, 1, GPU_BYTES, memory);
    fprintf(job, "{\"format\": \"qpuc-job\", \"version\": 1, \"target\": \"%s\", \"steps\": [\n", target);
    fprintf(job, "{\"map\": {\"address\": %u, \"size\": %u}},\n", GPU_BASE, GPU_BYTES);
    fprintf(job, "{\"write\": {\"address\": %u, \"size\": %u, \"file\": \"memory.bin\", \"offset\": 0}},\n", GPU_BASE,
            GPU_BYTES);
    fprintf(job, "%s,\n{\"read\": {\"address\": %u, \"size\": %u, \"file\": \"frame.rgba\"}}]}\n", work, frame, FRAME_BYTES);
    if (fclose(memory) | fclose(job))
        fail("cannot write the job");
}

/* The fields of drm_v3d_submit_cl. */
struct lists {
    uint32_t bcl_start, bcl_end, rcl_start, rcl_end, qma, qms, qts;
};

static inline void submit_v3d(enum chip chip, struct lists lists, uint32_t frame) {
    char work[256];
    snprintf(work, sizeof work,
             "{\"cl\": {\"bcl_start\": %u, \"bcl_end\": %u, \"rcl_start\": %u, \"rcl_end\": %u, \"qma\": %u, "
             "\"qms\": %u, \"qts\": %u}}",
             lists.bcl_start, lists.bcl_end, lists.rcl_start, lists.rcl_end, lists.qma, lists.qms, lists.qts);
    save_job(chip, work, frame);
}

/* As with drm_vc4_submit_cl, the render list is made for us. */
static inline void submit_vc4(uint32_t bcl_start, uint32_t bcl_end, uint32_t frame) {
    char work[384];
    snprintf(work, sizeof work,
             "{\"frame\": {\"bcl_start\": %u, \"bcl_end\": %u, \"width\": %u, \"height\": %u, \"multisampled\": false, "
             "\"clear\": {\"color\": %u, \"depth\": 0, \"stencil\": 0}, "
             "\"color_write\": {\"address\": %u, \"tiling\": \"raster\", \"format\": \"rgba8888\"}}}",
             bcl_start, bcl_end, FRAME_SIZE, FRAME_SIZE, BACKGROUND, frame);
    save_job(VC4, work, frame);
}

#endif
