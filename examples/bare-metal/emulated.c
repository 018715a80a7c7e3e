/* Stands in for a board: the GPU's memory is an array, which is saved with the job for `qpuc replay`.
 *
 *     cube [WIDTH HEIGHT [REVISION]] */

#include <stdio.h>
#include <stdlib.h>

#include "board.h"

#define BASE 0x100000u

static uint8_t memory[32 << 20];
static uint32_t used, revision = 7;

uint32_t board_allocate(uint32_t bytes) {
    uint32_t start = used;
    used += (bytes + 1024 + QPUC_PAGE - 1) / QPUC_PAGE * QPUC_PAGE;
    board_require(bytes > 0 && bytes <= sizeof memory && used <= sizeof memory);
    return BASE + start;
}

uint8_t *board_pointer(uint32_t address) {
    return memory + (address - BASE);
}

uint32_t board_revision(void) {
    return revision;
}

void board_require(int is_done) {
    if (!is_done) {
        fputs("cube: a size is out of range, or the job cannot be saved\n", stderr);
        exit(1);
    }
}

static const char *target(void) {
#if defined(QPUC_SUPPORT_VC4)
    return "vc4";
#elif defined(QPUC_SUPPORT_V3D42)
    return "v3d42";
#else
    return revision >= 10 ? "v3d71d0" : "v3d71";
#endif
}

int main(int count, char **arguments) {
    uint32_t width = count > 2 ? (uint32_t)atoi(arguments[1]) : 640, height = count > 2 ? (uint32_t)atoi(arguments[2]) : 480;
    revision = count > 3 ? (uint32_t)atoi(arguments[3]) : revision;
    uint32_t bytes = 4 * width * height, pixels = board_allocate(bytes);
    qpuc_job job = draw_cube(pixels, width, height, 4 * width, 0.6f);

    FILE *image = fopen("memory.bin", "wb"), *steps = fopen("job.json", "w");
    board_require(image && steps && fwrite(memory, used, 1, image) == 1);
    fprintf(steps,
            "{\"format\": \"qpuc-job\", \"version\": 1, \"target\": \"%s\", \"steps\": [\n"
            "{\"map\": {\"address\": %u, \"size\": %u}},\n"
            "{\"write\": {\"address\": %u, \"size\": %u, \"file\": \"memory.bin\", \"offset\": 0}},\n"
            "{\"cl\": {\"bcl_start\": %u, \"bcl_end\": %u, \"rcl_start\": %u, \"rcl_end\": %u, "
            "\"qma\": %u, \"qms\": %u, \"qts\": %u}},\n"
            "{\"read\": {\"address\": %u, \"size\": %u, \"file\": \"cube.png\"}}]}\n",
            target(), BASE, used, BASE, used, job.bcl_start, job.bcl_end, job.rcl_start, job.rcl_end, job.qma, job.qms,
            job.qts, pixels, bytes);
    board_require((fclose(image) | fclose(steps)) == 0);
    return 0;
}
