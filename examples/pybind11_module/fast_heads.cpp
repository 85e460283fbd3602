// A pybind11 module whose C++ generates, encodes and detects with the GIL released.
//
//     head = fast_heads.Head(priorbox.Postprocessor(priorbox.preset("ssd300"), "logits"))
//     boxes, scores, labels = head.detect(offsets, logits, score_threshold=0.3)
#include <priorbox.hpp>
#include <pybind11/numpy.h>

namespace py = pybind11;

template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

static priorbox::Handle from_python(py::handle priors) {
    try {
        return priorbox::acquire(priors.ptr());
    } catch (const priorbox::PythonError &) {
        throw py::error_already_set();
    }
}

static Array<float> generate(const priorbox::Handle &priors) {
    Array<float> boxes({priors.size(), size_t{4}});
    float *out = boxes.mutable_data();
    {
        py::gil_scoped_release released;
        priors.generate(out, priors.size());
    }
    return boxes;
}

static py::tuple encode(const priorbox::Handle &priors, Array<float> boxes, Array<int64_t> labels) {
    if (boxes.size() != 4 * labels.size()) throw py::value_error("expected one box for each label");
    Array<float> offsets({priors.size(), size_t{4}});
    Array<int64_t> classes(priors.size());
    Array<int32_t> matches(priors.size());
    auto truth = priorbox::sized<priorbox_truth>();
    truth.count = labels.size(), truth.boxes = boxes.data(), truth.labels = labels.data();
    auto out = priorbox::sized<priorbox_rows>();
    out.capacity = priors.size(), out.matches = matches.mutable_data();
    out.offsets = offsets.mutable_data(), out.labels = classes.mutable_data();
    {
        py::gil_scoped_release released;
        priors.encode(truth, out);
    }
    return py::make_tuple(offsets, classes, matches);
}

static priorbox_tensor tensor_of(const Array<float> &array) {
    return priorbox::tensor(array.data(), {array.shape(), array.shape() + array.ndim()});
}

static py::tuple detect(const priorbox::Handle &priors, Array<float> offsets, Array<float> logits, float threshold) {
    const std::vector<priorbox_tensor> tensors{tensor_of(offsets), tensor_of(logits)};
    priorbox_detect_settings settings = priors.detect_settings();
    settings.score_threshold = threshold;
    priorbox::Workspace workspace(priors);  // A service would keep one for each thread.
    priorbox_results found;
    {
        py::gil_scoped_release released;
        found = priors.detect(workspace, tensors, {}, &settings);
    }
    return py::make_tuple(Array<float>({found.count, size_t{4}}, found.boxes), Array<float>(found.count, found.scores),
                          Array<int64_t>(found.count, found.labels));
}

PYBIND11_MODULE(fast_heads, module) {
    if (!priorbox_import()) throw py::error_already_set();  // A version mismatch then stops the import.
    py::register_exception<priorbox::Error>(module, "Error", PyExc_ValueError);
    py::class_<priorbox::Handle>(module, "Head")
        .def(py::init(&from_python))
        .def("generate", &generate)
        .def("encode", &encode, py::arg("boxes"), py::arg("labels"))
        .def("detect", &detect, py::arg("offsets"), py::arg("logits"), py::arg("score_threshold") = 0.5f);
}
