// Embeds Python to describe the priors, then serves detections from several threads that never touch it.
//
//     serve PRESET THREADS REQUEST...
//
// A request is a file of float32 values: (N, 4) offsets, then (N, classes) logits. Each line of the output is a
// request's number, then a label, a score and a box.
#include <priorbox.hpp>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

static void start_python() {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = 0;
    // Python finds a virtual environment's packages from the path of its executable.
    PyStatus status = PyConfig_SetBytesString(&config, &config.program_name, PYTHON_EXECUTABLE);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

static priorbox::Priors load_preset(const char *name) {
    using Object = std::unique_ptr<PyObject, void (*)(PyObject *)>;
    Object module(PyImport_ImportModule("priorbox"), Py_DecRef);
    Object priors(module ? PyObject_CallMethod(module.get(), "preset", "s", name) : nullptr, Py_DecRef);
    if (!priors) throw priorbox::PythonError();
    return priorbox::Priors(priors.get());
}

static std::string answer(const priorbox::Priors &priors, int number, const char *path, priorbox::Detections &found) {
    const size_t bytes = std::filesystem::file_size(path), columns = bytes / sizeof(float) / priors.size();
    std::vector<float> values(columns * priors.size());
    if (columns <= 4 || bytes != values.size() * sizeof(float) ||
        !std::ifstream(path, std::ios::binary).read(reinterpret_cast<char *>(values.data()), bytes))
        throw std::runtime_error("expected offsets and logits for " + std::to_string(priors.size()) + " priors");

    priorbox_head head{};
    head.priors = priors.size(), head.columns = 4, head.classes = columns - 4;
    head.offsets = values.data(), head.scores = values.data() + 4 * priors.size();
    priorbox_detect_options options = priorbox_default_detect_options();
    options.activation = priors.info().background < 0 ? PRIORBOX_SIGMOID : PRIORBOX_SOFTMAX;
    priors.detect(head, options, found);

    std::ostringstream lines;
    lines.precision(9);
    for (size_t k = 0; k < found.size(); k++) {
        lines << number << ' ' << found.labels[k] << ' ' << found.scores[k];
        for (size_t corner = 0; corner < 4; corner++) lines << ' ' << found.boxes[4 * k + corner];
        lines << '\n';
    }
    return lines.str();
}

static bool serve(const priorbox::Priors &priors, int thread_count, const std::vector<const char *> &requests) {
    std::atomic<size_t> next{0};
    std::atomic<bool> all_served{true};
    auto work = [&] {
        priorbox::Detections found;
        for (size_t k = next++; k < requests.size(); k = next++) {
            try {
                std::fputs(answer(priors, int(k), requests[k], found).c_str(), stdout);
            } catch (const std::exception &error) {
                std::fprintf(stderr, "%s: %s\n", requests[k], error.what());
                all_served = false;
            }
        }
    };
    std::vector<std::thread> threads;
    for (int k = 0; k < thread_count; k++) threads.emplace_back(work);
    for (std::thread &thread : threads) thread.join();
    return all_served;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        std::fputs("usage: serve PRESET THREADS REQUEST...\n", stderr);
        return 2;
    }
    start_python();
    bool served = false;
    try {
        // This thread keeps the GIL throughout, and the workers do not miss it.
        served = serve(load_preset(argv[1]), std::clamp(std::atoi(argv[2]), 1, 64), {argv + 3, argv + argc});
    } catch (const priorbox::PythonError &) {
        PyErr_Print();
    }
    return Py_FinalizeEx() == 0 && served ? 0 : 1;
}
