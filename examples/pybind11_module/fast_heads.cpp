// A pybind11 module whose C++ generates, encodes and detects with the GIL released.
//
//     head = fast_heads.Head(priorbox.preset("ssd300"))
//     boxes, scores, labels = head.detect(offsets, logits, score_threshold=0.3)
#include <priorbox.hpp>
#include <pybind11/numpy.h>

namespace py = pybind11;

template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

static priorbox::Priors from_python(py::handle priors) {
    try {
        return priorbox::Priors(priors.ptr());
    } catch (const priorbox::PythonError &) {
        throw py::error_already_set();
    }
}

static Array<float> generate(const priorbox::Priors &priors) {
    Array<float> boxes({priors.size(), size_t{4}});
    float *out = boxes.mutable_data();
    {
        py::gil_scoped_release released;
        priors.generate(out, priors.size());
    }
    return boxes;
}

static py::tuple encode(const priorbox::Priors &priors, Array<float> boxes, Array<int64_t> labels) {
    if (boxes.size() != 4 * labels.size()) throw py::value_error("expected one box for each label");
    Array<float> offsets({priors.size(), size_t{4}});
    Array<int64_t> classes(priors.size());
    Array<int32_t> matches(priors.size());
    priorbox_objects objects{size_t(labels.size()), boxes.data(), labels.data(), 0, nullptr};
    priorbox_targets out{priors.size(), matches.mutable_data(), offsets.mutable_data(), classes.mutable_data(), nullptr};
    {
        py::gil_scoped_release released;
        priors.encode(objects, priorbox_default_match_options(), out);
    }
    return py::make_tuple(offsets, classes, matches);
}

static py::tuple detect(const priorbox::Priors &priors, Array<float> offsets, Array<float> logits, float threshold) {
    if (offsets.ndim() != 2 || logits.ndim() != 2 || offsets.shape(0) != logits.shape(0))
        throw py::value_error("expected offsets and logits with one row for each prior");
    priorbox_head head{};
    head.priors = offsets.shape(0), head.columns = offsets.shape(1), head.classes = logits.shape(1);
    head.offsets = offsets.data(), head.scores = logits.data();
    priorbox_detect_options options = priorbox_default_detect_options();
    options.activation = PRIORBOX_SOFTMAX, options.score_threshold = threshold;

    priorbox::Detections found;
    {
        py::gil_scoped_release released;
        priors.detect(head, options, found);
    }
    return py::make_tuple(Array<float>({found.size(), size_t{4}}, found.boxes.data()),
                          Array<float>(found.size(), found.scores.data()),
                          Array<int64_t>(found.size(), found.labels.data()));
}

PYBIND11_MODULE(fast_heads, module) {
    if (!priorbox_import()) throw py::error_already_set();  // A version mismatch then stops the import.
    py::register_exception<priorbox::Error>(module, "Error", PyExc_ValueError);
    py::class_<priorbox::Priors>(module, "Head")
        .def(py::init(&from_python))
        .def("generate", &generate)
        .def("encode", &encode, py::arg("boxes"), py::arg("labels"))
        .def("detect", &detect, py::arg("offsets"), py::arg("logits"), py::arg("score_threshold") = 0.5f);
}
