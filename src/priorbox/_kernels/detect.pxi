# Detections. Candidates are taken best first and decoded only when their turn comes, until there are enough.

cimport priorbox_capi as c
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

cdef struct Frame:  # From the priors' unit to the result's, for each of a box's four values.
    float scale[4]
    float shift[4]
    float low[4]
    float high[4]
    float pixel[2]

cdef struct Detector:
    const Model* model
    c.priorbox_head head
    const c.priorbox_detect_options* options
    Py_ssize_t points
    Candidates candidates  # The first `count` end up as the detections.
    Py_ssize_t count
    int low_bits  # A key ends in its prior for NMS per class, and else in its label.
    double* sums  # For each detection: a weight, then its corners and keypoints times that weight.
    Py_ssize_t sum_capacity


cdef Frame frame_for(const Detector* d) noexcept nogil:
    cdef const c.priorbox_source* source = &d.head.source
    cdef Frame frame
    cdef double side, photo, inner, unit
    cdef int k
    for k in range(4):
        side = d.model.height if k & 1 else d.model.width
        photo = source.height if k & 1 else source.width
        inner = source.inner_height if k & 1 else source.inner_width
        unit = side if d.model.normalized else 1  # In pixels of the input.
        frame.scale[k], frame.shift[k] = 1, 0
        if photo:
            frame.scale[k] = <float>(unit * photo / (inner or side))
            frame.shift[k] = <float>(-(source.top if k & 1 else source.left) * photo / (inner or side))
        frame.low[k] = 0 if d.options.clip else -INFINITY
        frame.high[k] = <float>(photo or side / unit) if d.options.clip else INFINITY
        frame.pixel[k & 1] = <float>(1 if photo else 1 / unit) if d.options.plus_one else 0
    return frame


cdef inline const float* point_offsets(const c.priorbox_head* head, size_t prior) noexcept nogil:
    return head.keypoints + 2 * head.points * prior if head.points else head.offsets + head.columns * prior + 4


cdef inline bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    """`count` is even. Only the highest exponent carries into the sign."""
    cdef uint64_t pair, signs = 0
    cdef Py_ssize_t k
    for k in range(count // 2):
        memcpy(&pair, values + 2 * k, 8)
        signs |= (pair & 0x7F8000007F800000ULL) + 0x0080000000800000ULL
    return not signs & 0x8000000080000000ULL


cdef Status scan_scores(Detector* d) noexcept nogil:
    cdef char* memory = <char*>malloc((2 * d.head.classes + 8) * sizeof(vec))
    if memory == NULL:
        return no_memory()
    cdef float* scratch = <float*>(memory + (-<uintptr_t>memory & (sizeof(vec) - 1)))
    cdef float threshold = max(d.options.score_threshold, LEAST_ACTIVATED if d.options.activation else <float>0)
    cdef Status result
    if d.options.activation == c.PRIORBOX_SOFTMAX:
        result = scan_softmax(&d.head, d.model.background, threshold, scratch, &d.candidates)
    elif d.options.activation == c.PRIORBOX_SIGMOID:
        result = scan_flat(&d.head, d.model.background, threshold, True, scratch, &d.candidates)
    else:
        result = scan_flat(&d.head, d.model.background, threshold, False, scratch, &d.candidates)
    free(memory)
    return result


cdef inline (uint32_t, uint32_t) prior_and_label(uint64_t key, int low_bits, bint per_class) noexcept nogil:
    cdef uint32_t high = <uint32_t>key >> low_bits, low = <uint32_t>key & ((1 << low_bits) - 1)
    if per_class:
        return low, high
    return high, low


cdef bint keep_best_classes(Detector* d) noexcept nogil:
    """False if memory ran out."""
    cdef uint32_t* places = <uint32_t*>calloc(d.head.priors, sizeof(uint32_t))  # Counted from 1.
    if places == NULL:
        return False
    cdef uint64_t* keys = d.candidates.keys
    cdef uint32_t* place
    cdef Py_ssize_t k, count = 0
    for k in range(d.candidates.count):
        place = &places[<uint32_t>keys[k] >> d.low_bits]
        if place[0]:
            keys[place[0] - 1] = min(keys[place[0] - 1], keys[k])
        else:
            keys[count] = keys[k]
            count += 1
            place[0] = <uint32_t>count
    d.candidates.count = count
    free(places)
    return True


cdef Status arrange_candidates(Detector* d) noexcept nogil:
    """Checks their offsets, and numbers them in the order that breaks ties."""
    cdef uint64_t* keys = d.candidates.keys
    cdef c.priorbox_head head = d.head
    cdef uint32_t place, prior, label, classes = head.classes, faulty = NO_PRIOR
    cdef Py_ssize_t k, points = d.points
    cdef bint per_class = d.options.nms == c.PRIORBOX_PER_CLASS
    cdef int bits = bits_for(head.priors if per_class else head.classes)
    cdef Divisor by_row = divisor_of(classes)
    d.low_bits = bits
    for k in range(d.candidates.count):
        place = <uint32_t>keys[k]
        prior = quotient(place, by_row)
        label = place - prior * classes
        if not all_finite(head.offsets + head.columns * prior, 4):
            faulty = min(faulty, prior)
        if points and not all_finite(point_offsets(&head, prior), 2 * points):
            faulty = min(faulty, prior)
        keys[k] = keys[k] - place + (label << bits | prior if per_class else prior << bits | label)
    if faulty != NO_PRIOR:
        return status(c.PRIORBOX_BAD_OFFSET, faulty, "an offset of a candidate is not finite")
    return ok() if per_class or keep_best_classes(d) else no_memory()


cdef inline bint within_layer_cap(const Detector* d, uint32_t prior, size_t* taken) noexcept nogil:
    cdef size_t layer = 0
    while prior >= d.model.layer_ends[layer]:
        layer += 1
    taken[layer] += 1
    return taken[layer] <= d.options.top_k_per_layer


cdef inline void add_to_detection(
    Detector* d, Py_ssize_t which, bint fresh, double weight, const Box* box, uint32_t prior, const Frame* frame
) noexcept nogil:
    cdef double* sums = d.sums + which * (5 + 2 * d.points)
    cdef Py_ssize_t k, axis
    sums[0] = weight + (0 if fresh else sums[0])
    for k in range(4):
        sums[1 + k] = weight * box.v[k] + (0 if fresh else sums[1 + k])
    if not d.points:
        return
    cdef Box centre = prior_at(d.model, &d.model.centres, prior)
    cdef float point[2]
    for k in range(d.points):
        decode_point(d.model, &centre, point_offsets(&d.head, prior) + 2 * k, point)
        for axis in range(2):
            point[axis] = point[axis] * frame.scale[axis] + frame.shift[axis]
            sums[5 + 2 * k + axis] = weight * point[axis] + (0 if fresh else sums[5 + 2 * k + axis])


cdef inline bint choose_detections(Detector* d, Kept* kept, size_t* taken, int mode) noexcept nogil:
    """`taken` counts the candidates of each class, then those of each layer. False if memory ran out."""
    cdef uint64_t* keys = d.candidates.keys
    cdef Py_ssize_t k, axis, gathered, done = 0, ordered = 0, total = d.candidates.count
    cdef Py_ssize_t most = min(d.options.max_detections or <size_t>total, <size_t>total)
    cdef size_t row = (5 + 2 * d.points) * sizeof(double)
    cdef bint weighted = mode == c.PRIORBOX_WEIGHTED, per_class = mode == c.PRIORBOX_PER_CLASS
    cdef size_t class_cap = d.options.top_k or <size_t>total, layer_cap = d.options.top_k_per_layer
    cdef Frame frame = frame_for(d)
    cdef Box offsets[GATHERED]
    cdef Box boxes[GATHERED]
    cdef uint64_t chosen[GATHERED]
    cdef uint32_t priors[GATHERED]
    cdef uint32_t labels[GATHERED]
    cdef float* box
    cdef Extent extents[GATHERED]
    cdef Tree* tree
    cdef int32_t leader, low_bits = d.low_bits
    cdef bint fresh
    memset(offsets, 0, sizeof(offsets))
    memset(boxes, 0, sizeof(boxes))
    while done < total and (weighted or d.count < most):
        gathered = 0
        if done == ordered:
            ordered += sort_more(keys, keys + total, ordered, total, total if weighted else most)
        while done < ordered and gathered < GATHERED:
            chosen[gathered] = keys[done]
            priors[gathered], labels[gathered] = prior_and_label(keys[done], low_bits, per_class)
            done += 1
            if layer_cap and not within_layer_cap(d, priors[gathered], taken + d.head.classes):
                continue
            taken[labels[gathered]] += 1
            gathered += taken[labels[gathered]] <= class_cap
        for k in range(gathered):
            boxes[k] = prior_at(d.model, &d.model.centres, priors[k])
            memcpy(&offsets[k], d.head.offsets + d.head.columns * priors[k], sizeof(Box))
        decode_in_place(d.model, offsets, boxes, gathered)
        for k in range(gathered if d.options.clip or d.head.source.height else 0):
            box = boxes[k].v
            for axis in range(4):
                box[axis] = box[axis] * frame.scale[axis] + frame.shift[axis]
                box[axis] = min(max(box[axis], frame.low[axis]), frame.high[axis])
        for k in range(gathered):
            box = boxes[k].v
            extents[k] = extent_of(box[0], box[1], box[2] + frame.pixel[0], box[3] + frame.pixel[1])

        for k in range(gathered):
            tree = &kept.trees[labels[k] if per_class else 0]
            leader = suppressor(kept, tree, &extents[k], weighted)
            fresh = leader == NO_BOX
            if fresh and d.count < most:
                leader = <int32_t>d.count
                if not reserve(<void**>&d.sums, &d.sum_capacity, max(leader + 1, min(most, 256)), row):
                    return False
                if not keep(kept, tree, extents[k], leader):
                    return False
                keys[leader] = chosen[k]
                d.count += 1
            elif fresh or not weighted:
                continue
            add_to_detection(d, leader, fresh, value_of(chosen[k]) if weighted else 1, &boxes[k], priors[k], &frame)
    return True


cdef Status run_detector(
    Detector* d, const Model* model, c.priorbox_head head, const c.priorbox_detect_options* options
) noexcept nogil:
    """Whatever this returns, `d` is then to be closed."""
    cdef Py_ssize_t points = head.points or (head.columns - 4) // 2
    d[0] = Detector(model, head, options, points, Candidates(NULL, 0, 0), 0, 0, NULL, 0)
    cdef Status result = scan_scores(d)
    if result.code or not d.candidates.count:
        return result
    result = arrange_candidates(d)
    if result.code:
        return result
    cdef Kept kept
    if not open_kept(&kept, head.classes if options.nms == c.PRIORBOX_PER_CLASS else 1, options.iou_threshold):
        return no_memory()
    cdef size_t* taken = <size_t*>calloc(head.classes + model.layer_count, sizeof(size_t))
    cdef bint enough = taken != NULL and room_for(&d.candidates, d.candidates.count)
    if options.nms == c.PRIORBOX_PER_CLASS:  # The usual mode gets a loop of its own.
        enough = enough and choose_detections(d, &kept, taken, c.PRIORBOX_PER_CLASS)
    else:
        enough = enough and choose_detections(d, &kept, taken, options.nms)
    free(taken)
    close_kept(&kept)
    return ok() if enough else no_memory()


cdef void close_detector(Detector* d) noexcept nogil:
    free(d.candidates.keys)
    free(d.sums)


cdef void write_detections(const Detector* d, c.priorbox_detections* out) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef const double* sums
    cdef double share
    cdef uint32_t prior, label
    for i in range(d.count):
        sums = d.sums + i * (5 + 2 * d.points)
        share = 1 / sums[0]
        prior, label = prior_and_label(d.candidates.keys[i], d.low_bits, d.options.nms == c.PRIORBOX_PER_CLASS)
        out.scores[i], out.labels[i], out.indices[i] = value_of(d.candidates.keys[i]), label, prior
        for k in range(4):
            out.boxes[4 * i + k] = <float>(sums[1 + k] * share)
        for k in range(2 * d.points):
            out.keypoints[2 * d.points * i + k] = <float>(sums[5 + k] * share)
    out.count = d.count


cdef tuple detection_arrays(const Detector* d):
    cdef object count = d.count
    boxes, scores = empty((count, 4), FLOAT32), empty(count, FLOAT32)
    labels, indices = empty(count, INT64), empty(count, INT64)
    keypoints = empty((count, d.points, 2), FLOAT32) if d.points else None
    cdef c.priorbox_detections out = c.priorbox_detections(
        d.count, 0, <float*>writable(boxes), <float*>writable(scores), <int64_t*>writable(labels),
        <int64_t*>writable(indices), <float*>writable(keypoints),
    )
    write_detections(d, &out)
    return boxes, scores, labels, indices, keypoints


def detect(Plan plan not None, offsets, scores, keypoints, sources, rule):
    cdef c.priorbox_detect_options o
    (
        o.activation, o.nms, o.score_threshold, o.iou_threshold, o.top_k, o.top_k_per_layer, o.max_detections,
        o.clip, o.plus_one,
    ) = rule
    cdef c.priorbox_head head
    memset(&head, 0, sizeof(head))
    cdef Py_ssize_t i, images, started = 0
    images, head.priors, head.classes = scores.shape
    head.columns, head.points = offsets.shape[2], 0 if keypoints is None else keypoints.shape[2]
    head.offsets, head.scores = <float*>address(offsets), <float*>address(scores)
    head.keypoints = <float*>address(keypoints)
    cdef const c.priorbox_source* photos = <c.priorbox_source*>address(sources)
    cdef Detector* detectors = <Detector*>allocate(images * sizeof(Detector))
    cdef Status result = ok()
    try:
        with nogil:
            while started < images and not result.code:
                if photos != NULL:
                    head.source = photos[started]
                result = run_detector(&detectors[started], &plan.model, head, &o)
                result.index += started * head.priors
                started += 1
                head.offsets += head.priors * head.columns
                head.scores += head.priors * head.classes
                if head.points:
                    head.keypoints += head.priors * head.points * 2
        raise_unless_ok(result)
        return [detection_arrays(&detectors[i]) for i in range(images)]
    finally:
        for i in range(started):
            close_detector(&detectors[i])
        free(detectors)
