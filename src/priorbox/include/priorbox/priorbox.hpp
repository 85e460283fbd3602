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
    Error(priorbox_status failure, const char *explanation) : std::runtime_error(explanation), status(failure) {}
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

// Only a program that links libpriorbox calls this.
inline const priorbox_functions &linked() {
    static const priorbox_functions functions = {
        priorbox_release, priorbox_describe, priorbox_get_settings, priorbox_generate, priorbox_create_workspace,
        priorbox_release_workspace, priorbox_detect, priorbox_decode, priorbox_nms, priorbox_encode, priorbox_explain,
        priorbox_place, priorbox_nms_rotated, priorbox_mask, priorbox_mask_rle, priorbox_fill_input};
    return functions;
}

class Workspace;

// A model at one input size. Threads may share it. For the calls that it lacks, get() gives the C handle.
class Handle {
public:
    explicit Handle(const priorbox_description &description, size_t height = 0, size_t width = 0)
        : Handle(create(description, height, width), linked()) {}

    Handle(priorbox_handle *owned, const priorbox_functions &call) : call_(&call), handle_(owned, call.release) {
        check(call.describe(owned, &info_));
    }

    const priorbox_handle *get() const { return handle_.get(); }
    const priorbox_functions &call() const { return *call_; }
    const priorbox_info &info() const { return info_; }
    size_t size() const { return info_.priors; }

    priorbox_detect_settings detect_settings() const {
        auto settings = sized<priorbox_detect_settings>();
        check(call_->get_settings(get(), &settings, nullptr));
        return settings;
    }

    void generate(float *out, size_t capacity) const { check(call_->generate(get(), out, capacity)); }

    priorbox_area place(size_t height, size_t width, const priorbox_detect_settings *settings = nullptr) const {
        priorbox_area area;
        check(call_->place(get(), height, width, settings, &area));
        return area;
    }

    // `capacity` is in bytes. priorbox/opencv.hpp resizes a photo for this.
    void fill_input(const priorbox_pixels &pixels, void *out, size_t capacity) const {
        check(call_->fill_input(get(), &pixels, out, capacity));
    }

    priorbox_results detect(Workspace &workspace, const std::vector<priorbox_tensor> &tensors,
                            const priorbox_source &source = {}, const priorbox_detect_settings *settings = nullptr) const;

    void encode(const priorbox_truth &truth, priorbox_rows &out, const priorbox_match_settings *settings = nullptr) const {
        check(call_->encode(get(), &truth, settings, &out));
    }

private:
    static priorbox_handle *create(const priorbox_description &description, size_t height, size_t width) {
        priorbox_handle *made;
        check(priorbox_create(&description, height, width, &made));
        return made;
    }

    const priorbox_functions *call_;
    std::unique_ptr<priorbox_handle, void (*)(priorbox_handle *)> handle_;
    priorbox_info info_;
};

// One for each thread. Results point into it, and last until its next use.
class Workspace {
public:
    Workspace() : Workspace(linked()) {}
    explicit Workspace(const Handle &handle) : Workspace(handle.call()) {}

    priorbox_workspace *get() { return workspace_.get(); }

    // A mask of its last detections: a 0 or 1 for each pixel of `results.masks[index]`, row by row.
    std::vector<uint8_t> mask(const priorbox_results &results, size_t index) {
        const bool exists = results.masks && index < results.count;
        std::vector<uint8_t> pixels(exists ? results.masks[index].height * results.masks[index].width : 0);
        check(call_->mask(get(), index, pixels.data(), pixels.size()));
        return pixels;
    }

    // The same as the text of COCO's run lengths, for the whole photo.
    std::string mask_rle(size_t index) {
        const char *text;
        check(call_->mask_rle(get(), index, &text));
        return text;
    }

private:
    explicit Workspace(const priorbox_functions &call) : call_(&call), workspace_(nullptr, call.release_workspace) {
        priorbox_workspace *made;
        check(call.create_workspace(&made));
        workspace_.reset(made);
    }

    const priorbox_functions *call_;
    std::unique_ptr<priorbox_workspace, void (*)(priorbox_workspace *)> workspace_;
};

inline priorbox_results Handle::detect(Workspace &workspace, const std::vector<priorbox_tensor> &tensors,
                                       const priorbox_source &source, const priorbox_detect_settings *settings) const {
    auto outputs = sized<priorbox_outputs>();
    outputs.tensor_count = tensors.size();
    outputs.tensors = tensors.data();
    outputs.source = source;
    auto results = sized<priorbox_results>();
    const priorbox_status status = call_->detect(get(), workspace.get(), &outputs, settings, &results);
    if (status.code && *call_->explain(workspace.get())) throw Error(status, call_->explain(workspace.get()));
    check(status);
    return results;
}

}  // namespace priorbox
#endif
