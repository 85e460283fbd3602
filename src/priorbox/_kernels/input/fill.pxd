# From pixels that are resized already to a whole input tensor. The loops are plain, so that compilers vectorise them.

from libc.math cimport fabs, frexp, ldexp, rint
from libc.stdint cimport uint16_t, uint8_t
from libc.string cimport memset

from priorbox._kernels.common.machine cimport Inlined, prefetch
from priorbox._kernels.view.view cimport width_of
from priorbox_c cimport (
    PRIORBOX_CHANNELS_BGR, PRIORBOX_CHANNELS_GREY, PRIORBOX_FLOAT16, PRIORBOX_FLOAT32, PRIORBOX_INT16, PRIORBOX_INT8,
    PRIORBOX_LAYOUT_NHWC, priorbox_area, priorbox_inputs,
)

cdef enum:
    RUN = 1024  # So many pixels of a row are worked on at once.

cdef struct Plane:
    const uint8_t* data
    Py_ssize_t row_step, step

cdef struct Pixels:
    Plane planes[3]  # Red, green and blue, or Y, U and V. Each has the size of the area.
    bint is_yuv
    priorbox_area area

cdef struct Run:
    uint8_t channel[3][RUN]

cdef struct InFloats:  # The gain in two parts. The first has so few bits that its product with a pixel is exact.
    float centre, coarse, fine
    bint is_exact  # It gives each pixel the value that doubles give, as for pixels / 255. It takes half the time.

cdef struct Target:  # The input tensor, and what each pixel becomes in it.
    char* data
    Py_ssize_t height, width
    int channels, size
    bint channels_last
    double centre[3]
    double gain[3]
    InFloats in_floats[3]
    uint16_t table[3][256]  # For the types that are narrower than float32.


cdef inline uint16_t to_half(double value) noexcept nogil:
    cdef double magnitude = min(fabs(value), 65536)
    cdef int exponent
    frexp(max(magnitude, 1.0 / 16384), &exponent)
    return (0x8000 if value < 0 else 0) | (<int>rint(ldexp(magnitude, 11 - exponent)) + ((exponent + 13) << 10))


cdef inline uint16_t to_integer(double value, const priorbox_inputs* inputs) noexcept nogil:
    cdef double span = 256 if width_of(inputs.type) == 1 else 65536
    cdef double least = -span / 2 if inputs.type == PRIORBOX_INT8 or inputs.type == PRIORBOX_INT16 else 0
    return <uint16_t><int>min(max(rint(value / inputs.step + inputs.zero_point), least), least + span - 1)


cdef inline float value_in_floats(InFloats f, int pixel) noexcept nogil:
    return (pixel - f.centre) * f.coarse + (pixel - f.centre) * f.fine


cdef inline InFloats in_floats(double centre, double gain) noexcept nogil:
    cdef int exponent, pixel
    frexp(gain, &exponent)
    cdef double coarse = ldexp(rint(ldexp(gain, 14 - exponent)), exponent - 14)
    cdef InFloats f = InFloats(<float>centre, <float>coarse, <float>(gain - coarse), True)
    for pixel in range(256):
        f.is_exact &= value_in_floats(f, pixel) == <float>((pixel - centre) * gain)
    return f


cdef inline void open_target(Target* t, const priorbox_inputs* inputs) noexcept nogil:
    cdef int c, pixel
    cdef double value
    t.channels, t.size = 1 if inputs.channels == PRIORBOX_CHANNELS_GREY else 3, width_of(inputs.type)
    t.channels_last = inputs.layout == PRIORBOX_LAYOUT_NHWC and t.channels == 3
    for c in range(t.channels):
        t.centre[c], t.gain[c] = inputs.mean[c] / inputs.scale, inputs.scale / inputs.std[c]
        t.in_floats[c] = in_floats(t.centre[c], t.gain[c])
        for pixel in range(0 if inputs.type == PRIORBOX_FLOAT32 else 256):
            value = (pixel - t.centre[c]) * t.gain[c]
            t.table[c][pixel] = to_half(value) if inputs.type == PRIORBOX_FLOAT16 else to_integer(value, inputs)


cdef inline Inlined copy_each(uint8_t* out, const uint8_t* first, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        out[x] = first[x * step]


cdef inline void read_plane(uint8_t* out, Plane plane, Py_ssize_t y, Py_ssize_t x, Py_ssize_t count) noexcept nogil:
    cdef const uint8_t* first = plane.data + y * plane.row_step + x * plane.step
    if plane.step == 1:
        copy_each(out, first, 1, count)
    elif plane.step == 2:
        copy_each(out, first, 2, count)
    elif plane.step == 3:
        copy_each(out, first, 3, count)
    elif plane.step == 4:
        copy_each(out, first, 4, count)
    else:  # No loop of these is vectorised, so four at once share its cost.
        for x in range(0, count - 3, 4):
            copy_each(out + x, first + x * plane.step, plane.step, 4)
        x = count - count % 4
        copy_each(out + x, first + x * plane.step, plane.step, count - x)


cdef inline void read_triples(Run* run, const uint8_t* first, bint is_reversed, Py_ssize_t count) noexcept nogil:
    """As `read_plane` for each channel of packed pixels, which then share their loads."""
    cdef Py_ssize_t x
    cdef uint8_t* low = run.channel[2 if is_reversed else 0]
    cdef uint8_t* high = run.channel[0 if is_reversed else 2]
    for x in range(count):
        low[x], run.channel[1][x], high[x] = first[3 * x], first[3 * x + 1], first[3 * x + 2]


cdef inline void read_run(Run* run, const Plane* planes, Py_ssize_t y, Py_ssize_t x, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c, apart = planes[1].data - planes[0].data
    cdef bint are_packed = (apart == 1 or apart == -1) and planes[2].data - planes[1].data == apart
    for c in range(3):
        are_packed &= planes[c].step == 3 and planes[c].row_step == planes[0].row_step
    if are_packed:
        read_triples(run, planes[1].data - 1 + y * planes[1].row_step + 3 * x, apart < 0, count)
    for c in range(0 if are_packed else 3):
        read_plane(run.channel[c], planes[c], y, x, count)


cdef inline void prefetch_row(const Plane* planes, Py_ssize_t y, Py_ssize_t width) noexcept nogil:
    """The rows of a view that skips some lie too far apart for the CPU to foresee."""
    cdef Py_ssize_t c, k
    for c in range(3):
        if c == 0 or not -4 < planes[c].data - planes[c - 1].data < 4:
            for k in range(0, width * planes[c].step, 64):
                prefetch(planes[c].data + y * planes[c].row_step + k)


cdef inline uint8_t to_byte(int fixed_point) noexcept nogil:
    return min(max(fixed_point >> 20, 0), 255)


cdef inline void yuv_to_rgb(Run* run, Py_ssize_t count) noexcept nogil:
    """BT.601 with limited range. The factors have 20 binary places, which gives the bytes that OpenCV gives."""
    cdef Py_ssize_t x
    cdef int luma, u, v
    for x in range(count):
        luma = max(run.channel[0][x] - 16, 0) * 1220542 + (1 << 19)
        u, v = run.channel[1][x] - 128, run.channel[2][x] - 128
        run.channel[0][x] = to_byte(luma + 1673527 * v)
        run.channel[1][x] = to_byte(luma - 852492 * v - 409993 * u)
        run.channel[2][x] = to_byte(luma + 2116026 * u)


cdef inline void rgb_to_grey(Run* run, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        run.channel[0][x] = (
            9798 * run.channel[0][x] + 19235 * run.channel[1][x] + 3735 * run.channel[2][x] + (1 << 14)
        ) >> 15


cdef inline Inlined write_channel(
    const Target* t, int c, const uint8_t* pixels, Py_ssize_t start, Py_ssize_t step, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t x
    cdef double centre = t.centre[c], gain = t.gain[c]
    cdef const uint16_t* table = t.table[c]
    cdef char* first = t.data + start * t.size
    cdef InFloats quick = t.in_floats[c]
    if t.size == 4 and quick.is_exact:
        for x in range(count):
            (<float*>first)[x * step] = value_in_floats(quick, pixels[x])
    elif t.size == 4:
        for x in range(count):
            (<float*>first)[x * step] = <float>((pixels[x] - centre) * gain)
    elif t.size == 2:
        for x in range(count):
            (<uint16_t*>first)[x * step] = table[pixels[x]]
    else:
        for x in range(count):
            (<uint8_t*>first)[x * step] = <uint8_t>table[pixels[x]]


cdef inline void write_run(const Target* t, const Run* run, bint bgr, Py_ssize_t at, Py_ssize_t count) noexcept nogil:
    """`at` counts the input's pixels, row after row."""
    cdef int c
    for c in range(t.channels):
        if t.channels_last:
            write_channel(t, c, run.channel[2 - c if bgr else c], 3 * at + c, 3, count)
        else:
            write_channel(t, c, run.channel[2 - c if bgr else c], c * t.height * t.width + at, 1, count)


cdef inline void write_padding(const Target* t, const Run* pad, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    while start < stop:
        write_run(t, pad, False, start, min(stop - start, <Py_ssize_t>RUN))
        start += RUN


cdef inline void fill_input(
    const priorbox_inputs* inputs, Py_ssize_t height, Py_ssize_t width, const Pixels* pixels, void* out
) noexcept nogil:
    """The caller has checked that `inputs` is whole, and that the area lies within the input."""
    cdef Target target
    cdef Run run, pad
    cdef Py_ssize_t y, x, count, row_start, written = 0, inner_width = pixels.area.width
    target.data, target.height, target.width = <char*>out, height, width
    open_target(&target, inputs)
    memset(&pad, inputs.pad, sizeof(pad))
    for y in range(<Py_ssize_t>pixels.area.height):
        row_start = (pixels.area.top + y) * width + pixels.area.left
        write_padding(&target, &pad, written, row_start)
        prefetch_row(pixels.planes, min(y + 1, <Py_ssize_t>pixels.area.height - 1), inner_width)
        x = 0
        while x < inner_width:
            count = min(inner_width - x, <Py_ssize_t>RUN)
            read_run(&run, pixels.planes, y, x, count)
            if pixels.is_yuv:
                yuv_to_rgb(&run, count)
            if target.channels == 1:
                rgb_to_grey(&run, count)
            write_run(&target, &run, inputs.channels == PRIORBOX_CHANNELS_BGR, row_start + x, count)
            x += count
        written = row_start + inner_width
    write_padding(&target, &pad, written, height * width)
