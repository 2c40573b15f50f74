// Rounding activations, and multiplying them by a matrix a tile at a time.

// For int8, all 256 levels span the row, so that one without negatives gains a bit. For int4, the
// nibbles are the unsigned side of `dot`, and the levels lie evenly about zero.
void round_row(const float *x, size_t size, size_t bits, uint8_t *levels, Rounded::Grid &grid) {
    Floats highs[2] = {}, lows[2] = {};
    for (size_t at = 0; at < size; at += 2 * kLanes) {
        EDWARD_UNROLL
        for (size_t chain = 0; chain < 2; ++chain) {
            highs[chain] = greater(highs[chain], floats(x + at + chain * kLanes));
            lows[chain] = lesser(lows[chain], floats(x + at + chain * kLanes));
        }
    }
    const float above = greatest(greater(highs[0], highs[1]));
    const float below = greatest(-lesser(lows[0], lows[1]));
    const float span = bits == 8 ? (above + below) / 255 : std::max(above, below) / 127;
    const float step = std::max(span, 1e-30f), per_step = 1 / step;
    const float shifted_zero = (bits == 8 ? below * per_step : 0) + kRounder;
    const uint32_t lowest = bits == 8 ? kLowestLevel : 0;
    grid = {step, int32_t((load<uint32_t>(&shifted_zero) & 255) + lowest)};
    for (size_t at = 0; at < size; at += kLanes) {
        const Floats shifted = floats(x + at) * per_step + shifted_zero;
        narrow(Words(lesser(shifted, splat(kRounder + 255))) + lowest, levels + at);
    }
}

void round_rows(const float *x, size_t bits, const Rounded &rounded) {
    const size_t size = rounded.stride;
    for (size_t row = 0; row < rounded.rows; ++row) {
        round_row(x + row * size, size, bits, rounded.levels + row * size, rounded.grids[row]);
    }
    for (size_t group = 0; bits == 4 && group < rounded.rows * size / kGroup; ++group) {
        int16_t sum = 0;
        for (size_t at = 0; at < kGroup; ++at) sum += int8_t(rounded.levels[group * kGroup + at]);
        rounded.group_sums[group] = sum;
    }
}

// Some rows by some channels of one panel, whose sums stay in registers.
template <size_t Rows>
struct Tile {
    static constexpr size_t widest(size_t vectors) {
        return Rows * vectors <= kTileSums ? vectors : widest(vectors / 2);
    }
    static constexpr size_t kVectors = widest(kPanel / kLanes), kChannels = kVectors * kLanes;
    static constexpr size_t kAhead = 4096, kLine = 64;

    const Product &product;
    size_t first_row, first_channel;

    EDWARD_INLINE void multiply_int8() const {
        const Matrix &matrix = product.matrix;
        const size_t depth = matrix.depth(), stride = product.input.stride;
        const uint32_t *words = matrix.words + start(depth);
        const uint8_t *levels = product.input.levels + first_row * stride;
        Words sums[Rows][kVectors] = {};
        for (size_t at = 0; at < depth; ++at, words += kPanel, levels += 4) {
            prefetch(words);
            add_four<8>(words, 0, levels, stride, sums);
        }
        EDWARD_UNROLL
        for (size_t row = 0; row < Rows; ++row) {
            const uint32_t zero = product.input.grids[first_row + row].zero;
            EDWARD_UNROLL
            for (size_t vector = 0; vector < kVectors; ++vector) {
                const size_t channel = first_channel + vector * kLanes;
                const Words sum =
                    sums[row][vector] - zero * load<Words>(matrix.level_sums + channel);
                finish(floats(sum) * floats(matrix.scales + channel), row, vector);
            }
        }
    }

    EDWARD_INLINE void multiply_int4() const {
        const Matrix &matrix = product.matrix;
        const size_t groups = matrix.groups(), stride = product.input.stride;
        const uint32_t *words = matrix.words + start(matrix.depth());
        const Bfloat *scales = matrix.group_scales + start(groups);
        const uint8_t *levels = product.input.levels + first_row * stride;
        const int32_t *group_sums = product.input.group_sums + first_row * stride / kGroup;
        Floats totals[Rows][kVectors] = {};
        for (size_t group = 0; group < groups; ++group, scales += kPanel) {
            Words sums[Rows][kVectors];
            EDWARD_UNROLL
            for (size_t row = 0; row < Rows; ++row) {
                const uint32_t excess = 8 * group_sums[row * (stride / kGroup) + group];
                EDWARD_UNROLL
                for (Words &sum : sums[row]) sum = Words{} + -excess;
            }
            prefetch(scales, sizeof(Bfloat));
            for (size_t at = 0; at < kGroup; at += 8, words += kPanel, levels += 8) {
                prefetch(words);
                add_four<4>(words, 0, levels, stride, sums);
                add_four<4>(words, 4, levels + 4, stride, sums);
            }
            EDWARD_UNROLL
            for (size_t vector = 0; vector < kVectors; ++vector) {
                const Floats scale = floats(scales + vector * kLanes);
                EDWARD_UNROLL
                for (size_t row = 0; row < Rows; ++row) {
                    totals[row][vector] += floats(sums[row][vector]) * scale;
                }
            }
        }
        for (size_t row = 0; row < Rows; ++row) {
            EDWARD_UNROLL
            for (size_t vector = 0; vector < kVectors; ++vector) {
                finish(totals[row][vector], row, vector);
            }
        }
    }

    // The products of four inputs, for every row and channel.
    template <size_t Bits>
    static EDWARD_INLINE void add_four(const uint32_t *words, int shift, const uint8_t *levels,
                                       size_t stride, Words (&sums)[Rows][kVectors]) {
        Words inputs[Rows];
        EDWARD_UNROLL
        for (size_t row = 0; row < Rows; ++row) {
            inputs[row] = Words{} + load<uint32_t>(levels + row * stride);
        }
        EDWARD_UNROLL
        for (size_t vector = 0; vector < kVectors; ++vector) {
            const Words weights = load<Words>(words + vector * kLanes);
            EDWARD_UNROLL
            for (size_t row = 0; row < Rows; ++row) {
                Words &sum = sums[row][vector];
                sum = Bits == 8 ? dot(sum, inputs[row], weights)
                                : dot(sum, weights >> shift & 0x0f0f0f0f, inputs[row]);
            }
        }
    }

    EDWARD_INLINE void finish(Floats sum, size_t row, size_t vector) const {
        const size_t channel = first_channel + vector * kLanes;
        float *output =
            product.output + (first_row + row) * padded(product.matrix.outputs) + channel;
        sum *= product.input.grids[first_row + row].step;
        if (product.matrix.bias) sum += floats(product.matrix.bias + channel);
        store(product.adds ? sum + floats(output) : sum, output);
    }

    EDWARD_INLINE size_t start(size_t count) const {
        return first_channel / kPanel * kPanel * count + first_channel % kPanel;
    }

    // Several rows take too long over each weight to keep memory busy. One is quicker without.
    static EDWARD_INLINE void prefetch(const void *items, size_t size = sizeof(uint32_t)) {
        if (Rows == 1) return;
        EDWARD_UNROLL
        for (size_t line = 0; line < kChannels * size; line += kLine) {
            __builtin_prefetch(reinterpret_cast<void *>(uintptr_t(items) + kAhead + line));
        }
    }
};

template <size_t Rows = kTileRows>
void multiply_rows(const Product &product, size_t first_row, size_t rows, size_t panel) {
    if constexpr (Rows > 1) {
        if (rows < Rows) return multiply_rows<Rows - 1>(product, first_row, rows, panel);
    }
    // Copies, or the compiler must assume that each store to the output changes them.
    const Rounded input = product.input;
    const Matrix matrix = product.matrix;
    const Product own{input, matrix, product.output, product.adds};
    for (size_t channel = 0; channel < kPanel; channel += Tile<Rows>::kChannels) {
        const Tile<Rows> tile{own, first_row, panel * kPanel + channel};
        matrix.bits == 8 ? tile.multiply_int8() : tile.multiply_int4();
    }
}

// A panel is read from memory once, and serves all the rows from the cache.
void multiply(const Product &product, size_t first_panel, size_t end_panel) {
    const size_t rows = product.input.rows, height = parts(rows, parts(rows, kTileRows));
    for (size_t panel = first_panel; panel < end_panel; ++panel) {
        for (size_t row = 0; row < rows; row += height) {
            multiply_rows(product, row, std::min(height, rows - row), panel);
        }
    }
}
