# A mask as a byte for each of its pixels, or as COCO's run lengths. Both come from the same bits.

from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from priorbox._kernels.common.machine cimport lowest_bit, store_flags, vec, vec_all
from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.sort cimport SMALL_SORT, insertion_sort, sorted_by_number
from priorbox._kernels.masks.geometry cimport MaskPlace
from priorbox._kernels.masks.resize cimport (
    Resizer, WORD, move_to_row, open_mask, positive_pixels, positive_values, words_for_pixels,
)

cdef enum:
    LONGEST_COUNT = 7  # The characters of one run length.

cdef struct Word:
    uint64_t bits
    bint is_steady

cdef struct MaskMemory:  # It starts as zeros, and keeps its memory from one use to the next.
    Scratch resizing, columns, text
    uint64_t* edges
    Py_ssize_t edge_capacity


cdef inline void close_mask_memory(MaskMemory* memory) noexcept nogil:
    free(memory.resizing.memory)
    free(memory.columns.memory)
    free(memory.text.memory)
    free(memory.edges)


cdef inline void find_steady_words(const Resizer* r, Word* words) noexcept nogil:
    """Between two rows that have the same signs, every blend has them too. Most of a large mask is so."""
    cdef Py_ssize_t k
    for k in range(r.words):
        words[k].bits = positive_values(r.upper + k * WORD)
        words[k].is_steady = words[k].bits == positive_values(r.lower + k * WORD)


cdef inline bint draw_mask(const MaskPlace* mask, const float* logits, MaskMemory* memory, uint8_t* out) noexcept nogil:
    """False if memory ran out."""
    cdef Py_ssize_t y, x, height = <Py_ssize_t>mask.y.pixels.count, width = <Py_ssize_t>mask.x.pixels.count
    cdef uint8_t last[WORD]
    cdef Resizer r
    cdef const float* upper
    cdef const float* lower
    cdef vec share
    cdef Word word
    cdef uint64_t bits
    if not (height and width):
        return True
    cdef Word* words = <Word*>borrow(&memory.columns, words_for_pixels(width) * sizeof(Word))
    if words == NULL or not open_mask(&r, mask, logits, &memory.resizing):
        return False
    cdef Py_ssize_t known_row = -1
    for y in range(height):
        move_to_row(&r, y)
        if r.upper_row != known_row:
            find_steady_words(&r, words)
            known_row = r.upper_row
        upper, lower, share, x = r.upper, r.lower, vec_all(r.share), 0
        while x < width:
            word = words[<size_t>x // WORD]
            bits = word.bits if word.is_steady else positive_pixels(upper + x, lower + x, share)
            if x + WORD <= (height - y) * width:  # It may run on into the rows that are still to come.
                store_flags(out + y * width + x, bits)
            else:
                store_flags(last, bits)
                memcpy(out + y * width + x, last, width - x)
            x += WORD
    return True


cdef inline Py_ssize_t find_edges(const MaskPlace* mask, const float* logits, MaskMemory* memory) noexcept nogil:
    """Lists the pixels that differ from the one above, as x above y. Returns how many, or -1 if memory ran out."""
    cdef Py_ssize_t y, word, count = 0
    cdef Py_ssize_t height = <Py_ssize_t>mask.y.pixels.count, width = <Py_ssize_t>mask.x.pixels.count
    cdef Resizer r
    if not (height and width):
        return 0
    cdef Py_ssize_t words = words_for_pixels(width)
    cdef uint64_t* above = <uint64_t*>borrow(&memory.columns, words * sizeof(uint64_t))
    if above == NULL or not open_mask(&r, mask, logits, &memory.resizing):
        return -1
    memset(above, 0, words * sizeof(uint64_t))
    cdef uint64_t bits, changed, in_last_word = UINT64_MAX >> (words * WORD - width)
    for y in range(height + 1):
        if not reserve(<void**>&memory.edges, &memory.edge_capacity, 2 * (count + width), sizeof(uint64_t)):
            return -1
        move_to_row(&r, min(y, height - 1))
        for word in range(words):
            bits = positive_pixels(r.upper + word * WORD, r.lower + word * WORD, vec_all(r.share)) if y < height else 0
            bits &= in_last_word if word == words - 1 else UINT64_MAX
            changed, above[word] = bits ^ above[word], bits
            while changed:
                memory.edges[count] = <uint64_t>(word * WORD + lowest_bit(changed)) << 32 | y
                count, changed = count + 1, changed & (changed - 1)
    return count


cdef inline char* write_count(char* text, int64_t value) noexcept nogil:
    """Five bits a character, the lowest first. A sixth says that more follow."""
    cdef bint more = True
    cdef int bits
    while more:
        bits, value = value & 31, value >> 5
        more = value != -(bits >> 4)
        text[0] = <char>(48 + bits + 32 * more)
        text += 1
    return text


cdef inline const char* run_lengths(
    const MaskPlace* mask, const float* logits, int64_t height, int64_t width, MaskMemory* memory
) noexcept nogil:
    """Of a frame of this size, column by column, as text that lasts until the next use. NULL if memory ran out."""
    cdef Py_ssize_t k, runs = 0, count = find_edges(mask, logits, memory)
    cdef char* text = <char*>borrow(&memory.text, (count + 2) * LONGEST_COUNT)
    if count < 0 or text == NULL:
        return NULL
    cdef uint64_t* edges = memory.edges
    if count > SMALL_SORT:
        edges = sorted_by_number(edges, edges + count, count, <Py_ssize_t>mask.x.pixels.count)
    else:
        insertion_sort(edges, count)
    cdef int64_t place, corner = <int64_t>mask.x.first_pixel * height + <int64_t>mask.y.first_pixel
    for k in range(count):  # A run can go on from the foot of one column to the head of the next.
        place = corner + <int64_t>(edges[k] >> 32) * height + <uint32_t>edges[k]
        if runs and edges[runs - 1] == <uint64_t>place:
            runs -= 1
        elif place < height * width:
            edges[runs], runs = place, runs + 1
    cdef char* end = text
    cdef int64_t start = 0, length, before = 0, two_before = 0
    for k in range(runs + 1):  # From the fourth on, each is written as its difference from the last of its kind.
        length = (<int64_t>edges[k] if k < runs else height * width) - start
        end = write_count(end, length - (two_before if k > 2 else 0))
        start, before, two_before = start + length, length, before
    end[0] = 0
    return text
