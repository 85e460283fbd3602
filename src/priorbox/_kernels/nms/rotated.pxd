# The overlap of two rotated boxes.

from libc.math cimport cos, exp, fabs, log, sin, sqrt

from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.plan.grid cimport clamp

cdef extern from *:
    const double PI "3.14159265358979323846"  # M_PI is no part of standard C.
    const double LEAST_DISTANCE "1e-7"  # The floor under ProbIoU's distance, and under its root.
    const double TOUCHING "1e-12"  # Of the smaller area: what rounding leaves of boxes that only touch.

cdef struct Turned:
    double x, y, half_width, half_height, cosine, sine


cdef inline Turned turned_box(double x, double y, double width, double height, double angle) noexcept nogil:
    return Turned(x, y, fabs(width) / 2, fabs(height) / 2, cos(angle) if angle else 1, sin(angle) if angle else 0)


cdef inline Box box_around(const Turned* t, double half_width, double half_height) noexcept nogil:
    cdef Box box
    box.v[0], box.v[1] = <float>(t.x - half_width), <float>(t.y - half_height)
    box.v[2], box.v[3] = <float>(t.x + half_width), <float>(t.y + half_height)
    return box


cdef inline Box upright_hull(const Turned* t, double margin) noexcept nogil:
    cdef double cosine = fabs(t.cosine), sine = fabs(t.sine)
    return box_around(
        t, t.half_width * cosine + t.half_height * sine + margin, t.half_width * sine + t.half_height * cosine + margin
    )


cdef inline double strip_area(double x1, double y1, double x2, double y2, const Turned* box) noexcept nogil:
    """The integral of x dy along an edge, with both clamped to a box that lies upright around the origin."""
    cdef double low = clamp(y1, -box.half_height, box.half_height), high = clamp(y2, -box.half_height, box.half_height)
    if low == high:
        return 0
    cdef double slope = (x2 - x1) / (y2 - y1)
    x1, x2 = x1 + slope * (low - y1), x1 + slope * (high - y1)
    x1, x2 = min(x1, x2), max(x1, x2)
    cdef double a = clamp(x1, -box.half_width, box.half_width), b = clamp(x2, -box.half_width, box.half_width)
    return (high - low) * (a if a == b else ((a - x1) * a + (b - a) * (a + b) / 2 + (x2 - b) * b) / (x2 - x1))


cdef inline double shared_area(const Turned* a, const Turned* b) noexcept nogil:
    """By Green's theorem in the frame of `a`. Unlike clipping a polygon, it has no special cases."""
    cdef double dx = b.x - a.x, dy = b.y - a.y
    cdef double x = dx * a.cosine + dy * a.sine, y = dy * a.cosine - dx * a.sine
    cdef double cosine = a.cosine * b.cosine + a.sine * b.sine, sine = a.cosine * b.sine - a.sine * b.cosine
    cdef double x1 = b.half_width * cosine - b.half_height * sine, y1 = b.half_width * sine + b.half_height * cosine
    cdef double x2 = -b.half_width * cosine - b.half_height * sine, y2 = b.half_height * cosine - b.half_width * sine
    cdef double area = (
        strip_area(x + x1, y + y1, x + x2, y + y2, a) + strip_area(x + x2, y + y2, x - x1, y - y1, a)
        + strip_area(x - x1, y - y1, x - x2, y - y2, a) + strip_area(x - x2, y - y2, x + x1, y + y1, a)
    )
    return area if area > TOUCHING * min(area_of(a), area_of(b)) > 0 else 0


cdef inline double area_of(const Turned* t) noexcept nogil:
    return 4 * t.half_width * t.half_height


cdef inline void covariance(const Turned* t, double* out) noexcept nogil:
    """Of points spread evenly over the box: xx, yy and xy."""
    cdef double along = t.half_width * t.half_width / 3, across = t.half_height * t.half_height / 3
    out[0] = along * t.cosine * t.cosine + across * t.sine * t.sine
    out[1] = along * t.sine * t.sine + across * t.cosine * t.cosine
    out[2] = (along - across) * t.cosine * t.sine


cdef inline double probiou(const Turned* a, const Turned* b) noexcept nogil:
    """One less the Hellinger distance of two Gaussians with the boxes' means and covariances."""
    cdef double one[3]
    cdef double other[3]
    covariance(a, one)
    covariance(b, other)
    cdef double xx = (one[0] + other[0]) / 2, yy = (one[1] + other[1]) / 2, xy = (one[2] + other[2]) / 2
    cdef double dx = b.x - a.x, dy = b.y - a.y, determinant = xx * yy - xy * xy
    cdef double distance = (yy * dx * dx + xx * dy * dy - 2 * xy * dx * dy) / (8 * determinant)
    distance += log(144 * determinant / (area_of(a) * area_of(b))) / 2
    return 1 - sqrt(1 - exp(-max(distance, LEAST_DISTANCE)) + LEAST_DISTANCE)


cdef inline double probiou_reach(double threshold) noexcept nogil:
    """Boxes above the threshold are nearer along each axis than this many of their two deviations together."""
    return 2.001 * sqrt(-log(max(1 - (1 - threshold) * (1 - threshold), LEAST_DISTANCE)))
