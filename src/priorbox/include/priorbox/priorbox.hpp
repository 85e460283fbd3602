// libpriorbox for C++17: a handle and a workspace that free themselves, and exceptions in place of statuses.
#ifndef PRIORBOX_PRIORBOX_HPP
#define PRIORBOX_PRIORBOX_HPP

#include "priorbox.h"

#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace priorbox {

struct Error : std::runtime_error {
    priorbox_status status;

    explicit Error(priorbox_status failure)
        : std::runtime_error(failure.message + (failure.index < 0 ? "" : " (" + std::to_string(failure.index) + ")")),
          status(failure) {}
};

inline void check(priorbox_status status) {
    if (status.code == PRIORBOX_NO_MEMORY) throw std::bad_alloc();
    if (status.code != PRIORBOX_OK) throw Error(status);
}

// A struct with its struct_size, and zeros in every other field.
template <class Struct> Struct sized() {
    Struct value{};
    value.struct_size = sizeof value;
    return value;
}

// A contiguous tensor, which stays the caller's. For integers, set the result's scale and zero_point.
inline priorbox_tensor tensor(const void *data, const std::vector<int64_t> &shape, priorbox_type type = PRIORBOX_FLOAT32) {
    auto result = sized<priorbox_tensor>();
    result.data = data;
    result.type = type;
    result.axes = shape.size();
    for (size_t k = 0; k < shape.size() && k < PRIORBOX_MAX_AXES; k++) result.shape[k] = shape[k];
    return result;
}

// One for each thread. Results point into it, and last until its next use.
class Workspace {
public:
    Workspace() {
        priorbox_workspace *made;
        check(priorbox_create_workspace(&made));
        workspace_.reset(made);
    }

    priorbox_workspace *get() { return workspace_.get(); }

private:
    std::unique_ptr<priorbox_workspace, void (*)(priorbox_workspace *)> workspace_{nullptr, priorbox_release_workspace};
};

// A model at one input size. Threads may share it. For the calls that it lacks, get() gives the C handle.
class Handle {
public:
    explicit Handle(const priorbox_description &description, size_t height = 0, size_t width = 0) {
        priorbox_handle *made;
        check(priorbox_create(&description, height, width, &made));
        handle_.reset(made);
        check(priorbox_describe(made, &info_));
    }

    const priorbox_handle *get() const { return handle_.get(); }
    const priorbox_info &info() const { return info_; }
    size_t size() const { return info_.priors; }

    priorbox_detect_settings detect_settings() const {
        auto settings = sized<priorbox_detect_settings>();
        check(priorbox_get_settings(get(), &settings, nullptr));
        return settings;
    }

    void generate(float *out, size_t capacity) const { check(priorbox_generate(get(), out, capacity)); }

    priorbox_results detect(Workspace &workspace, const std::vector<priorbox_tensor> &tensors,
                            const priorbox_source &source = {},
                            const priorbox_detect_settings *settings = nullptr) const {
        auto outputs = sized<priorbox_outputs>();
        outputs.tensor_count = tensors.size();
        outputs.tensors = tensors.data();
        outputs.source = source;
        auto results = sized<priorbox_results>();
        check(priorbox_detect(get(), workspace.get(), &outputs, settings, &results));
        return results;
    }

    void encode(const priorbox_truth &truth, priorbox_rows &out, const priorbox_match_settings *settings = nullptr) const {
        check(priorbox_encode(get(), &truth, settings, &out));
    }

private:
    std::unique_ptr<priorbox_handle, void (*)(priorbox_handle *)> handle_{nullptr, priorbox_release};
    priorbox_info info_;
};

}  // namespace priorbox
#endif
