// Finds faces with YuNet, ONNX Runtime and libpriorbox. No Python runs, and each photo keeps its own size.
//
//     find_faces yunet_n_dynamic.onnx THREADS photo.png...
//
// It prints a line for each face: the photo's number, the score, and x1 y1 x2 y2 in the photo's pixels.
#include "face.h"

#include <onnxruntime_cxx_api.h>
#include <png.h>
#include <priorbox/priorbox.hpp>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>

struct Photo {
    size_t height, width;
    std::vector<unsigned char> rgb;
};

static Photo read_png(const std::string &path) {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    if (png_image_begin_read_from_file(&image, path.c_str())) {
        image.format = PNG_FORMAT_RGB;
        Photo photo{image.height, image.width, std::vector<unsigned char>(size_t{3} * image.height * image.width)};
        if (png_image_finish_read(&image, nullptr, photo.rgb.data(), 0, nullptr)) return photo;
    }
    throw std::runtime_error(path + ": " + image.message);
}

// The input as the header describes it. YuNet's photos are only padded, so none is resized here.
static std::vector<float> input_planes(const Photo &photo, const priorbox::Handle &priors) {
    const priorbox_inputs &inputs = *face.inputs;
    const priorbox_area area = priors.place(photo.height, photo.width);
    const size_t height = priors.info().height, width = priors.info().width;
    std::vector<float> planes(3 * height * width);
    for (size_t c = 0; c < 3; c++) {
        const auto scaled = [&](int pixel) { return float((pixel * inputs.scale - inputs.mean[c]) / inputs.std[c]); };
        const size_t channel = inputs.channels == PRIORBOX_CHANNELS_BGR ? 2 - c : c;
        float *plane = &planes[c * height * width];
        std::fill_n(plane, height * width, scaled(inputs.pad));
        for (size_t y = 0; y < area.height; y++)
            for (size_t x = 0; x < area.width; x++)
                plane[(area.top + y) * width + area.left + x] = scaled(photo.rgb[3 * (y * photo.width + x) + channel]);
    }
    return planes;
}

static void print_faces(Ort::Session &session, priorbox::Workspace &workspace, const Photo &photo, size_t number) {
    const size_t height = (photo.height + 31) / 32 * 32, width = (photo.width + 31) / 32 * 32;
    const priorbox::Handle priors(face, height, width);  // This takes microseconds, so it needs no cache.
    std::vector<float> planes = input_planes(photo, priors);
    const int64_t shape[] = {1, 3, int64_t(height), int64_t(width)};
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const auto input = Ort::Value::CreateTensor<float>(memory, planes.data(), planes.size(), shape, 4);
    const char *inputs[] = {"input"};
    const char *names[] = {"cls_8",  "cls_16",  "cls_32",  "obj_8", "obj_16", "obj_32",
                           "bbox_8", "bbox_16", "bbox_32", "kps_8", "kps_16", "kps_32"};
    const auto outputs = session.Run(Ort::RunOptions{}, inputs, &input, 1, names, std::size(names));

    std::vector<priorbox_tensor> tensors;
    for (const auto &output : outputs)
        tensors.push_back(priorbox::tensor(output.GetTensorData<float>(), output.GetTensorTypeAndShapeInfo().GetShape()));
    priorbox_source source{};
    source.height = double(photo.height), source.width = double(photo.width);
    const priorbox_results faces = priors.detect(workspace, tensors, source);
    for (size_t k = 0; k < faces.count; k++) {
        const float *box = faces.boxes + 4 * k;
        std::printf("%zu %.5f %.2f %.2f %.2f %.2f\n", number, faces.scores[k], box[0], box[1], box[2], box[3]);
    }
}

int main(int count, char **arguments) try {
    if (count < 4) throw std::runtime_error("usage: find_faces MODEL.onnx THREADS PHOTO.png...");
    const std::vector<std::string> paths(arguments + 3, arguments + count);
    Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    Ort::Session session(environment, arguments[1], options);

    std::atomic<size_t> next{0};
    std::vector<std::future<void>> workers(std::clamp(std::stoi(arguments[2]), 1, 256));
    for (auto &worker : workers)
        worker = std::async(std::launch::async, [&] {
            priorbox::Workspace workspace;
            for (size_t k = next++; k < paths.size(); k = next++) print_faces(session, workspace, read_png(paths[k]), k);
        });
    for (auto &worker : workers) worker.get();
} catch (const std::exception &error) {
    std::fprintf(stderr, "find_faces: %s\n", error.what());
    return 1;
}
