# A model's priors as rules that hold at any input size, and what they come to at one size. The fields are those of
# `Layer` and `Coder` in Python. Pairs are (y, x).

from libc.math cimport ceil, floor

from priorbox_c cimport (
    PRIORBOX_MAX_PRIORS, PRIORBOX_STEP_FIT, PRIORBOX_STEP_NONE, PRIORBOX_UNITS_IMAGE, PRIORBOX_UNITS_SHORTER,
    PRIORBOX_UNITS_STEP,
)

cdef extern from *:
    # A step written as 300 / 38 must give 38 cells, though the division comes back a rounding error too high.
    const double JUST_UNDER_ONE "(1 - 1e-12)"

cdef struct LayerRule:
    Py_ssize_t shape_count
    const double* shapes  # [shape]: width, height, offset_x, offset_y
    Py_ssize_t feature_map[2]  # Used where the stride is 0.
    double stride[2]
    double margin[2]
    double step[2]  # Used with PRIORBOX_STEP_NONE.
    int step_rule, units, clip
    bint by_shape
    double gain  # 0 for none.

cdef struct CoderRule:
    float variances[4]
    bint y_first, exponential, squared, sides
    int bins  # 0 for none.
    int objectness
    Py_ssize_t background  # -1 for none.
    float keypoint_gain, inset
    bint keypoints_from_corner, visibility, squashed_angle

cdef struct Description:
    Py_ssize_t image_size[2]
    Py_ssize_t layer_count
    const LayerRule* layers
    CoderRule coder

cdef struct Axis:  # A centre is (cell + offset) * step, and a size is its shape's times `scale`.
    Py_ssize_t cells
    double pixel_step
    double step, scale, span  # In units of which the image has `span`.


cdef inline Axis axis_of(const LayerRule* layer, const Py_ssize_t* image_size, int axis) noexcept nogil:
    """It has no cells if the size does not suit the layer."""
    cdef double side = image_size[axis], cells = layer.feature_map[axis], step = layer.step[axis], scale = 1
    if layer.stride[axis]:
        cells = ceil((side + layer.margin[axis]) / layer.stride[axis] * JUST_UNDER_ONE)
    if layer.step_rule != PRIORBOX_STEP_NONE:
        step = side / cells if layer.step_rule == PRIORBOX_STEP_FIT else floor(side / cells)
    if not (1 <= cells <= PRIORBOX_MAX_PRIORS and step > 0):
        cells = 0
    if layer.units == PRIORBOX_UNITS_IMAGE:  # Fractions stay fractions, so that stored priors come back bit for bit.
        return Axis(<Py_ssize_t>cells, step, step / side, 1, 1)
    if layer.units == PRIORBOX_UNITS_SHORTER:
        scale = min(image_size[0], image_size[1])
    elif layer.units == PRIORBOX_UNITS_STEP:
        scale = step
    return Axis(<Py_ssize_t>cells, step, step, scale, side)
