"""Finds the faces in a photo with ONNX Runtime and priorbox, and draws them.

    pip install onnxruntime pillow
    python detect_faces.py yunet_n_dynamic.onnx photo.jpg

MODEL is a YuNet of ShiqiYu's libfacedetection.train that takes any size, or one of the "without_postprocessing" files
of Linzaer's Ultra-Light-Fast-Generic-Face-Detector-1MB.
"""

import argparse

import numpy as np
import onnxruntime
from PIL import Image, ImageDraw

import priorbox


def yunet_input(photo):
    """Blue first, and padded to a multiple of 32."""
    pixels = np.asarray(photo, np.float32)[..., ::-1]
    return np.pad(pixels, [(0, -photo.height % 32), (0, -photo.width % 32), (0, 0)])


def ultralight_input(photo, height, width):
    # Unlike resize(), this samples as OpenCV does, which the model was trained with.
    stretched = photo.transform((width, height), Image.Transform.EXTENT, (0, 0, *photo.size), Image.Resampling.BILINEAR)
    return (np.asarray(stretched, np.float32) - 127) / 128


def find_faces(model, photo):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # These models come with dozens of harmless warnings.
    session = onnxruntime.InferenceSession(model, options)
    (image_input,) = session.get_inputs()
    if len(session.get_outputs()) == 12:
        name, pixels = "yunet", yunet_input(photo)
    else:
        name, pixels = "ultralight", ultralight_input(photo, *image_input.shape[2:])
    outputs = session.run(None, {image_input.name: pixels.transpose(2, 0, 1)[None]})
    postprocess = priorbox.Postprocessor(priorbox.preset(name).resize(pixels.shape[:2]))
    return postprocess(outputs, source_size=(photo.height, photo.width))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("photo", metavar="PHOTO")
    parser.add_argument("-o", "--output", default="faces.png", help="the picture to write (default: %(default)s)")
    arguments = parser.parse_args()

    photo = Image.fromarray(priorbox.read_photo(arguments.photo))
    faces = find_faces(arguments.model, photo)
    pen = ImageDraw.Draw(photo)
    for box, score in zip(faces.boxes.tolist(), faces.scores, strict=True):
        print("face at ({:.1f}, {:.1f}, {:.1f}, {:.1f}), score {:.5f}".format(*box, score))
        pen.rectangle(box, outline="lime", width=max(2, photo.width // 300))
    photo.save(arguments.output)
    print(f"drew {len(faces)} face(s) in {arguments.output}")
