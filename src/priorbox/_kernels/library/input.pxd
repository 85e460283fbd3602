# The input tensor, for C callers.

from libc.stdint cimport uint8_t

from priorbox._kernels.common.status cimport Status, bad_argument, null_argument, ok
from priorbox._kernels.input.fill cimport Pixels, Plane, fill_input
from priorbox._kernels.library.arguments cimport bad_struct, is_coordinate, is_length, no_room, read_struct, usable
from priorbox._kernels.library.handle cimport Handle
from priorbox._kernels.library.limits cimport fault_in_inputs, fault_in_pixels
from priorbox._kernels.view.view cimport is_quantized, width_of
from priorbox_c cimport (
    PRIORBOX_CHANNELS_GREY, PRIORBOX_MAX_ITEMS, PRIORBOX_PIXELS_BGR, PRIORBOX_PIXELS_BGRA, PRIORBOX_PIXELS_GREY,
    PRIORBOX_PIXELS_RGBA, PRIORBOX_PIXELS_YUV, PRIORBOX_UINT16, priorbox_area, priorbox_handle, priorbox_inputs,
    priorbox_pixels,
)


cdef inline bint is_known(const priorbox_inputs* inputs) noexcept nogil:
    cdef int c
    for c in range(3):
        if not (is_coordinate(inputs.mean[c]) and is_length(inputs.std[c])):
            return False
    if fault_in_inputs(inputs) != NULL or inputs.type > PRIORBOX_UINT16:
        return False
    if is_quantized(inputs.type) and not is_length(inputs.step):
        return False
    return inputs.channels and inputs.layout and is_length(inputs.scale)


cdef inline bint spans(size_t start, size_t length, size_t side) noexcept nogil:
    return 1 <= length <= side and start <= side - length


cdef inline Status fill_from_pixels(
    const priorbox_handle* opaque, const priorbox_pixels* given, void* out, size_t capacity
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    cdef priorbox_pixels p
    if handle == NULL:
        return null_argument()
    if not read_struct(&p, given, sizeof(p), sizeof(p)):
        return bad_struct()
    cdef const priorbox_inputs* inputs = &handle.inputs
    cdef size_t height = <size_t>handle.plan.side[1], width = <size_t>handle.plan.side[0]
    cdef priorbox_area area = p.area
    if not is_known(inputs):
        return bad_argument("the description's inputs lack their channels, scale or layout, or are beyond the limits")
    if not (spans(area.top, area.height, height) and spans(area.left, area.width, width)):
        return bad_argument("the area must lie within the input, as the one from priorbox_place does")
    if inputs.pad < 0 and (area.height < height or area.width < width):
        return bad_argument("the area leaves a margin, but the description's inputs have no pad")
    cdef bint has_alpha = p.format == PRIORBOX_PIXELS_RGBA or p.format == PRIORBOX_PIXELS_BGRA
    cdef size_t step = 1 if p.format == PRIORBOX_PIXELS_GREY else 3 + has_alpha
    cdef size_t row_bytes = p.row_bytes or step * area.width
    if p.data == NULL or fault_in_pixels(&p) != NULL or not step * area.width <= row_bytes <= PRIORBOX_MAX_ITEMS:
        return bad_argument("the pixels need their data, a priorbox_pixel_format, and row_bytes that hold a row")
    cdef size_t needed = (1 if inputs.channels == PRIORBOX_CHANNELS_GREY else 3) * height * width
    if capacity < needed * width_of(inputs.type):
        return no_room(needed * width_of(inputs.type))
    if not usable(out, 1, width_of(inputs.type)):
        return bad_argument("out is NULL or misaligned")
    cdef Pixels pixels
    cdef int c
    cdef bint blue_first = p.format == PRIORBOX_PIXELS_BGR or p.format == PRIORBOX_PIXELS_BGRA
    pixels.is_yuv, pixels.area = p.format == PRIORBOX_PIXELS_YUV, area
    for c in range(3):
        pixels.planes[c] = Plane(<const uint8_t*>p.data + (2 - c if blue_first else c) * (step > 1), row_bytes, step)
    fill_input(inputs, height, width, &pixels, out)
    return ok()
