// From a cv::Mat to a model's input, with the values that Python's `prepare` gives. Link OpenCV's core and imgproc.
#ifndef PRIORBOX_OPENCV_HPP
#define PRIORBOX_OPENCV_HPP

#include "priorbox.hpp"

#include <cmath>
#include <opencv2/imgproc.hpp>

namespace priorbox {
namespace detail {

// MediaPipe's way: the whole input, sampled at 1/32 of a pixel, with the photo's edge blended into the padding.
inline cv::Mat warped(const cv::Mat &photo, cv::Size size, priorbox_area area, int letterbox, int pad) {
    cv::Rect2d place(double(area.left), double(area.top), double(area.width), double(area.height));
    if (letterbox == PRIORBOX_LETTERBOX_CENTER_EXACT) {
        const double ratio = std::fmin(double(size.height) / photo.rows, double(size.width) / photo.cols);
        const double height = photo.rows * ratio, width = photo.cols * ratio;
        place = {(size.width - width) / 2, (size.height - height) / 2, width, height};
    }
    cv::Mat_<float> x_map(size), y_map(size);
    for (int y = 0; y < size.height; y++) {
        for (int x = 0; x < size.width; x++) {
            x_map(y, x) = float(std::rint((x - place.x) * photo.cols / place.width * 32) / 32);
            y_map(y, x) = float(std::rint((y - place.y) * photo.rows / place.height * 32) / 32);
        }
    }
    cv::Mat whole, fraction, result;
    cv::convertMaps(x_map, y_map, whole, fraction, CV_16SC2);
    const int border = pad < 0 ? cv::BORDER_REPLICATE : cv::BORDER_CONSTANT;
    cv::remap(photo, result, whole, fraction, cv::INTER_LINEAR, border, cv::Scalar::all(pad));
    return result;
}

}  // namespace detail

// Fills `out`, which has room for `capacity` bytes, from a BGR, BGRA or grey photo of 8 bits.
// `description` is the one that the handle was made from. Pass the result to `Handle::detect`, with the same settings.
inline priorbox_source prepare(const Handle &handle, const priorbox_description &description, cv::Mat photo, void *out,
                               size_t capacity, const priorbox_detect_settings *settings = nullptr) {
    if (photo.empty() || photo.dims != 2 || photo.depth() != CV_8U || photo.channels() == 2 || photo.channels() > 4)
        throw std::invalid_argument("the photo must be BGR, BGRA or grey, of 8 bits and not empty");
    if (!description.inputs) throw std::invalid_argument("the description does not say how the model's input is made");
    const priorbox_inputs &inputs = *description.inputs;
    auto pixels = sized<priorbox_pixels>();
    pixels.area = handle.place(size_t(photo.rows), size_t(photo.cols), settings);
    if (inputs.channels == PRIORBOX_CHANNELS_GREY && photo.channels() > 1) cv::cvtColor(photo, photo, cv::COLOR_BGR2GRAY);
    cv::Mat resized;
    if (inputs.interpolation == PRIORBOX_RESIZE_WARP) {
        const priorbox_info &input = handle.info();
        const int letterbox = settings ? settings->letterbox : handle.detect_settings().letterbox;
        resized = detail::warped(photo, cv::Size(int(input.width), int(input.height)), pixels.area, letterbox, inputs.pad);
        pixels.area = {0, 0, input.height, input.width};
    } else {
        const int method = inputs.interpolation == PRIORBOX_RESIZE_CUBIC ? cv::INTER_CUBIC : cv::INTER_LINEAR;
        cv::resize(photo, resized, cv::Size(int(pixels.area.width), int(pixels.area.height)), 0, 0, method);
    }
    pixels.data = resized.data;
    pixels.row_bytes = resized.step;
    pixels.format = photo.channels() == 1 ? PRIORBOX_PIXELS_GREY
                  : photo.channels() == 3 ? PRIORBOX_PIXELS_BGR : PRIORBOX_PIXELS_BGRA;
    handle.fill_input(pixels, out, capacity);
    priorbox_source source{};
    source.height = photo.rows;
    source.width = photo.cols;
    return source;
}

}  // namespace priorbox
#endif
