"""Priors from a model's own file. The photo of these tests is twice as large as the input of 64 x 96."""

import json
import pickle
import re
import zipfile

import flatbuffers
import numpy as np
import onnx
import onnxruntime
import pytest
import yaml
from helpers import empty_frame, outcome
from models import NAMES, one_object, save_onnx, ultralytics
from onnx import helper

import priorbox

BOX = [[56, 44, 136, 84]]
FINISHED = np.float32([[[28, 22, 68, 42, 0.9, 1], *[[0] * 6] * 125]])
SCALE = np.float32([96, 64, 96, 64])


def found_by(priors, outputs):
    return priorbox.Postprocessor(priors)(outputs, source_size=(128, 192))


def assert_finds_the_dog(priors, outputs):
    for same in priors, pickle.loads(pickle.dumps(priors)):
        found = found_by(same, outputs)
        np.testing.assert_allclose(found.boxes, BOX, atol=0.5)
        assert (found.names, same.inputs, len(same.exports)) == (["dog"], priors.inputs, 1)
    return found


def in_fractions(output, axis=1):
    output = output.copy()
    np.moveaxis(output, axis, -1)[..., :4] /= SCALE
    return output


V5 = np.insert(one_object(378), 4, 1, axis=1).transpose(0, 2, 1)
QUERIES = in_fractions(one_object(100)).transpose(0, 2, 1)
ONNX = {
    "one-to-many": (one_object(), {}),
    "P2": (one_object(510), {}),
    "P6": (one_object(128), {"stride": 64}),
    "one-to-one": (FINISHED, {"end2end": True}),
    "one-to-one, before the flag": (FINISHED, {"version": "8.3.0", "args": {"nms": False}}),
    "nms=True": (FINISHED, {"args": {"nms": True}}),
    "RT-DETR": (in_fractions(np.float32([[[48, 32, 40, 20, 0.9, 1]] + [[0] * 6] * 99]), 2), {"head": "RTDETRDecoder"}),
    "RT-DETR with every score": (QUERIES, {"version": "8.3.0", "description": "Ultralytics rtdetr-l model"}),
}


@pytest.mark.parametrize("case", ONNX)
def test_ultralytics_onnx_and_its_session(case, tmp_path):
    output, more = ONNX[case]
    path = save_onnx(tmp_path / "BEST.ONNX", [output], ultralytics(**more))
    for source in path, onnxruntime.InferenceSession(path):
        priors = priorbox.load(source)
        assert (priors.image_size, priors.names) == ((64, 96), tuple(NAMES.values()))
        assert_finds_the_dog(priors, [output])


@pytest.mark.parametrize("names", [NAMES, list(NAMES.values())])
def test_yolov5(names, tmp_path):
    assert_finds_the_dog(priorbox.load(save_onnx(tmp_path / "m.onnx", [V5], {"stride": 32, "names": names})), [V5])


@pytest.mark.parametrize("columns", [2, 3])
def test_keypoints_are_told_from_classes(columns, tmp_path):
    output = one_object(more=[30, 20, 0.8][:columns] * 4)
    path = save_onnx(tmp_path / "m.onnx", [output], ultralytics(task="pose", kpt_shape=[4, columns]))
    found = assert_finds_the_dog(priorbox.load(path), [output])
    assert (found.keypoints.tolist(), found.visibility is None) == ([[[60, 40]] * 4], columns == 2)


def test_dynamic_sizes(tmp_path):
    level_maps = [helper.make_node("Reshape", ["images", "shape"], [f"level{k}"]) for k in range(4)]
    join = helper.make_node("Concat", [f"level{k}" for k in range(4)], ["head"], axis=2)
    open_sides = {"image": ("batch", 3, "height", "width"), "declared": [("batch", 7, "anchors")]}
    path = save_onnx(tmp_path / "m.onnx", [one_object()], ultralytics(), **open_sides)
    assert [len(priorbox.load(path, image_size=size)) for size in (None, 640)] == [126, 8400]
    path = save_onnx(path, [one_object()], ultralytics(), nodes=[*level_maps, join], **open_sides)
    assert len(priorbox.load(path)) == 510
    with pytest.raises(ValueError, match="image_size is .640, 640., but the model takes only 64 x 96"):
        priorbox.load(save_onnx(path, [one_object()], ultralytics()), image_size=640)


def save_tflite(path, image, outputs, appended):
    """A port is a shape, the number of its type, and a scale and zero point or None. The graph has no operations."""
    b = flatbuffers.Builder()

    def table(*offsets, kind=None):
        b.StartObject(len(offsets))
        for slot, offset in enumerate(offsets):
            b.PrependUOffsetTRelativeSlot(slot, offset, 0)
        if kind:
            b.PrependInt8Slot(1, kind, 0)
        return b.EndObject()

    def tables(offsets):
        b.StartVector(4, len(offsets), 4)
        for offset in offsets[::-1]:
            b.PrependUOffsetTRelative(offset)
        return b.EndVector()

    def numbers(values, dtype=np.int32):
        return b.CreateNumpyVector(np.array(values, dtype))

    def tensor(shape, kind, scale):
        scale = table(0, 0, numbers(scale[:1], np.float32), numbers(scale[1:], np.int64)) if scale else 0
        return table(numbers(shape), 0, 0, 0, scale, kind=kind)

    tensors = tables([tensor(*port) for port in (image, *outputs)])
    b.Finish(table(0, 0, tables([table(tensors, numbers([0]), numbers(range(1, len(outputs) + 1)))])), b"TFL3")
    path.write_bytes(b.Output())
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, text in appended.items():
            archive.writestr(name, text)
    return path


NCHW, NHWC = (1, 3, 64, 96), (1, 64, 96, 3)
POSE = {"task": "pose", "kpt_shape": [1, 2]}
TFLITE = {
    "LiteRT": (NCHW, in_fractions(one_object()), {}),
    "LiteRT, one-to-one": (NCHW, FINISHED, {"end2end": True}),
    "one-to-one": (NHWC, in_fractions(FINISHED, 2), {"version": "8.3.0"}),
    "boxes in pixels": (NHWC, one_object(), {"version": "8.0.138"}),
    "keypoints in pixels": (NHWC, in_fractions(one_object(more=[48, 16])), {"version": "8.3.25", **POSE}),
    "keypoints in fractions": (NHWC, in_fractions(one_object(more=[0.5, 0.25])), {"version": "8.3.26", **POSE}),
}


@pytest.mark.parametrize("case", TFLITE)
def test_ultralytics_tflite(case, tmp_path):
    image, output, more = TFLITE[case]
    appended = (
        {"metadata.json": json.dumps(ultralytics(**more))}
        if image == NCHW
        else {"temp_meta.txt": str(ultralytics(**more))}
    )
    priors = priorbox.load(save_tflite(tmp_path / "m.tflite", (image, 0, None), [(output.shape, 0, None)], appended))
    found = assert_finds_the_dog(priors, [output])
    assert found.keypoints is None or found.keypoints.tolist() == [[[96, 32]]]
    assert priorbox.Postprocessor(priors).prepare(np.zeros((9, 9, 3), np.uint8)).shape == image


def test_integers_need_no_wrapping(tmp_path):
    output, scale = np.rint(in_fractions(one_object()) * 240 - 128).astype(np.int8), (1 / 240, -128)
    ports = (NHWC, 9, (1 / 255, -128)), [(output.shape, 9, scale)]
    priors = priorbox.load(save_tflite(tmp_path / "m.tflite", *ports, {"temp_meta.txt": str(ultralytics())}))
    assert_finds_the_dog(priors, [output])
    images = priorbox.Postprocessor(priors).prepare(np.full((64, 96, 3), 200, np.uint8))
    assert (images.dtype, np.unique(images).tolist()) == (np.int8, [72])


OPENVINO = """<net><layers><layer type="Parameter"><output><port precision="FP32">{}</port></output></layer>
<layer type="Result"><input><port>{}</port></input></layer></layers></net>"""


@pytest.mark.parametrize("rows", [126, 510])
def test_folders(rows, tmp_path):
    graphs = {
        "best.xml": OPENVINO.format(*("".join(f"<dim>{n}</dim>" for n in shape) for shape in (NCHW, (1, 7, rows)))),
        "model.ncnn.param": f"7767517\r\n2 2\r\nMemoryData pnnx_0 0 1 19 0={rows} 1=1\r\n",
    }
    for name, text in graphs.items():
        (folder := tmp_path / name.replace(".", "_")).mkdir()
        (folder / name).write_text(text)
        (folder / "metadata.yaml").write_text(yaml.dump(ultralytics()), "utf-8-sig", newline="\r\n")
        for source in folder, folder / name:
            assert_finds_the_dog(priorbox.load(source), one_object(rows)[0 if "ncnn" in name else ...])
    with pytest.raises(ValueError, match="must hold one OpenVINO .xml or NCNN .param file, and it has 0"):
        priorbox.load(tmp_path)


def zeros(*shapes):
    return [np.zeros(shape, np.float32) for shape in shapes]


def test_a_model_without_metadata(tmp_path, cli):
    path = save_onnx(tmp_path / "m.onnx", zeros((1, 126, 12)))
    with pytest.raises(ValueError, match=r"does not say what it is; pass preset=.*\(1, 126, 12\).*yolox"):
        priorbox.load(path)
    assert "yolox" in priorbox.presets_for(path) and "scrfd" not in priorbox.presets_for(path)
    assert "\nyolox " in cli("identify", path)[1]
    priors = priorbox.load(path, preset="yolox")
    assert (priors.image_size, priors.num_classes, priors.inputs.channels) == ((64, 96), 7, "bgr")
    with pytest.raises(ValueError, match=r"(?s)does not fit that preset.*The presets that fit: .*yolox"):
        priorbox.load(path, preset="scrfd")


def test_a_dynamic_model_may_state_the_rows_of_another_size(tmp_path):
    outputs = zeros(*((rows, columns) for columns in (1, 4, 10) for rows in (12800, 3200, 800)))
    priors = priorbox.load(
        save_onnx(tmp_path / "m.onnx", outputs, image=(1, 3, "?", "?")), preset="scrfd", image_size=320
    )
    assert (len(priors), list(priors.exports)) == (4200, ["onnx"])


def test_names_tell_boxes_from_four_scores(tmp_path):
    offsets, scores = zeros((1, 8732, 4), (1, 8732, 4))
    scores[0, :, 0], scores[0, 100] = 1, (0, 0, 1, 0)
    path = save_onnx(tmp_path / "m.onnx", {"scores": scores, "boxes": offsets}, image=(1, 3, 300, 300))
    assert priorbox.Postprocessor(priorbox.load(path, preset="ssd300"))([scores, offsets]).labels.tolist() == [2]


def test_a_model_with_its_own_nms_is_named_as_such(tmp_path):
    path = save_onnx(
        tmp_path / "m.onnx", zeros((9, 8)), nodes=[helper.make_node("NonMaxSuppression", ["a", "b"], ["c"])]
    )
    for preset in None, "yolov7":
        with pytest.raises(ValueError, match="holds its own post-processing"):
            priorbox.load(path, preset=preset)


def test_damaged_and_foreign_files(tmp_path):
    whole = save_onnx(tmp_path / "m.onnx", [one_object()], ultralytics()).read_bytes()
    for data in [b"<html>Not found</html>", *(whole[:cut] for cut in range(0, len(whole) - 1, 97))]:
        (tmp_path / "m.onnx").write_bytes(data)
        with pytest.raises(ValueError, match="m.onnx: "):
            priorbox.load(tmp_path / "m.onnx")
    (tmp_path / "best.pt").write_bytes(b"PK")
    with pytest.raises(ValueError, match="export it to ONNX"):
        priorbox.load(tmp_path / "best.pt")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"names": "__import__('os').getcwd()"}, "names must be a Python literal"),
        ({"names": "[" * 5000}, "names must be a Python literal"),
        ({"names": "[" + "1," * 600_000 + "]"}, "above the limit of 1 MiB"),
        ({"names": {0: "a", 1: "b", 2: "c", 3: "d"}}, "columns"),
        ({"names": 3}, "names must have a text"),
        ({"task": "classify"}, "the model's task must be"),
        ({"stride": 8}, "no strides up to 8 give the model's 126 rows"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_metadata(more, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        priorbox.load(save_onnx(tmp_path / "m.onnx", [one_object()], ultralytics() | more))


def test_the_values_overrule_the_metadata(tmp_path):
    output = in_fractions(one_object())
    priors = priorbox.load(save_onnx(tmp_path / "m.onnx", [output], ultralytics()))
    assert_finds_the_dog(priors, [output])
    with pytest.raises(ValueError, match="look like fractions"):
        priorbox.Postprocessor(priors, "onnx")([output])


def test_a_header_never_holds_a_guess(tmp_path, cli):
    output = empty_frame(priorbox.preset("yolov8").resize((64, 96))).T[None]
    path = save_onnx(tmp_path / "m.onnx", [in_fractions(output)])
    with pytest.raises(ValueError, match="fit the exports 'onnx' and 'tflite'"):
        priorbox.export_header(priorbox.load(path, preset="yolov8"), tmp_path / "m.h")
    for source in [path, "--preset", "yolov8"], [save_onnx(tmp_path / "n.onnx", [in_fractions(output)], ultralytics())]:
        assert cli("export", *source, "-o", tmp_path / "m.h")[0] == 0
        assert "1, /* decoded */\n    0, /* format */\n    1, /* normalized */" in (tmp_path / "m.h").read_text()
    assert (
        "look like fractions"
        in cli("export", path, "--preset", "yolov8", "--export", "onnx", "-o", tmp_path / "m.h")[2]
    )


def test_a_graph_without_a_scale_gives_boxes_in_its_input(tmp_path):
    boxes, scores = zeros((1, 126, 4), (1, 126, 2))
    boxes[0, 7], scores[0, 7, 1] = (28, 22, 68, 42), 0.9
    priors = priorbox.load(save_onnx(tmp_path / "m.onnx", [boxes, scores]), preset="ppyoloe")
    assert priorbox.Postprocessor(priors, letterbox=True)([boxes, scores], source_size=(128, 192)).boxes.tolist() == BOX


def test_collapsed_scores_are_refused_at_once(tmp_path):
    path = save_onnx(tmp_path / "m.onnx", [one_object()], ultralytics())
    model = onnx.load(path)
    model.graph.node[0].CopyFrom(helper.make_node("QuantizeLinear", ["stored_output0", "step"], ["integers"]))
    model.graph.node.append(helper.make_node("DequantizeLinear", ["integers", "step"], ["output0"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(2.55), "step"))
    model.producer_name = "onnx.quantize"
    onnx.save(model, path)
    for source in path, onnxruntime.InferenceSession(path):
        with pytest.raises(ValueError, match="steps of 2.55, which cannot hold a probability.*priorbox trim"):
            priorbox.load(source)


def test_raw_maps_under_the_metadata_of_a_pose_model(tmp_path):
    maps = zeros(*((1, 64 + 3 + 15, 64 // stride, 96 // stride) for stride in (8, 16, 32)))
    path = save_onnx(tmp_path / "m.onnx", maps, ultralytics(task="pose", kpt_shape=[5, 3]))
    for preset in None, "yolov8_pose":
        assert priorbox.Postprocessor(priorbox.load(path, preset=preset))([m - 9 for m in maps]).keypoints.shape == (
            0,
            5,
            2,
        )
    assert priorbox.presets_for(path) == ["yolov8_pose", "yolo26_pose"]
    with pytest.raises(ValueError, match="its metadata has the task 'pose'"):
        priorbox.load(path, preset="yolov8_obb")


def test_a_pose_preset_takes_the_files_number_of_points(tmp_path):
    output = one_object(classes=1, label=0, more=[30, 20, 0.8] * 5)
    priors = priorbox.load(save_onnx(tmp_path / "m.onnx", [output]), preset="yolov8_pose")
    assert found_by(priors, [output]).keypoints.tolist() == [[[60, 40]] * 5]


def test_early_yolov8_and_yolov9_have_no_task(tmp_path):
    path = save_onnx(tmp_path / "m.onnx", [one_object()], {"stride": 32, "names": NAMES})
    assert_finds_the_dog(priorbox.load(path), [one_object()])


@pytest.mark.parametrize("version", ["8.4.1", "8.4.46"])
def test_rtdetr_with_two_classes(version, tmp_path):
    output = in_fractions(one_object(100, classes=2)).transpose(0, 2, 1)
    metadata = ultralytics(names=["person", "dog"], head="RTDETRDecoder", version=version)
    assert_finds_the_dog(priorbox.load(save_onnx(tmp_path / "m.onnx", [output], metadata)), [output])


def test_yolov5s_prototypes_have_their_channels_first_in_tflite(tmp_path):
    rows, prototypes = np.pad(in_fractions(V5, 2), [(0, 0), (0, 0), (0, 32)]), np.ones((1, 32, 16, 24), np.float32)
    ports, metadata = [(rows.shape, 0, None), (prototypes.shape, 0, None)], str({"stride": 32, "names": NAMES})
    priors = priorbox.load(save_tflite(tmp_path / "m.tflite", (NHWC, 0, None), ports, {"meta.txt": metadata}))
    assert len(assert_finds_the_dog(priors, [rows, prototypes]).masks) == 1


@pytest.mark.parametrize("image", [NCHW, ("batch", 3, 224, 224), ("batch", 3, "height", "width")])
def test_a_classifier_fits_no_preset(image, tmp_path):
    assert (
        priorbox.presets_for(save_onnx(tmp_path / "m.onnx", zeros((1, 8)), image=image, declared=[(image[0], 8)])) == []
    )


def test_a_damaged_input_size_is_refused_at_once(tmp_path):
    path = save_onnx(tmp_path / "m.onnx", zeros((1, 126, 12)), image=(1, 3, 1_048_832, 96))
    for call in priorbox.load, priorbox.presets_for:
        with pytest.raises(ValueError, match="above the limit of 16,384"):
            call(path)


def test_a_damaged_tflite_file_is_called_so(tmp_path):
    path = save_tflite(
        tmp_path / "m.tflite", (NHWC, 0, None), [((1, 7, 126), 0, None)], {"meta.txt": str(ultralytics())}
    )
    whole, messages = path.read_bytes(), []
    for cut in range(8, len(whole), 3):
        path.write_bytes(whole[:cut] + whole[cut + 40 :])
        messages.append(outcome(lambda: priorbox.load(path) and ""))
    assert sum("damaged" in message for message in messages) > 20
    assert not [
        message
        for message in messages
        if re.search("seek|buffer is|bad number|offset must", message) and "damaged" not in message
    ]
