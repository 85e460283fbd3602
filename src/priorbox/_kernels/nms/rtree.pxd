# The boxes that NMS has kept, as one tree for each label. A few boxes are a chain of leaves, read in turn.
# With more, the root parts them by area, as boxes of unlike size hardly overlap, and has an R-tree for each part.
# A candidate visits only the nodes whose boxes could reach the threshold.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from priorbox._kernels.common.divide cimport bits_for
from priorbox._kernels.common.machine cimport (
    LANES, groups_for, lowest_bit, vec, vec_add, vec_all, vec_less, vec_load, vec_max, vec_min, vec_mul, vec_store,
    vec_sub,
)
from priorbox._kernels.common.memory cimport reserve
from priorbox._kernels.common.overlap cimport (
    Extent, Group, Probe, SLACK, aim, aim_at, get_lane, highest_iou, joined, set_lane,
)
from priorbox._kernels.common.sort cimport descending, sort_front

cdef enum:
    FANOUT = 32
    NODE_GROUPS = FANOUT // LANES
    LONGEST_CHAIN = LANES // 2  # In leaves. Up to here, reading them all beats a tree.
    MOST_NEW_NODES = 12  # For one box: a part, a new top for it, and a half of a node on each level.
    NO_BOX = 0x7FFFFFFF

cdef struct Node:
    Group groups[NODE_GROUPS]
    int32_t items[FANOUT]  # Boxes in a leaf, and nodes above.
    int32_t count, level
    int32_t following, earlier_links  # In a chain: the next leaf or 0, and how many come before.

cdef struct Tree:
    int64_t label
    int32_t root  # -1 until the label has a box.
    int32_t last  # The end of its chain, or its root once it has branches.

cdef struct Forest:  # It starts as zeros, and keeps its memory from one use to the next.
    float threshold
    Tree* trees  # By label, if those count from 0. For any others, `tree_for` makes it a hash table.
    int tree_bits, longest_chain
    Node* nodes
    Py_ssize_t tree_capacity, node_count, node_capacity


cdef inline bint clear_forest(Forest* forest, Py_ssize_t most_labels, float threshold, bint takes_all) noexcept nogil:
    """If it `takes_all` candidates, fewer searches must pay for planting a tree. False if memory ran out."""
    forest.longest_chain = 4 * LONGEST_CHAIN if takes_all else LONGEST_CHAIN
    forest.threshold, forest.tree_bits, forest.node_count = threshold, bits_for(most_labels) + 1, 0
    if not reserve(<void**>&forest.trees, &forest.tree_capacity, <Py_ssize_t>1 << forest.tree_bits, sizeof(Tree)):
        return False
    memset(forest.trees, -1, sizeof(Tree) << forest.tree_bits)
    return True


cdef inline void close_forest(Forest* forest) noexcept nogil:
    free(forest.trees)
    free(forest.nodes)


cdef inline Tree* tree_for(const Forest* forest, int64_t label) noexcept nogil:
    cdef uint64_t at = <uint64_t>label * 0x9E3779B97F4A7C15ULL >> (64 - forest.tree_bits)  # 2^64 / the golden ratio
    while forest.trees[at].root >= 0 and forest.trees[at].label != label:
        at = (at + 1) & ((<uint64_t>1 << forest.tree_bits) - 1)
    forest.trees[at].label = label
    return &forest.trees[at]


cdef inline int32_t search_leaf(const Forest* forest, const Node* leaf, const Probe* probe, bint lowest) noexcept nogil:
    cdef int32_t found = NO_BOX
    cdef uint32_t lanes
    cdef Py_ssize_t g
    for g in range(groups_for(leaf.count)):
        lanes = vec_less(vec_all(forest.threshold), highest_iou(&leaf.groups[g], probe, True))
        if lanes and not lowest:
            return 0
        while lanes:
            found = min(found, leaf.items[g * LANES + lowest_bit(lanes)])
            lanes &= lanes - 1
    return found


cdef inline int32_t search_branch(
    const Forest* forest, const Node* node, const Probe* probe, bint lowest
) noexcept nogil:
    cdef int32_t found = NO_BOX
    cdef uint32_t lanes = 0
    cdef Py_ssize_t g
    cdef const Node* child
    cdef vec nearly = vec_all(SLACK * forest.threshold)
    for g in range(groups_for(node.count)):
        lanes |= vec_less(nearly, highest_iou(&node.groups[g], probe, False)) << g * LANES
    while lanes and (lowest or found == NO_BOX):
        child = &forest.nodes[node.items[lowest_bit(lanes)]]
        lanes &= lanes - 1
        if child.level:
            found = min(found, search_branch(forest, child, probe, lowest))
        else:
            found = min(found, search_leaf(forest, child, probe, lowest))
    return found


cdef inline int32_t search_tree(
    const Forest* forest, const Node* root, const float* box, float area, bint lowest
) noexcept nogil:
    cdef Probe probe
    aim_at(&probe, box, area)
    return search_branch(forest, root, &probe, lowest)


cdef inline int32_t first_overlap(
    const Forest* forest, const Tree* tree, const float* box, float area, bint lowest
) noexcept nogil:
    """NO_BOX unless a kept box overlaps this one too much. With `lowest`, then the first such to be kept."""
    if tree.root < 0:
        return NO_BOX
    cdef const Node* node = &forest.nodes[tree.root]
    if node.level:
        return search_tree(forest, node, box, area, lowest)
    cdef Probe probe  # Unlike the tree's, this one can stay in registers.
    cdef int32_t found
    aim_at(&probe, box, area)
    while True:
        found = search_leaf(forest, node, &probe, lowest)
        if found != NO_BOX or not node.following:
            return found
        node = &forest.nodes[node.following]


cdef inline Py_ssize_t list_below(
    const Forest* forest, const Node* node, const Probe* probe, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t g, count = 0
    cdef uint32_t lanes
    cdef int32_t item
    for g in range(groups_for(node.count)):
        lanes = vec_less(vec_all(SLACK * forest.threshold), highest_iou(&node.groups[g], probe, False))
        while lanes:
            item = node.items[g * LANES + lowest_bit(lanes)]
            lanes &= lanes - 1
            if node.level:
                count += list_below(forest, &forest.nodes[item], probe, out + count)
            else:
                out[count] = item
                count += 1
    return count + (list_below(forest, &forest.nodes[node.following], probe, out + count) if node.following else 0)


cdef inline Py_ssize_t list_near(
    const Forest* forest, const Tree* tree, const float* box, float area, int32_t* out
) noexcept nogil:
    """Lists the kept boxes whose IoU with this one could be above the threshold, and returns their number."""
    cdef Probe probe
    aim_at(&probe, box, area)
    return list_below(forest, &forest.nodes[tree.root], &probe, out) if tree.root >= 0 else 0


cdef inline int32_t new_node(Forest* forest, int32_t level) noexcept nogil:
    cdef Node* node = &forest.nodes[forest.node_count]
    node.count, node.level, node.following, node.earlier_links = 0, level, 0, 0
    forest.node_count += 1
    return <int32_t>(forest.node_count - 1)


cdef inline void append(Node* node, Extent extent, int32_t item) noexcept nogil:
    if node.count % LANES == 0:
        memset(&node.groups[node.count // LANES], 0, sizeof(Group))
    set_lane(node.groups, node.count, extent)
    node.items[node.count] = item
    node.count += 1


cdef inline Extent hull_of(const Node* node) noexcept nogil:
    cdef Extent hull = get_lane(node.groups, 0)
    cdef Py_ssize_t k
    for k in range(1, node.count):
        hull = joined(hull, get_lane(node.groups, k))
    return hull


cdef inline void split_child(Forest* forest, Node* parent, Py_ssize_t at) noexcept nogil:
    """Halves a full node by whichever varies most: x, y, width or height. The second half joins the parent."""
    cdef Node* first = &forest.nodes[parent.items[at]]
    cdef int32_t added = new_node(forest, first.level)
    cdef Node whole = first[0]
    cdef float traits[4][FANOUT]
    cdef Extent e
    cdef int k, trait, widest = 0
    for k in range(FANOUT):
        e = get_lane(whole.groups, k)
        traits[0][k], traits[1][k], traits[2][k], traits[3][k] = e.x1 + e.x2, e.y1 + e.y2, e.max_width, e.max_height
    cdef float low, high, spread = 0
    for trait in range(4):
        low = high = traits[trait][0]
        for k in range(FANOUT):
            low, high = min(low, traits[trait][k]), max(high, traits[trait][k])
        if (high - low) * (1 if trait < 2 else 2) > spread:
            widest, spread = trait, (high - low) * (1 if trait < 2 else 2)
    cdef uint64_t keys[FANOUT]
    cdef uint64_t spare[FANOUT]
    for k in range(FANOUT):
        keys[k] = descending(traits[widest][k], k)
    sort_front(keys, spare, FANOUT, FANOUT)
    first.count = 0
    cdef uint32_t lane
    for k in range(FANOUT):
        lane = <uint32_t>keys[k]
        append(first if k < FANOUT // 2 else &forest.nodes[added], get_lane(whole.groups, lane), whole.items[lane])
    set_lane(parent.groups, at, hull_of(first))
    append(parent, hull_of(&forest.nodes[added]), added)


cdef inline void misfits(const Node* node, const Probe* box, float* out) noexcept nogil:
    """How far each child would have to grow, and a little of its size, so that small boxes stay together."""
    cdef Py_ssize_t g
    cdef vec x1, y1, x2, y2, before, after
    for g in range(groups_for(node.count)):
        x1, y1 = vec_load(node.groups[g].x1), vec_load(node.groups[g].y1)
        x2, y2 = vec_load(node.groups[g].x2), vec_load(node.groups[g].y2)
        before = vec_add(vec_sub(x2, x1), vec_sub(y2, y1))
        after = vec_add(
            vec_sub(vec_max(x2, box.x2), vec_min(x1, box.x1)), vec_sub(vec_max(y2, box.y2), vec_min(y1, box.y1))
        )
        vec_store(out + g * LANES, vec_sub(after, vec_mul(before, vec_all(0.99))))


cdef inline uint32_t area_class(float area) noexcept nogil:
    """Areas within a factor of 16."""
    cdef uint32_t bits
    memcpy(&bits, &area, 4)
    return bits >> 25


cdef inline void insert(Forest* forest, Node* root, Extent box, int32_t item) noexcept nogil:
    cdef Py_ssize_t k, at = 0
    while at < root.count and area_class(get_lane(root.groups, at).min_area) != area_class(box.min_area):
        at += 1
    if at == root.count < FANOUT:
        append(root, box, new_node(forest, 0))
    at = min(at, FANOUT - 1)
    set_lane(root.groups, at, joined(get_lane(root.groups, at), box))
    cdef int32_t below = root.items[at]
    if forest.nodes[below].count == FANOUT:
        root.items[at] = new_node(forest, forest.nodes[below].level + 1)
        append(&forest.nodes[root.items[at]], box, below)
    cdef Node* node = &forest.nodes[root.items[at]]
    cdef float costs[FANOUT]
    cdef Probe probe
    aim(&probe, &box)
    while node.level:
        misfits(node, &probe, costs)
        at = 0
        for k in range(1, node.count):
            at = k if costs[k] < costs[at] else at
        if forest.nodes[node.items[at]].count == FANOUT:  # Split on the way down, so that a parent always has room.
            split_child(forest, node, at)
            misfits(node, &probe, costs)
            at = node.count - 1 if costs[node.count - 1] < costs[at] else at
        set_lane(node.groups, at, joined(get_lane(node.groups, at), box))
        node = &forest.nodes[node.items[at]]
    append(node, box, item)


cdef inline bint room_for_nodes(Forest* forest, Py_ssize_t more) noexcept nogil:
    return reserve(<void**>&forest.nodes, &forest.node_capacity, forest.node_count + more, sizeof(Node))


cdef inline bint plant_tree(Forest* forest, Tree* tree) noexcept nogil:
    """In place of a full chain. False if memory ran out."""
    cdef int32_t k, leaf = tree.root
    cdef Py_ssize_t _link
    tree.root = tree.last = new_node(forest, 1)
    for _link in range(forest.longest_chain):
        for k in range(FANOUT):
            if not room_for_nodes(forest, MOST_NEW_NODES):
                return False
            insert(
                forest, &forest.nodes[tree.root], get_lane(forest.nodes[leaf].groups, k), forest.nodes[leaf].items[k]
            )
        leaf = forest.nodes[leaf].following
    return room_for_nodes(forest, MOST_NEW_NODES)


cdef inline bint keep(Forest* forest, Tree* tree, Extent box, int32_t item) noexcept nogil:
    """False if memory ran out."""
    if not (box.min_area > 0 and forest.threshold < 1):  # It could never suppress another.
        return True
    if not room_for_nodes(forest, MOST_NEW_NODES):
        return False
    if tree.root < 0:
        tree.root = tree.last = new_node(forest, 0)
    cdef Node* last = &forest.nodes[tree.last]
    if not last.level:
        if last.count == FANOUT and last.earlier_links + 1 < forest.longest_chain:
            last.following = tree.last = new_node(forest, 0)
            forest.nodes[tree.last].earlier_links = last.earlier_links + 1
            last = &forest.nodes[tree.last]
        if last.count < FANOUT:
            append(last, box, item)
            return True
        if not plant_tree(forest, tree):
            return False
    insert(forest, &forest.nodes[tree.root], box, item)
    return True
