static inline qpuc_priv_level qpuc_priv_level_of(const qpuc_texture *texture, uint32_t level) {
    /* From level 1 on, the room is that of a power of two. */
    uint32_t width = qpuc_priv_halved(level == 0 ? texture->width : qpuc_priv_power_of_two(texture->width), level);
    uint32_t height = qpuc_priv_halved(level == 0 ? texture->height : qpuc_priv_power_of_two(texture->height), level);
    uint32_t is_small = width <= 16 || height <= 16, step = is_small ? 4 : 32;
    qpuc_priv_level padded = {qpuc_priv_round_up(width, step), qpuc_priv_round_up(height, step), is_small};
    return padded;
}

static inline uint32_t qpuc_priv_before_base(const qpuc_texture *texture, uint32_t level) {
    uint32_t bytes = 0;
    for (uint32_t each = 1; each <= level; each++) {
        qpuc_priv_level padded = qpuc_priv_level_of(texture, each);
        bytes += 4 * padded.width * padded.height;
    }
    return bytes;
}

/* The position in memory of the 4x4 texels at this column and row. */
static inline uint32_t qpuc_priv_microtile(qpuc_priv_level padded, uint32_t x, uint32_t y) {
    if (padded.is_small)
        return y * (padded.width / 4) + x;
    /* Rows of 32x32 tiles run right and left by turns. A tile's quarters follow a U, which turns with the row. */
    uint32_t across = padded.width / 32, leftwards = y / 8 % 2;
    uint32_t tile = y / 8 * across + (leftwards ? across - 1 - x / 8 : x / 8);
    uint32_t right = (x / 4 % 2) ^ leftwards, upper = (y / 4 % 2) ^ leftwards;
    return 16 * (4 * tile + 2 * right + (right ^ upper)) + y % 4 * 4 + x % 4;
}

/* A lookup takes all that it needs from the uniforms. */
static inline void qpuc_priv_describe(uint8_t *out, const qpuc_texture *texture) {
    (void)out;
    (void)texture;
}

static inline uint32_t qpuc_priv_texture_word(const qpuc_texture *texture, uint32_t word, uint32_t explicit_lod) {
    uint32_t nearest = texture->filter == QPUC_NEAREST;
    uint32_t minify = texture->mipmaps ? (nearest ? @nearest_mipmaps@u : @linear_mipmaps@u) : (nearest ? @nearest@u : @linear@u);
    uint8_t words[@texture_words_bytes@], *bytes = words + 4 * word;
    qpuc_priv_texture_words(words, texture->memory + qpuc_priv_base(texture), texture->mipmaps, texture->width,
                            texture->height, minify, nearest, (uint32_t)texture->wrap, explicit_lod);
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* A pipeline's value IMAGE_texture_p0. */
static inline uint32_t qpuc_texture_p0(const qpuc_texture *texture) {
    return qpuc_priv_texture_word(texture, 0, 0);
}

/* A pipeline's value IMAGE_texture_p1. */
static inline uint32_t qpuc_texture_p1(const qpuc_texture *texture) {
    return qpuc_priv_texture_word(texture, 1, 0);
}

/* A pipeline's value IMAGE_texture_p2, or with a 1, IMAGE_texture_p2explicit_lod. */
static inline uint32_t qpuc_texture_p2(const qpuc_texture *texture, int explicit_lod) {
    return qpuc_priv_texture_word(texture, 2, explicit_lod != 0);
}

static inline uint32_t qpuc_priv_most_pitch(const qpuc_frame *frame) {
    return qpuc_priv_round_up(4 * frame->width, 16);
}

static inline uint32_t qpuc_priv_render_list_bytes(const qpuc_frame *frame) {
    uint32_t tiles = qpuc_priv_tiles(frame->width) * qpuc_priv_tiles(frame->height);
    return @render_start_bytes@ + @wait_bytes@ + (@start_tile_bytes@ + @draw_tile_bytes@ + @store_bytes@) * tiles;
}

static inline void qpuc_priv_render_list(uint8_t *out, const qpuc_frame *frame) {
    uint32_t across = qpuc_priv_tiles(frame->width), tiles = across * qpuc_priv_tiles(frame->height);
    out = qpuc_priv_render_start(out, frame->width, frame->height, frame->color, frame->background);
    for (uint32_t tile = 0; tile < tiles; tile++) {
        out = qpuc_priv_start_tile(out, tile % across, tile / across);
        if (tile == 0)
            out = qpuc_priv_wait(out);
        out = qpuc_priv_draw_tile(out, frame->memory + qpuc_priv_lists(frame) + @first_block@ * tile);
        out = tile + 1 < tiles ? qpuc_priv_store(out) : qpuc_priv_last_store(out);
    }
}

static inline void qpuc_priv_finish_job(qpuc_job *job, const qpuc_frame *frame) {
    job->rcl_start = frame->memory;
    job->rcl_end = frame->memory + qpuc_priv_render_list_bytes(frame);
}
