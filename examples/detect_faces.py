"""Finds the faces in a photo with ONNX Runtime and priorbox, and draws them.

    pip install "priorbox[detect]"
    python detect_faces.py yunet_n_dynamic.onnx yunet photo.jpg

MODEL is a face detector such as YuNet, SCRFD or one of Ultra-Light's "without_postprocessing" files. These do not say
what they are, so PRESET names it. `priorbox identify MODEL` lists those that fit.
"""

import argparse

import onnxruntime
from PIL import Image, ImageDraw

import priorbox


def find_faces(model, preset, photo):
    session = onnxruntime.InferenceSession(model)
    priors, size = priorbox.load(session, preset=preset), photo.shape[:2]
    if preset == "yunet":  # It takes a photo at its own size, padded to a multiple of 32.
        priors = priors.resize([side + -side % 32 for side in size])
    post = priorbox.Postprocessor(priors)
    return post(session.run(None, {session.get_inputs()[0].name: post.prepare(photo)}), source_size=size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "model", "preset", "photo":
        parser.add_argument(name, metavar=name.upper())
    parser.add_argument("-o", "--output", default="faces.png", help="the picture to write (default: %(default)s)")
    arguments = parser.parse_args()

    onnxruntime.set_default_logger_severity(3)  # These models come with dozens of harmless warnings.
    photo = priorbox.read_photo(arguments.photo)
    faces, picture = find_faces(arguments.model, arguments.preset, photo), Image.fromarray(photo)
    for box, score in zip(faces.boxes.tolist(), faces.scores, strict=True):
        print("face at ({:.1f}, {:.1f}, {:.1f}, {:.1f}), score {:.5f}".format(*box, score))
        ImageDraw.Draw(picture).rectangle(box, outline="lime", width=max(2, picture.width // 300))
    picture.save(arguments.output)
    print(f"drew {len(faces)} face(s) in {arguments.output}")
