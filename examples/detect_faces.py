"""Finds the faces in a photo with ONNX Runtime and priorbox, and draws them.

    pip install onnxruntime pillow
    python detect_faces.py version-slim-320_without_postprocessing.onnx photo.jpg

MODEL is one of the "without_postprocessing" files of Linzaer's Ultra-Light-Fast-Generic-Face-Detector-1MB.
"""

import argparse

import numpy as np
import onnxruntime
from PIL import Image, ImageDraw, ImageOps

import priorbox


def find_faces(model, photo):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # These models come with dozens of harmless warnings.
    session = onnxruntime.InferenceSession(model, options)
    (image_input,) = session.get_inputs()
    height, width = image_input.shape[2:]
    priors = priorbox.preset("ultralight").resize((height, width))

    # Unlike resize(), this samples as OpenCV does, which the model was trained with.
    stretched = photo.transform((width, height), Image.Transform.EXTENT, (0, 0, *photo.size), Image.Resampling.BILINEAR)
    pixels = np.asarray(stretched, np.float32)
    # The output named "boxes" holds raw offsets.
    scores, offsets = session.run(
        ["scores", "boxes"], {image_input.name: (pixels.transpose(2, 0, 1)[None] - 127) / 128}
    )
    return priorbox.detect(
        priors, offsets, scores, score_threshold=0.7, iou_threshold=0.3, source_size=(photo.height, photo.width)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("photo", metavar="PHOTO")
    parser.add_argument("-o", "--output", default="faces.png", help="the picture to write (default: %(default)s)")
    arguments = parser.parse_args()

    photo = ImageOps.exif_transpose(Image.open(arguments.photo)).convert("RGB")
    faces = find_faces(arguments.model, photo)
    pen = ImageDraw.Draw(photo)
    for box, score in zip(faces.boxes.tolist(), faces.scores, strict=True):
        print("face at ({:.1f}, {:.1f}, {:.1f}, {:.1f}), score {:.5f}".format(*box, score))
        pen.rectangle(box, outline="lime", width=max(2, photo.width // 300))
    photo.save(arguments.output)
    print(f"drew {len(faces)} face(s) in {arguments.output}")
