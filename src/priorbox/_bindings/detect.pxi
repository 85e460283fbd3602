# Decoding and detecting. A `Reading` holds all that follows from the shapes of a model's outputs, and each call adds
# where they lie.

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, ok
from priorbox._kernels.detect.detect cimport Finder, Found, close_finder
from priorbox._kernels.detect.evidence cimport BLANK, weigh_values
from priorbox._kernels.detect.head cimport Head, PART_COUNT, part_of, point_count
from priorbox._kernels.layout.arrange cimport Misfit
from priorbox._kernels.layout.fitting cimport Problem, has_part
from priorbox._kernels.layout.forms cimport Placed
from priorbox._kernels.layout.layout cimport Layout, lay_out, place_head, reserve_layout
from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport Part, View
from priorbox_c cimport (
    PRIORBOX_FLOAT16, PRIORBOX_FLOAT32, PRIORBOX_MAX_AXES, PRIORBOX_NO_MEMORY, PRIORBOX_PART_LABELS,
    priorbox_detect_settings, priorbox_export, priorbox_tensor,
)

cimport cython

from priorbox._layout import Misfit as MisfitError, Placement
from priorbox._table import PARTS

cdef struct Job:  # One image of a batch.
    Head head
    Finder finder


cdef int read_output(priorbox_tensor* tensor, output) except -1:
    """`output` is a NumPy array of floats, or a `Quantized` or `BrainFloats` of a NumPy array."""
    tensor.type, tensor.scale, tensor.zero_point = PRIORBOX_FLOAT32, 1, 0
    if type(output) is not ndarray:
        tensor.type, tensor.scale, tensor.zero_point = output.type_number, output.scale, output.zero_point
        output = output.array
    elif fields_of(output).dtype != <void*>FLOAT32:
        tensor.type = PRIORBOX_FLOAT16
    cdef int axis
    tensor.data, tensor.strides[0] = fields_of(output).data, 0
    for axis in range(min(fields_of(output).axes, PRIORBOX_MAX_AXES)):
        tensor.shape[axis], tensor.strides[axis] = fields_of(output).shape[axis], fields_of(output).strides[axis]
    return 0


cdef tuple detection_arrays(const Finder* d):
    cdef const Head* head = d.candidates.head
    cdef Py_ssize_t points = point_count(d.candidates.plan, head)
    cdef object count = d.chosen.count
    boxes, scores = empty((count, 4), FLOAT32), empty(count, FLOAT32)
    labels, indices = empty(count, INT64), empty(count, INT64)
    keypoints = empty((count, points, 2), FLOAT32) if points else None
    visibility = empty((count, points), FLOAT32) if points and d.candidates.plan.coder.visibility else None
    extras = empty((count, head.extras.columns), FLOAT32) if head.extras.count else None
    rotated = empty((count, 5), FLOAT32) if head.angle.count else None
    cdef Found out = Found(
        boxes=<float*>data_of(boxes), scores=<float*>data_of(scores), labels=<int64_t*>data_of(labels),
        indices=<int64_t*>data_of(indices), keypoints=<float*>data_of(keypoints),
        visibility=<float*>data_of(visibility), extras=<float*>data_of(extras), rotated=<float*>data_of(rotated),
    )
    kernels.write_detections(d, &out)
    return boxes, scores, labels, indices, keypoints, visibility, extras, rotated


cdef object placement_of(const Placed* placed, Py_ssize_t columns):
    steps = placed.image, placed.rows[0], placed.rows[1], placed.rows[2], placed.column, placed.skipped
    *steps, skipped = [(step["axis"], step["times"]) for step in steps]
    shape = placed.images, placed.sizes[0], placed.sizes[1], placed.sizes[2], placed.columns
    return Placement(placed.tensor, placed.start, shape, tuple(steps), skipped, placed.first_column, columns)


@cython.final
cdef class Reading:
    cdef Planned planned
    cdef Layout layout
    cdef readonly object images, box_shape, prototypes

    def __cinit__(self, Planned planned not None, export, shapes, int images, *, bytes listed=None, bint picked=False):
        cdef const priorbox_export* stated = <const priorbox_export*>address_of(export)
        cdef priorbox_tensor* given = <priorbox_tensor*>allocate(len(shapes) * sizeof(priorbox_tensor))
        cdef Problem problem = Problem(
            plan=&planned.plan, export=stated, given=given, count=len(shapes), images=images,
            any_rows=picked or has_part(stated, PRIORBOX_PART_LABELS), listed=NULL,
        )
        cdef Misfit misfit
        try:
            if listed is not None:
                problem.listed = <const uint8_t*><const char*>listed
            for k, shape in enumerate(shapes):
                given[k].axes = len(shape) if len(shape) <= PRIORBOX_MAX_AXES else 0  # Which no form has.
                for axis in range(given[k].axes):
                    given[k].shape[axis] = shape[axis]
            if not reserve_layout(&self.layout, &problem):
                raise MemoryError()
            misfit = lay_out(&self.layout, &problem)
        finally:
            free(given)
        if misfit.why:
            raise MisfitError(misfit.why, misfit.number, misfit.given, misfit.columns, misfit.by_level)
        self.planned, self.images = planned, self.layout.images
        if self.layout.prototypes.tensor >= 0:
            self.prototypes = self.layout.prototypes.tensor, self.layout.prototypes.channels_last
        self.box_shape = (self.images, planned.count, 4) if self.layout.has_image_axis else (planned.count, 4)

    def __dealloc__(self):
        free(self.layout.memory.memory)

    @property
    def parts(self):
        cdef const Part* part
        cdef Py_ssize_t number, level
        parts = {}
        for number in range(PART_COUNT):
            part = part_of(&self.layout.head, number)
            for level in range(part.count):
                placement = placement_of(&self.layout.placed[number * self.layout.levels + level], part.columns)
                parts.setdefault(PARTS[number], []).append(placement)
        return parts

    cdef Job* open_jobs(self, list outputs) except NULL:
        """One for each image, with its head placed. They are one piece of memory, to be freed."""
        cdef Py_ssize_t k, images = self.layout.images, view_count = self.layout.view_count
        cdef Job* jobs = <Job*>allocate(
            images * (sizeof(Job) + view_count * sizeof(View)) + len(outputs) * sizeof(priorbox_tensor)
        )
        cdef View* views = <View*>(jobs + images)
        cdef priorbox_tensor* tensors = <priorbox_tensor*>(views + images * view_count)
        try:
            for k in range(len(outputs)):
                read_output(&tensors[k], outputs[k])
            for k in range(images):
                raise_unless_ok(place_head(&jobs[k].head, views + k * view_count, &self.layout, tensors, k))
        except BaseException:
            free(jobs)
            raise
        return jobs

    def decode(self, list outputs):
        cdef const Plan* plan = &self.planned.plan
        cdef Py_ssize_t points = point_count(plan, &self.layout.head)
        boxes = empty(self.box_shape, FLOAT32)
        keypoints = empty((*self.box_shape[:-1], points, 2), FLOAT32) if points else None
        cdef Box* box_rows = <Box*>data_of(boxes)
        cdef float* point_rows = <float*>data_of(keypoints)
        cdef Py_ssize_t image, floats = 2 * points * plan.priors
        cdef Job* jobs = self.open_jobs(outputs)
        cdef Status result = ok()
        cdef void* gil = release_gil_for(0.6 * self.layout.images * (plan.priors + floats))
        for image in range(self.layout.images):
            if not result.code:
                result = kernels.decode_image(
                    plan, &jobs[image].head, box_rows + image * plan.priors,
                    point_rows + image * floats if floats else NULL,
                )
        free(jobs)
        take_gil_back(gil)
        raise_unless_ok(result)
        return boxes, keypoints

    def weigh(self, list outputs, int activation):
        cdef Job* jobs = self.open_jobs(outputs)
        cdef Status result = ok()
        cdef Py_ssize_t image = 0
        cdef int evidence = BLANK
        while image < self.layout.images and not (evidence or result.code):
            result = weigh_values(&self.planned.plan, &jobs[image].head, activation, &evidence)
            image += 1
        free(jobs)
        if result.code:
            raise Refused(result.code, max(result.index, 0), image - 1)
        return evidence

    def detect(self, list outputs, settings, photos, picked):
        cdef const Plan* plan = &self.planned.plan
        cdef const priorbox_detect_settings* chosen = <const priorbox_detect_settings*>address_of(settings)
        cdef const Photo* places = <const Photo*>data_of(photos)
        cdef const int64_t* priors = <const int64_t*>data_of(None if picked is None else picked.rows)
        cdef float stray = 0 if picked is None else picked.stray
        cdef Py_ssize_t k, started = 0, images = self.layout.images
        cdef Job* jobs = self.open_jobs(outputs)
        cdef Job* job
        cdef Status result = ok()
        cdef void* gil = release_gil_for(images * plan.priors * (0.5 + 0.1 * self.layout.head.scores.columns))
        while started < images and not result.code:
            job = &jobs[started]
            memset(&job.finder, 0, sizeof(Finder))
            job.finder.chosen.suppressor.poll = has_signal
            job.head.priors, job.head.stray = priors, max(job.head.stray, stray)
            if places != NULL:
                job.head.photo = places[started]
            result = kernels.run_finder(&job.finder, plan, &job.head, chosen)
            started += 1
        take_gil_back(gil)
        try:
            if result.code > PRIORBOX_NO_MEMORY:
                raise Refused(result.code, max(result.index, 0), started - 1)
            raise_unless_ok(result)
            return [detection_arrays(&jobs[k].finder) for k in range(images)]
        finally:
            for k in range(started):
                close_finder(&jobs[k].finder)
            free(jobs)
