// What ARM's two sets share: all but `dot`.

constexpr size_t kLanes = 4;
constexpr int kLowestLevel = -128;
using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

EDWARD_INLINE Words widen(const uint16_t *halves) { return Words(vmovl_u16(vld1_u16(halves))); }

EDWARD_INLINE void narrow(Words words, uint8_t *bytes) {
    const uint8x16_t places = vreinterpretq_u8_u32(vdupq_n_u32(0x0c080400));
    const uint32_t lowest = Words(vqtbl1q_u8(uint8x16_t(words), places))[0];
    std::memcpy(bytes, &lowest, sizeof lowest);
}
