/* What cube.c asks of the machine that it runs on, and what it gives. */

#include "support.h"

/* The GPU's address of new memory, which starts a page. The GPU reads ahead, so 1 KiB more must be there. */
uint32_t board_allocate(uint32_t bytes);
/* Where the CPU finds that address. */
uint8_t *board_pointer(uint32_t address);
/* On a Pi 5: bits 15:8 of the register HUB_IDENT3, such as 10 for V3D 7.1.10. */
uint32_t board_revision(void);
/* Stops if something was refused. */
void board_require(int is_done);

/* Prepares a frame for the 32-bit pixels at this address. `pitch` is the bytes from one row to the next. */
qpuc_job draw_cube(uint32_t pixels, uint32_t width, uint32_t height, uint32_t pitch, float angle);
