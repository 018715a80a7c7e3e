static inline qpuc_priv_level qpuc_priv_level_of(const qpuc_texture *texture, uint32_t level) {
    /* From level 2 on, the room is that of a power of two. */
    uint32_t width = qpuc_priv_halved(level < 2 ? texture->width : 2 * qpuc_priv_power_of_two(texture->width / 2), level);
    uint32_t height = qpuc_priv_halved(level < 2 ? texture->height : 2 * qpuc_priv_power_of_two(texture->height / 2), level);
    qpuc_priv_level padded = {qpuc_priv_round_up(width, 4), qpuc_priv_round_up(height, 4), 1};
    if (width <= 4 || height <= 4)
        return padded;
    /* Columns of 8x8 blocks, padded so that neighbours start in different banks of memory. */
    uint32_t rows = (height + 7) / 8, phase = rows % 32;
    if (width > 16 && rows > 32 && phase > 0 && phase < 6)
        rows += 6 - phase;
    else if (width > 16 && phase > 26)
        rows += 32 - phase;
    padded.width = qpuc_priv_round_up(width, width <= 16 ? 8 : 32);
    padded.height = 8 * rows;
    padded.is_small = 0;
    return padded;
}

static inline uint32_t qpuc_priv_before_base(const qpuc_texture *texture, uint32_t level) {
    uint32_t bytes = 0;
    for (uint32_t each = 1; each <= level; each++) {
        qpuc_priv_level padded = qpuc_priv_level_of(texture, each);
        bytes += 4 * padded.width * padded.height;
        if (each == 1 && padded.width > 32 && padded.height > 8 * 26)
            bytes = qpuc_priv_round_up(bytes, QPUC_PAGE);
    }
    return bytes;
}

static inline uint32_t qpuc_priv_is_uif(qpuc_priv_level padded) {
    return !padded.is_small && padded.width > 16;
}

/* Such columns would all start in one bank, so every other one has its halves exchanged. */
static inline uint32_t qpuc_priv_swaps_banks(qpuc_priv_level padded) {
    return qpuc_priv_is_uif(padded) && padded.height % 256 == 0;
}

/* The position in memory of the 4x4 texels at this column and row. */
static inline uint32_t qpuc_priv_microtile(qpuc_priv_level padded, uint32_t x, uint32_t y) {
    if (padded.is_small)
        return x + y;
    uint32_t column = x / 8, row = (y / 2) ^ (qpuc_priv_swaps_banks(padded) * (column % 2) * 16);
    uint32_t block = (column * (padded.height / 8) + row) * (padded.width < 32 ? padded.width / 8 : 4) + x / 2 % 4;
    return 4 * block + y % 2 * 2 + x % 2;
}

static inline void qpuc_priv_describe(uint8_t *out, const qpuc_texture *texture) {
    qpuc_priv_level first = qpuc_priv_level_of(texture, 0);
    uint32_t uif = qpuc_priv_is_uif(first), padding = uif ? first.height / 8 - (texture->height + 7) / 8 : 0;
    qpuc_priv_texture_state(out, texture->memory + qpuc_priv_base(texture), qpuc_priv_end_of_levels(texture),
                            texture->width, texture->height, texture->mipmaps, uif, padding, qpuc_priv_swaps_banks(first));
    qpuc_priv_sampler_state(out + 32, texture->filter == QPUC_NEAREST, (uint32_t)texture->wrap);
}

/* A pipeline's value IMAGE_texture_state. */
static inline uint32_t qpuc_texture_state(const qpuc_texture *texture) {
    return texture->memory + qpuc_priv_end_of_levels(texture);
}

/* A pipeline's value IMAGE_sampler_state. */
static inline uint32_t qpuc_sampler_state(const qpuc_texture *texture) {
    return qpuc_texture_state(texture) + 32;
}

static inline uint32_t qpuc_priv_most_pitch(const qpuc_frame *frame) {
    (void)frame;
    return (1u << 20) - 1;
}

/* A frame has fewer than 256 supertiles, so each is this many tiles across and down. */
static inline uint32_t qpuc_priv_side(const qpuc_frame *frame) {
    return (qpuc_priv_tiles(frame->width > frame->height ? frame->width : frame->height) + 14) / 15;
}

static inline uint32_t qpuc_priv_supertiles(const qpuc_frame *frame, uint32_t pixels) {
    return (qpuc_priv_tiles(pixels) + qpuc_priv_side(frame) - 1) / qpuc_priv_side(frame);
}

/* The list that runs for each tile comes first. */
static inline uint32_t qpuc_priv_render_list_bytes(const qpuc_frame *frame) {
    uint32_t supertiles = qpuc_priv_supertiles(frame, frame->width) * qpuc_priv_supertiles(frame, frame->height);
    return @tile_program_bytes@ + @render_start_bytes@ + @supertile_bytes@ * supertiles + @render_end_bytes@;
}

static inline void qpuc_priv_render_list(uint8_t *out, const qpuc_frame *frame) {
    uint32_t columns = qpuc_priv_supertiles(frame, frame->width), rows = qpuc_priv_supertiles(frame, frame->height);
    out = qpuc_priv_tile_program(out, frame->color, frame->pitch);
    out = qpuc_priv_render_start(out, frame->width, frame->height, frame->background, qpuc_priv_tiles(frame->width),
                                 qpuc_priv_tiles(frame->height), qpuc_priv_side(frame), columns, rows,
                                 frame->memory + qpuc_priv_lists(frame), frame->memory, frame->memory + @tile_program_bytes@);
    for (uint32_t supertile = 0; supertile < columns * rows; supertile++)
        out = qpuc_priv_supertile(out, supertile % columns, supertile / columns);
    qpuc_priv_render_end(out);
}

static inline void qpuc_priv_finish_job(qpuc_job *job, const qpuc_frame *frame) {
    job->rcl_start = frame->memory + @tile_program_bytes@;
    job->rcl_end = frame->memory + qpuc_priv_render_list_bytes(frame);
    job->qma = frame->memory + qpuc_priv_lists(frame);
    job->qms = qpuc_priv_list_bytes(frame);
    job->qts = frame->memory + qpuc_priv_states(frame);
}
