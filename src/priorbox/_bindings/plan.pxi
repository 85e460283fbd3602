# A PriorBox's tables. They never change, so threads can share them.

from libc.string cimport memset

from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.plan.description cimport CoderRule, Description, LayerRule
from priorbox._kernels.plan.grid cimport Grid, close_grid
from priorbox._kernels.plan.photo cimport Photo, pixels_for, place_photo
from priorbox._kernels.plan.plan cimport Plan, close_plan
from priorbox_c cimport PRIORBOX_MAX_LAYERS, priorbox_area

cimport cython

from priorbox._table import CLIPS, FORMATS, LETTERBOXES, OBJECTNESS, STEP_RULES, UNITS


cdef int describe_layer(LayerRule* rule, layer, double gain) except -1:
    memset(rule, 0, sizeof(LayerRule))
    shapes, stride, step = layer.shape_table, layer.stride, layer.step
    rule.shape_count, rule.shapes = len(shapes), <const double*>data_of(shapes)
    if stride is None:
        rule.feature_map[0], rule.feature_map[1] = layer.feature_map
    else:
        rule.stride[0], rule.stride[1] = stride
        rule.margin[0], rule.margin[1] = layer.margin
    if isinstance(step, str):
        rule.step_rule = STEP_RULES.index(step)
    else:
        rule.step[0], rule.step[1] = step
    rule.units, rule.clip = UNITS.index(layer.units), CLIPS.index(layer.clip)
    rule.by_shape, rule.gain = layer.order == "shape", gain
    return 0


cdef int describe_coder(CoderRule* rule, coder) except -1:
    rule.variances[0], rule.variances[1], rule.variances[2], rule.variances[3] = coder.variances
    rule.y_first, rule.exponential, rule.squared = coder.y_first, coder.exponential, coder.squared
    rule.sides, rule.bins, rule.objectness = coder.form == "sides", coder.bins or 0, OBJECTNESS.index(coder.objectness)
    rule.background = -1 if coder.background is None else coder.background
    rule.keypoint_gain, rule.keypoints_from_corner = coder.keypoint_gain, coder.keypoint_origin == "corner"
    rule.visibility, rule.inset, rule.squashed_angle = coder.visibility, coder.inset, coder.squashed_angle
    return 0


cdef int describe(Description* described, LayerRule* rules, priors, bint with_coder) except -1:
    """`rules` has room for PRIORBOX_MAX_LAYERS. The description lasts as long as the priors."""
    cdef tuple layers = priors.layers
    cdef tuple gains = (priors.coder.gain if with_coder else None) or (0,)
    cdef Py_ssize_t k
    if len(layers) > PRIORBOX_MAX_LAYERS:
        raise ValueError("the priors have too many layers")
    described.image_size[0], described.image_size[1] = priors.image_size
    described.layer_count, described.layers = len(layers), rules
    for k in range(len(layers)):
        describe_layer(&rules[k], layers[k], gains[k % len(gains)])
    return describe_coder(&described.coder, priors.coder) if with_coder else 0


@cython.final
cdef class Generator:
    cdef Grid grid
    cdef tuple shape

    def __cinit__(self, priors, format, bint normalized):
        cdef Description described
        cdef LayerRule rules[PRIORBOX_MAX_LAYERS]
        describe(&described, rules, priors, False)
        raise_unless_ok(kernels.open_grid(&self.grid, &described, FORMATS.index(format), normalized))
        self.shape = self.grid.priors, 4

    def __dealloc__(self):
        close_grid(&self.grid)

    def generate(self, out):
        if out is None:
            out = empty(self.shape, FLOAT32)
        elif not (is_float_rows(out, 2, WRITABLE) and fields_of(out).shape[0] == self.grid.priors):
            out = _arrays.output("out", out, self.shape, FLOAT32)
        cdef char* target = <char*>data_of(out)
        cdef void* gil = release_gil_for(self.grid.priors // 8)
        kernels.write_priors(&self.grid, target)
        take_gil_back(gil)
        return out


@cython.final
cdef class Planned:
    cdef Plan plan
    cdef readonly object count

    def __cinit__(self, priors, bint normalized, bint float32_corners=False):
        cdef Description described
        cdef LayerRule rules[PRIORBOX_MAX_LAYERS]
        describe(&described, rules, priors, True)
        raise_unless_ok(kernels.open_plan(&self.plan, &described, normalized, float32_corners))
        self.count = self.plan.priors

    def __dealloc__(self):
        close_plan(&self.plan)


def place_of(photo_size, image_size, convention):
    cdef Photo photo = Photo(photo_size[0], photo_size[1], 0, 0, 0, 0)
    place_photo(&photo, image_size[0], image_size[1], LETTERBOXES.index(convention))
    return photo.top, photo.left, photo.inner_height, photo.inner_width


def pixels_of(photo_size, image_size, letterbox):
    cdef Photo photo = Photo(photo_size[0], photo_size[1], 0, 0, 0, 0)
    cdef priorbox_area area = pixels_for(photo, image_size[0], image_size[1], LETTERBOXES.index(letterbox))
    return area.top, area.left, area.height, area.width
