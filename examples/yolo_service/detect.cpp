// From a photo to named boxes with a YOLO model, ONNX Runtime, OpenCV and libpriorbox. No Python runs.
//
//     detect yolov8n.onnx photo.jpg
#include "model.h"  // priorbox export yolov8n.onnx -o model.h

#include <onnxruntime_cxx_api.h>
#include <opencv2/imgcodecs.hpp>
#include <priorbox/opencv.hpp>

#include <cstdio>

int main(int count, char **arguments) try {
    if (count != 3) throw std::runtime_error("usage: detect MODEL.onnx PHOTO");
    const cv::Mat photo = cv::imread(arguments[2]);
    if (photo.empty()) throw std::runtime_error(std::string("cannot read ") + arguments[2]);

    // Once. Threads may share the session and the handle, and each needs a workspace of its own.
    Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
    Ort::Session session(environment, arguments[1], Ort::SessionOptions{});
    const priorbox::Handle priors(model);
    priorbox::Workspace workspace;
    std::vector<float> pixels(3 * model.height * model.width);
    const int64_t shape[] = {1, 3, int64_t(model.height), int64_t(model.width)};
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const auto input = Ort::Value::CreateTensor<float>(memory, pixels.data(), pixels.size(), shape, 4);
    const std::vector<std::string> input_names = session.GetInputNames(), output_names = session.GetOutputNames();
    std::vector<const char *> wanted;
    for (const std::string &name : output_names) wanted.push_back(name.c_str());
    const char *input_name = input_names[0].c_str();

    // For each photo: letterbox it, run the model, and bring the boxes back.
    const priorbox_source source = priorbox::prepare(priors, model, photo, pixels.data(), pixels.size() * sizeof(float));
    const auto outputs = session.Run(Ort::RunOptions{}, &input_name, &input, 1, wanted.data(), wanted.size());
    std::vector<priorbox_tensor> tensors;
    for (const Ort::Value &output : outputs)
        tensors.push_back(priorbox::tensor(output.GetTensorData<float>(), output.GetTensorTypeAndShapeInfo().GetShape()));
    const priorbox_results found = priors.detect(workspace, tensors, source);

    for (size_t k = 0; k < found.count; k++) {
        const float *box = found.boxes + 4 * k;
        const size_t label = size_t(found.labels[k]);
        const std::string name = label < model.name_count ? model.names[label] : std::to_string(label);
        std::printf("%s: %.4f at %.2f %.2f %.2f %.2f\n", name.c_str(), found.scores[k], box[0], box[1], box[2], box[3]);
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "detect: %s\n", error.what());
    return 1;
}
