# cython: boundscheck=False
"""Repeats each call of the C API with the GIL released."""

cimport priorbox_capi as pb
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

cdef const pb.priorbox_api* api = pb.priorbox_import()

cdef enum:
    ROOM = 4096


cdef check(pb.priorbox_status status):
    if status.code:
        raise ValueError(status.message.decode())


cdef class Loops:
    cdef pb.priorbox_handle* handle

    def __cinit__(self, priors):
        self.handle = api.acquire(priors)

    def __dealloc__(self):
        api.release(self.handle)

    def generate(self, float[:, ::1] out, int repeats):
        cdef pb.priorbox_status status
        with nogil:
            for _ in range(repeats):
                status = api.generate(self.handle, &out[0, 0], out.shape[0])
        check(status)

    def encode(
        self, float[:, ::1] boxes, int64_t[::1] labels, float[:, ::1] offsets, int64_t[::1] classes,
        int32_t[::1] matches, int repeats,
    ):
        cdef pb.priorbox_objects objects = pb.priorbox_objects(len(boxes), &boxes[0, 0], &labels[0], 0, NULL)
        cdef pb.priorbox_targets out = pb.priorbox_targets(len(matches), &matches[0], &offsets[0, 0], &classes[0], NULL)
        cdef pb.priorbox_match_options options = pb.priorbox_default_match_options()
        cdef pb.priorbox_status status
        with nogil:
            for _ in range(repeats):
                status = api.encode(self.handle, &objects, &options, &out)
        check(status)

    def detect(self, float[:, ::1] offsets, float[:, ::1] logits, int repeats):
        cdef pb.priorbox_head head
        memset(&head, 0, sizeof(head))
        head.priors, head.columns, head.classes = logits.shape[0], 4, logits.shape[1]
        head.offsets, head.scores = &offsets[0, 0], &logits[0, 0]
        cdef pb.priorbox_detect_options options = pb.priorbox_default_detect_options()
        options.activation = pb.PRIORBOX_SOFTMAX
        cdef float boxes[4 * ROOM]
        cdef float scores[ROOM]
        cdef int64_t labels[ROOM]
        cdef int64_t indices[ROOM]
        cdef pb.priorbox_detections out = pb.priorbox_detections(
            ROOM, 0, &boxes[0], &scores[0], &labels[0], &indices[0], NULL
        )
        cdef pb.priorbox_status status
        with nogil:
            for _ in range(repeats):
                status = api.detect(self.handle, &head, &options, &out)
        check(status)
