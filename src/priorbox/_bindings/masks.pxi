# Masks.

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.common.memory cimport Scratch
from priorbox._kernels.common.status cimport Status, no_memory, ok
from priorbox._kernels.masks.draw cimport MaskMemory, close_mask_memory
from priorbox._kernels.masks.geometry cimport MaskFrame, MaskPlace, frame_for, place_masks
from priorbox._kernels.masks.logits cimport SPARE_LOGITS
from priorbox._kernels.plan.photo cimport Photo
from priorbox_c cimport priorbox_tensor

from priorbox._table import MASK_PLACE


cdef MaskFrame frame_of(Planned planned, photo, prototypes, bint crop_cells, priorbox_tensor* maps) except *:
    cdef Photo place = Photo(0, 0, 0, 0, 0, 0) if photo is None else (<const Photo*>data_of(photo))[0]
    read_output(maps, prototypes)
    return frame_for(&planned.plan, &place, maps, crop_cells)


def mask_places(Planned planned not None, photo, prototypes, bint crop_cells, boxes):
    cdef priorbox_tensor maps
    cdef MaskFrame frame = frame_of(planned, photo, prototypes, crop_cells, &maps)
    places = empty(len(boxes), MASK_PLACE)
    return places, int(place_masks(&frame, <const float*>data_of(boxes), len(boxes), <MaskPlace*>data_of(places)))


def mask_logits(Planned planned not None, photo, prototypes, bint crop_cells, boxes, coefficients, places, cells):
    logits = empty(cells + SPARE_LOGITS, FLOAT32)
    cdef priorbox_tensor maps
    cdef MaskFrame frame = frame_of(planned, photo, prototypes, crop_cells, &maps)
    cdef const MaskPlace* masks = <const MaskPlace*>data_of(places)
    cdef const float* corners = <const float*>data_of(boxes)
    cdef const float* weights = <const float*>data_of(coefficients)
    cdef float* out = <float*>data_of(logits)
    cdef Py_ssize_t count = len(boxes)
    cdef Scratch scratch = Scratch(NULL, 0)
    cdef void* gil = release_gil_for(4.0 * cells)
    cdef Status result = kernels.write_logits(&frame, &maps, masks, corners, weights, count, &scratch, out)
    take_gil_back(gil)
    free(scratch.memory)
    raise_unless_ok(result)
    return logits[:cells]


def mask_crops(places, logits, Py_ssize_t pixels):
    drawn = empty(pixels, BOOL)
    cdef const MaskPlace* masks = <const MaskPlace*>data_of(places)
    cdef const float* values = <const float*>data_of(logits)
    cdef uint8_t* out = <uint8_t*>data_of(drawn)
    cdef Py_ssize_t k, at = 0, count = len(places)
    cdef bint fine = True
    cdef MaskMemory memory
    memset(&memory, 0, sizeof(memory))
    cdef void* gil = release_gil_for(0.05 * pixels)
    for k in range(count):
        fine = fine and kernels.draw_mask(&masks[k], values, &memory, out + at)
        at += <Py_ssize_t>(masks[k].x.pixels.count * masks[k].y.pixels.count)
    take_gil_back(gil)
    close_mask_memory(&memory)
    raise_unless_ok(ok() if fine else no_memory())
    crops, at = [], 0
    for k in range(count):
        shape = <Py_ssize_t>masks[k].y.pixels.count, <Py_ssize_t>masks[k].x.pixels.count
        crop = ndarray(shape, BOOL, drawn, at)
        crops.append((<Py_ssize_t>masks[k].y.first_pixel, <Py_ssize_t>masks[k].x.first_pixel, crop))
        at += shape[0] * shape[1]
    return crops


def mask_run_lengths(places, logits, int64_t height, int64_t width):
    cdef const MaskPlace* masks = <const MaskPlace*>data_of(places)
    cdef const float* values = <const float*>data_of(logits)
    cdef const char* text
    cdef Py_ssize_t k
    cdef void* gil
    cdef MaskMemory memory
    memset(&memory, 0, sizeof(memory))
    texts = []
    try:
        for k in range(len(places)):
            gil = release_gil_for(0.05 * masks[k].x.pixels.count * masks[k].y.pixels.count)
            text = kernels.run_lengths(&masks[k], values, height, width, &memory)
            take_gil_back(gil)
            check_signals()
            raise_unless_ok(no_memory() if text == NULL else ok())
            texts.append(text.decode("ascii"))
        return texts
    finally:
        close_mask_memory(&memory)
