"""`Detector` on small made-up models. `peers/test_real_models.py` has the trained ones."""

import sys
import tracemalloc

import numpy as np
import onnx
import onnxruntime
import pytest
from models import one_object, save_onnx, ultralytics
from onnx import helper

import priorbox
from priorbox import Detector
from priorbox._run.sizing import fit_photo

PHOTO, BOX = np.zeros((128, 192, 3), np.uint8), [[56, 44, 136, 84]]


@pytest.fixture
def model(tmp_path):
    return save_onnx(tmp_path / "m.onnx", [one_object()], ultralytics())


class Spy(onnxruntime.InferenceSession):
    """It keeps what it was fed, and returns what `outputs` makes of that."""

    def __init__(self, path, outputs=None):
        super().__init__(path)
        self.feeds, self.outputs = [], outputs

    def run(self, names, feed):
        self.feeds.append({name: array.shape if array.ndim == 4 else array for name, array in feed.items()})
        return self.outputs(feed["images"]) if self.outputs else super().run(names, feed)


def open_model(folder, preset="yolov8", image=("n", 3, "h", "w")):
    path = save_onnx(folder / "open.onnx", [one_object(8400)], ultralytics((640, 640)), image)
    priors = priorbox.preset(preset)
    return Spy(path, lambda x: [one_object(len(priors.resize(x.shape[2:])), box=(9, 9, 8, 8)).repeat(len(x), 0)])


def test_each_kind_of_model_and_of_frame(model, tmp_path):
    priorbox.save_photo(PHOTO, tmp_path / "photo.png")
    frames = [(PHOTO, {}), (PHOTO[..., 0], {}), (tmp_path / "photo.png", {"bgr": True})]
    frames += [(np.zeros((192, 192), np.uint8), {"yuv": "nv12"}), (PHOTO[..., :2], {"yuv": "uyvy"})]
    for source in model, str(model), onnx.load(model), onnxruntime.InferenceSession(model):
        for frame, options in frames:
            found = Detector(source)(frame, **options)
            assert (found.boxes.tolist(), found.names) == (BOX, ["dog"])


def test_options_for_one_call_and_classes_by_name(model):
    detector = Detector(model, score_threshold=0.95)
    assert [len(detector(PHOTO, **given)) for given in ({}, {"score_threshold": 0.5}, {})] == [0, 1, 0]
    for classes, count in (["dog"], 1), ("dog", 1), (["person"], 0), ([0, "dog"], 1), ([], 0):
        assert len(detector(PHOTO, score_threshold=0.5, classes=classes)) == count
    with pytest.raises(ValueError, match=r"no class named 'dgo'.*dog"):
        detector(PHOTO, classes=["dgo"])
    with pytest.raises(TypeError, match="no option 'conf'"):
        Detector(model, conf=0.5)


def test_a_uint8_model_scales_its_own_pixels(model):
    proto = onnx.load(model)
    proto.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    assert priorbox.Postprocessor(Detector(proto).priors).prepare(PHOTO + 200).max() == 200


def test_a_letterbox_for_one_call(model):
    assert Detector(model)(PHOTO[:64], letterbox=False).boxes.tolist() == [[56, 22, 136, 42]]


def test_an_export_of_your_own(tmp_path):
    path = save_onnx(tmp_path / "m.onnx", [np.zeros(9, np.float32), one_object()])
    export = priorbox.Outputs([None, {"offsets": None, "scores": None}], decoded="cxcywh")
    assert Detector(path, preset="yolov8", export=export)(PHOTO).boxes.tolist() == BOX


def test_a_checkpoint_is_named_as_such():
    with pytest.raises(ValueError, match="a checkpoint is a pickle"):
        Detector("best.pt")


def test_names(tmp_path):
    path = save_onnx(tmp_path / "m.onnx", [one_object(classes=80, label=16)])
    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(b"c%d" % k for k in range(80)) + b"\r\n\r\n")
    for names, expected in (None, None), ("coco", ["dog"]), (tmp_path / "names.txt", ["c16"]), (["a"] * 80, ["a"]):
        assert Detector(path, preset="yolov8", names=names)(PHOTO).names == expected
    for names, message in ("voc", "20 entries, but the model has 80"), (["a"] * 81, "background"), ("cocoo", "'coco'"):
        with pytest.raises(ValueError, match=message):
            Detector(path, preset="yolov8", names=names)
    with pytest.raises(ValueError, match="pass names="):
        Detector(path, preset="yolov8", classes=["dog"])


@pytest.mark.parametrize(
    ("photo", "size"),
    [((1080, 1920), (384, 640)), ((1920, 1080), (640, 384)), ((50, 50), (640, 640)), ((1, 999), (32, 640))],
)
def test_an_open_size_is_the_smallest_that_holds_the_photo(photo, size, tmp_path):
    session, frame = open_model(tmp_path), np.zeros(photo, np.uint8)
    Detector(session)(frame), Detector(session, image_size=640)(frame), Detector(session, letterbox=False)(frame)
    assert [feed["images"][2:] for feed in session.feeds] == [size, (640, 640), (640, 640)]


def test_a_batch_of_mixed_sizes_keeps_its_order(tmp_path):
    detector = Detector(session := open_model(tmp_path))
    frames = [np.zeros(size, np.uint8) for size in [(90, 160), (99, 99), (180, 320)] * 6]
    found = detector.batch(iter(frames))
    assert [feed["images"][0] for feed in session.feeds] == [11, 5, 1, 1]
    assert [each.boxes.tolist() for each in found] == [detector(frame).boxes.tolist() for frame in frames]
    assert detector.batch([]) == []
    with pytest.raises(TypeError, match="for one photo"):
        detector.batch(PHOTO)


def test_a_fixed_batch(tmp_path):
    detector = Detector(save_onnx(tmp_path / "m.onnx", [one_object().repeat(2, 0)], ultralytics(), (2, 3, 64, 96)))
    found = [detector(PHOTO), *detector.batch([PHOTO, PHOTO[::2, ::2], PHOTO])]
    assert [each.boxes[0, 0] for each in found] == [56, 56, 28, 56]


def test_many_sizes_take_bounded_memory(tmp_path):
    detector = Detector(session := open_model(tmp_path))
    tracemalloc.start()
    held = []
    for start in 100, 400:
        for side in range(start, start + 300):
            detector(np.zeros((side, 300), np.uint8), score_threshold=side / 1000)
        session.feeds.clear()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held) < 8e6  # An input has 5 MB.


def with_input(path, name):
    model = onnx.load(path)
    model.graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, 2)))
    onnx.save(model, path)
    return path


def test_paddles_scale_factor_is_fed_and_other_inputs_are_refused(tmp_path):
    boxes, scores = np.tile(np.float32(BOX), (1, 126, 1)), one_object()[:, 4:]
    session = Spy(with_input(path := save_onnx(tmp_path / "m.onnx", [boxes, scores]), "scale_factor"))
    assert Detector(session, preset="ppyoloe")(PHOTO[:, :150]).boxes.tolist() == BOX
    np.testing.assert_allclose(session.feeds[0]["scale_factor"], [[64 / 128, 96 / 150]])
    with pytest.raises(ValueError, match="the input 'state' beside its image"):
        Detector(with_input(path, "state"), preset="ppyoloe")


def test_it_starts_from_the_threshold_of_the_demo(tmp_path):
    priors = priorbox.preset("nanodet_plus").resize((64, 96))
    output = np.zeros((1, len(priors), 33), np.float32)
    output[0, [0, 90], 0] = 0.2, 0.4
    path = save_onnx(tmp_path / "m.onnx", [output])
    priorbox.save(priors, tmp_path / "saved.json")
    own = priors.replace(detect_options=priors.detect_options | {"score_threshold": 0.1})
    assert [len(Detector(path, preset=p)(PHOTO)) for p in ("nanodet_plus", tmp_path / "saved.json", own)] == [1, 1, 2]
    assert (
        len(priorbox.Postprocessor(priors)(output))
        == len(Detector(path, preset=priors, score_threshold=0.05)(PHOTO))
        == 2
    )


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((192, 192, 3), {"yuv": "nv12"}, r"frame must be \(height \* 3 // 2, width\) for yuv='nv12'"),
        ((192, 191), {"yuv": "i420"}, "even height and width"),
        ((193, 192), {"yuv": "nv21"}, "rows that divide by 3"),
        ((128, 192), {"yuv": "yuyv"}, r"\(height, width, 2\)"),
        ((128, 191, 2), {"yuv": "uyvy"}, "even width"),
        ((128, 192, 2), {}, "pass yuv='yuyv'"),
        ((192 * 192,), {"yuv": "nv12"}, "for yuv='nv12', got"),
        ((192, 192), {"yuv": "yv12"}, "yuv must be"),
        ((192, 192), {"yuv": "nv12", "bgr": True}, "either bgr or yuv"),
        ((0, 192), {"yuv": "nv12"}, "from 1 to"),
    ],
)
def test_bad_frames(shape, options, message, model):
    with pytest.raises(ValueError, match=message):
        Detector(model)(np.zeros(shape, np.uint8), **options)
    with pytest.raises(TypeError, match=r"frames\[1\] must be uint8"):
        Detector(model).batch([PHOTO, np.float32(PHOTO)])


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("m.onnx", "onnxruntime", "detect"),
        ("m.tflite", "ai_edge_litert.interpreter", "litert"),
        ("m.xml", "openvino", "openvino"),
        ("m.param", "ncnn", "ncnn"),
    ],
)
def test_a_missing_runtime_is_named(name, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=rf"priorbox\[{extra}\]"):
        Detector(name)


def test_a_description_inside_the_file(tmp_path, cli):
    plain, path = save_onnx(tmp_path / "m.onnx", [one_object()], {"license": "MIT"}), tmp_path / "described.onnx"
    priorbox.save(priorbox.preset("yolov8").replace(names=["a", "b", "c"]), path, model=plain)
    priorbox.save(priorbox.load(path, names=["a", "é\n", "c"]), path, model=path)
    assert [entry.key for entry in onnx.load(path).metadata_props] == ["license", "priorbox"]
    for source in path, onnxruntime.InferenceSession(path):
        found = Detector(source)(PHOTO)
        assert (found.boxes.tolist(), found.names) == (BOX, ["é\n"])
    assert cli("info", path)[0] == cli("export", path, "-o", tmp_path / "m.h")[0] == 0
    with pytest.raises(ValueError, match="does not fit"):
        priorbox.save(priorbox.preset("scrfd"), tmp_path / "wrong.onnx", model=plain)
    assert not (tmp_path / "wrong.onnx").exists()


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"version": 99}', "[" * 100_000])
def test_a_damaged_description(text, tmp_path):
    with pytest.raises(ValueError, match="its metadata 'priorbox'"):
        priorbox.load(save_onnx(tmp_path / "m.onnx", [one_object()], {"priorbox": text}))


def test_a_grey_model(tmp_path):
    session = Spy(save_onnx(tmp_path / "m.onnx", [one_object()], ultralytics(), (1, 1, 64, 96)))
    assert (Detector(session)(PHOTO).boxes.tolist(), session.feeds) == (BOX, [{"images": (1, 1, 64, 96)}])
    with pytest.raises(TypeError, match="call batch"):
        Detector(session)([PHOTO])


def test_cocos_names_with_their_gaps():
    names = priorbox.load(priorbox.preset("ssd300").replace(num_classes=90).to_dict(), names="COCO").names
    assert [names[number - 1] for number in (11, 13, 18, 90)] == ["fire hydrant", "stop sign", "dog", "toothbrush"]


@pytest.mark.parametrize(
    ("preset", "is_open", "photo", "fit"),
    [
        ("yunet", True, (700, 1000), ((704, 1024), "pad")),
        ("yunet", False, (300, 400), ((640, 640), "pad")),
        ("yunet", False, (700, 400), ((640, 640), "top_left")),
        ("yolov8", True, (1153, 1920), ((384, 640), (0, 0, 384, 640))),  # Fitted again, it would be 639 wide.
        ("yolov8", True, (1080, 1920), ((384, 640), "center")),
        ("torchvision_fcos", True, (400, 1088), ((512, 1088), "top_left")),
    ],
)
def test_the_input_that_a_photo_gets(preset, is_open, photo, fit):
    priors = priorbox.preset(preset)
    assert fit_photo(priors, (is_open, is_open), priors.detect_options["letterbox"], photo) == fit
