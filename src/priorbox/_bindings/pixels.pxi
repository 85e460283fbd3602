# A photo's pixels to an input tensor's values.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from priorbox._kernels.common.machine cimport Inlined


cdef inline Inlined look_up_as(
    size_t size, const ArrayFields* pixels, const char* tables, ArrayFields* out
) noexcept nogil:
    cdef Py_ssize_t y, x, channel, width = out.shape[1], step = pixels.strides[1], out_step = out.strides[1]
    cdef const uint8_t* source
    cdef const char* table
    cdef char* target
    for y in range(out.shape[0]):
        for channel in range(out.shape[2]):
            source = <const uint8_t*>pixels.data + y * pixels.strides[0] + channel * pixels.strides[2]
            target, table = out.data + y * out.strides[0] + channel * out.strides[2], tables + channel * 256 * size
            for x in range(0, width - 3, 4):
                memcpy(target, table + source[0] * size, size)
                memcpy(target + out_step, table + source[step] * size, size)
                memcpy(target + 2 * out_step, table + source[2 * step] * size, size)
                memcpy(target + 3 * out_step, table + source[3 * step] * size, size)
                source, target = source + 4 * step, target + 4 * out_step
            for x in range(width % 4):
                memcpy(target + x * out_step, table + source[x * step] * size, size)


def look_up(pixels, tables, out):
    cdef const ArrayFields* source = fields_of(pixels)
    cdef const char* entries = <const char*>data_of(tables)
    cdef ArrayFields* target = fields_of(out)
    cdef int size = out.itemsize
    with nogil:
        if size == 4:
            look_up_as(4, source, entries, target)
        elif size == 2:
            look_up_as(2, source, entries, target)
        else:
            look_up_as(1, source, entries, target)
