// priorbox.h for C++17: a handle that frees itself, and exceptions in place of statuses.
#ifndef PRIORBOX_HPP
#define PRIORBOX_HPP

#include "priorbox.h"
#include "priorbox/priorbox.hpp"

namespace priorbox {

// A Python exception is set, for the caller to print or pass on.
struct PythonError : std::runtime_error {
    PythonError() : std::runtime_error("priorbox: a Python exception is set") {}
};

// Best first. Pass the same one to every call, and it stops allocating.
struct Detections {
    std::vector<float> boxes, scores, keypoints;
    std::vector<int64_t> labels, indices;

    size_t size() const { return scores.size(); }
};

// Only the constructor needs the GIL. Threads may share a Priors, which can be moved but not copied.
class Priors {
public:
    explicit Priors(PyObject *priors) : api_(priorbox_import()), handle_(nullptr, nullptr) {
        if (api_) handle_ = Handle(api_->acquire(priors), api_->release);
        if (!handle_) throw PythonError();
        check(api_->describe(handle_.get(), &info_));
    }

    const priorbox_info &info() const { return info_; }
    size_t size() const { return info_.priors; }

    void generate(float *out, size_t capacity) const { check(api_->generate(handle_.get(), out, capacity)); }

    void encode(const priorbox_objects &objects, const priorbox_match_options &options,
                const priorbox_targets &out) const {
        check(api_->encode(handle_.get(), &objects, &options, &out));
    }

    void detect(const priorbox_head &head, const priorbox_detect_options &options, priorbox_detections &out) const {
        check(api_->detect(handle_.get(), &head, &options, &out));
    }

    // The same, into vectors that grow as needed. After an error they are empty.
    void detect(const priorbox_head &head, const priorbox_detect_options &options, Detections &out) const {
        // A first call with no room would cost a whole detection, so guess.
        priorbox_detections view = resized(out, out.scores.capacity() > 256 ? out.scores.capacity() : 256, head);
        priorbox_status status = api_->detect(handle_.get(), &head, &options, &view);
        if (status.code == PRIORBOX_NO_ROOM) {
            view = resized(out, static_cast<size_t>(status.index), head);
            status = api_->detect(handle_.get(), &head, &options, &view);
        }
        resized(out, view.count, head);
        check(status);
    }

private:
    using Handle = std::unique_ptr<priorbox_handle, void (*)(priorbox_handle *)>;

    static priorbox_detections resized(Detections &d, size_t rows, const priorbox_head &head) {
        d.boxes.resize(4 * rows), d.scores.resize(rows), d.labels.resize(rows), d.indices.resize(rows);
        d.keypoints.resize(rows * (head.columns > 4 ? head.columns - 4 : 2 * head.points));
        return {rows, 0, d.boxes.data(), d.scores.data(), d.labels.data(), d.indices.data(), d.keypoints.data()};
    }

    const priorbox_api *api_;
    Handle handle_;
    priorbox_info info_{};
};

}  // namespace priorbox
#endif
