# A photo's pixels to an input tensor.

from libc.stdint cimport uint8_t

from priorbox._kernels.input.fill cimport Pixels, Plane
from priorbox_c cimport priorbox_area, priorbox_inputs


def fill_input(inputs, image_size, planes, bint is_yuv, place, out):
    cdef const priorbox_inputs* described = <const priorbox_inputs*>address_of(inputs)
    cdef const ArrayFields* plane
    cdef Pixels pixels
    cdef Py_ssize_t height = image_size[0], width = image_size[1]
    cdef void* target = data_of(out)
    pixels.is_yuv, pixels.area = is_yuv, priorbox_area(place[0], place[1], place[2], place[3])
    for c in range(3):
        plane = fields_of(planes[c])
        pixels.planes[c] = Plane(<const uint8_t*>plane.data, plane.strides[0], plane.strides[1])
    with nogil:
        kernels.fill_input(described, height, width, &pixels, target)
