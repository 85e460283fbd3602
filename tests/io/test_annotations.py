import json
import re
import sys

import numpy as np
import pytest
from PIL import Image

import priorbox

BOXES = [[10, 20, 50, 80], [100, 0, 200, 50]]  # In an image of 100 x 200.
COCO = {
    "images": [{"id": 0, "height": 100, "width": 200}, {"id": "empty", "height": 5, "width": 5}],
    "categories": [{"id": 0, "name": "dog"}, {"id": 9, "name": "caf\N{LATIN SMALL LETTER E WITH ACUTE}"}],
    "annotations": [
        {"image_id": 0, "category_id": 0, "bbox": [10, 20, 40, 60], "segmentation": {}},
        {"image_id": "0", "category_id": "9", "bbox": [100, 0, "100", 50], "iscrowd": "0"},
        {"image_id": 0, "category_id": 9, "bbox": [0, 0, 9, 9], "iscrowd": 1.0},
        {"image_id": 0, "category_id": 9, "bbox": [5, 5, -2, 9], "iscrowd": None},
    ],
}
VOC = """<annotation>
<size><width>200</width><height>100</height></size>
<object><name>dog</name>
  <part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>
  <bndbox><xmax>50</xmax><xmin> 10.0 </xmin><ymin>20</ymin><ymax>80</ymax></bndbox></object>
<object><name>caf\N{LATIN SMALL LETTER E WITH ACUTE}</name><difficult>1</difficult>
  <bndbox><xmin>100</xmin><ymin>0</ymin><xmax>200</xmax><ymax>50</ymax></bndbox></object>
</annotation>
"""
YOLO = "0 0.15 0.5 0.2 0.6\n\n# a comment\n1.0\t.75 0.25 5e-1 0.5 \n"
NAMES = [category["name"] for category in COCO["categories"]]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("L", (200, 100)).save(folder / name)
        else:
            (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("files", "path", "options"),
    [
        ({"a.JSON": json.dumps(COCO, indent=1, ensure_ascii=False)}, "a.JSON", {}),
        ({"Annotations/a.XML": VOC, "ImageSets/main.txt": "a", "Annotations/._a.xml": "?"}, "", {}),
        ({"a.xml": VOC.replace("object>", "Object>"), "classes.txt": "dog"}, "", {}),
        ({"test.txt": YOLO, "train.txt": "a.jpg", "obj.names": "\n".join(NAMES)}, "", {"image_size": (100, 200)}),
    ],
)
def test_each_format_gives_the_same_boxes(tmp_path, saved, files, path, options):
    write(tmp_path, {name: saved(text) for name, text in files.items()})
    data = priorbox.read_annotations(tmp_path / path, **options)
    np.testing.assert_allclose(data.boxes, BOXES, atol=1e-9)
    assert data.image_sizes[0].tolist() == [100, 200]
    assert [data.class_names[label] for label in data.labels] == NAMES


def test_crowds_and_degenerate_boxes_are_counted(tmp_path):
    data = priorbox.read_annotations(write(tmp_path, {"a.json": json.dumps(COCO)}) / "a.json")
    assert (len(data), data.crowds, data.degenerate, data[1].crowds, data[::-1].starts.tolist()) == (
        2,
        1,
        1,
        0,
        [0, 0, 2],
    )


@pytest.mark.parametrize(("photos", "option"), [("labels/train", None), ("images/train", None), ("other", "other")])
def test_yolo_sizes_come_from_the_upright_images(tmp_path, photos, option):
    write(tmp_path, {"labels/train/a.b.txt": YOLO, "labels/train/empty.txt": "", f"{photos}/.keep": ""})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200)).save(tmp_path / photos / "a.b.JPG", exif=exif)
    Image.new("RGB", (7, 5)).save(tmp_path / photos / "empty.png")
    data = priorbox.read_annotations(tmp_path, images=option and tmp_path / option)
    assert (data.image_sizes.tolist(), data.sizes_from) == ([[100, 200], [5, 7]], "the images")


def coco_with(**changes):
    return json.dumps(COCO | {"annotations": [COCO["annotations"][0], COCO["annotations"][1] | changes]})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{\n"images": [,', "line 2"),
        ("a.json", "[]", "'images'"),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.json", json.dumps(COCO | {"images": [{"id": 0, "height": 1}]}), r"images\[0\]: .*no image size"),
        ("a.xml", VOC[:80], "line 3"),
        ("a.xml", "<net/>", "<annotation>"),
        ("a.xml", VOC.replace("<width>200", "<width>0"), "no image size"),
        ("a.txt", "0 15 50 20 60", "line 1: .*not pixels"),
        ("a.txt", "dog 0.1 0.1 0.1 0.1", "line 1: the class"),
        ("a.txt", "0,0.1,0.1,0.1,0.1", "line 1: .*with spaces between"),
        ("a.csv", "", "expected a COCO"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_named_with_the_place(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        priorbox.read_annotations(write(tmp_path, {name: text}) / name, image_size=9 if name == "a.txt" else None)


@pytest.mark.parametrize(
    ("files", "boxes", "message"),
    [
        ({"a.json": coco_with(image_id=7)}, 1, r"a.json: annotations\[1\]: no image has the id 7"),
        ({"a.json": coco_with(bbox=[1, 2, 3])}, 1, r"annotations\[1\]: bbox"),
        ({"a.json": coco_with(iscrowd="no")}, 1, r"annotations\[1\]: iscrowd"),
        ({"a.json": coco_with(category_id=None)}, 1, r"annotations\[1\]: category_id"),
        ({"a.xml": VOC.replace("<ymax>50</ymax>", "")}, 1, "a.xml: object 2: .*ymax is missing"),
        ({"a.xml": VOC.replace("10.0", "10,5")}, 1, "object 1: .*xmin must be a number"),
        ({"a.xml": VOC, "b.xml": VOC[:80]}, 2, "b.xml: .*line 3"),
        ({"a.txt": YOLO + "0 0.1 0.1 0.2", "a.png": None}, 2, "a.txt: line 5: expected class"),
        ({"a.txt": YOLO, "a.png": None, "b.txt": YOLO}, 2, "b.txt: .*no image with this name"),
    ],
)
def test_a_bad_record_costs_only_itself(tmp_path, cli, files, boxes, message):
    data = priorbox.read_annotations(write(tmp_path, files))
    assert (len(data.boxes), len(data.skipped)) == (boxes, 1)
    assert re.search(message, data.skipped[0])
    assert re.search(message, cli("coverage", "ssd300", tmp_path)[1])


POLYGONS = "0 0.05 0.2 0.25 0.3 0.1 0.8\n1 0.5 0 1 0 1 0.5 0.5 0.5\n"
POSES = "0 0.15 0.5 0.2 0.6 0.1 0.3 2 0 0 0\n1 0.75 0.25 0.5 0.5 0.6 0.1 1 0.9 0.4 2\n"
POINTS = "0 0.15 0.5 0.2 0.6 0.1 0.3 0.2 0.7\n1 0.75 0.25 0.5 0.5 0.6 0.1 0.9 0.4\n"
YAML = f"path: ../datasets/pets\ntrain: images/train\nnames:\n  0: dog\n  1: {NAMES[1]}\n"
ROBOFLOW = f"val: ../valid/images\nnc: 2\nnames: {NAMES}\n"
ULTRALYTICS = {"data.yaml": YAML, "images/train/a.png": None}
STRAY = {
    "README.roboflow.txt": "Pets - v1 2024",
    "requirements.txt": "",
    "a.data": "\0",
    "train2017.txt": "./images/a.png",
}
CVAT = f"""<annotations><version>1.1</version><image id="0" name="a.png" width="200" height="100">
<tag label="indoors"/><box label="dog" xtl="0" ytl="30" xbr="60" ybr="70" rotation="90"/>
<polygon label="{NAMES[1]}" points="100,0;200,20;150,50"/></image></annotations>"""
STUDIO = [
    {
        "type": "rectanglelabels",
        "original_width": 200,
        "original_height": 100,
        "value": value | {"rectanglelabels": [name]},
    }
    for name, percentages in zip(NAMES, [(5, 20, 20, 60), (50, 0, 50, 50)], strict=True)
    for value in [dict(zip(["x", "y", "width", "height"], percentages, strict=True))]
]
STUDIO_ELLIPSE = STUDIO[0] | {
    "value": {"x": 15, "y": 50, "radiusX": 15, "radiusY": 20, "rotation": 90, "ellipselabels": ["dog"]}
}
CVAT_ELLIPSE = re.sub("<box .*>", '<ellipse label="dog" cx="30" cy="50" rx="30" ry="20" rotation="90"/>', CVAT)
UNSIZED = COCO | {"images": [{"id": 0, "file_name": "images/a.png", "width": 0}]}


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (ULTRALYTICS | STRAY | {"labels/train/a.txt": POLYGONS}, ""),
        (ULTRALYTICS | {"labels/train/a.txt": POSES, "labels/other/a.txt": YOLO}, "data.yaml"),
        (ULTRALYTICS | {"labels/train/a.txt": POINTS}, "labels/train"),
        (STRAY | {"data.yaml": ROBOFLOW, "valid/images/a.png": None, "valid/labels/a.txt": YOLO}, ""),
        ({"data.yaml": ROBOFLOW, "valid/images/a.png": None, "valid/labels/a.txt": YOLO}, "data.yaml"),
        (STRAY | {"train/_annotations.coco.json": json.dumps(COCO), "notes.json": "{}"}, ""),
        ({"result.json": json.dumps(UNSIZED), "images/a.png": None}, "result.json"),
        ({"annotations.xml": CVAT}, ""),
        ({"annotations.xml": CVAT_ELLIPSE}, ""),
        ({"7.json": json.dumps({"data": {}, "annotations": [{"result": [STUDIO_ELLIPSE, STUDIO[1]]}]})}, ""),
        ({"instances.json": json.dumps(COCO), "image_info.json": json.dumps(COCO | {"annotations": []})}, ""),
        ({"data.yaml": f"names: {NAMES}", "train/images/a.png": None, "train/labels/a.txt": YOLO}, "data.yaml"),
        ({"export.json": json.dumps([{"annotations": [{"result": STUDIO}]}])}, ""),
        (
            {
                "VOC2007/Annotations/a.xml": VOC.replace(">200</w", ">0</w"),
                "VOC2007/JPEGImages/a.png": None,
                "VOC2007/ImageSets/Main/dog_train.txt": "000005 -1\n000007  1\n",
            },
            "",
        ),
        (
            {"obj.data": "names = data/obj.names", "obj.names": "\n".join(NAMES), "coco.names": "person\nbicycle"}
            | {"obj_train_data/test.001.txt": YOLO, "obj_train_data/test.001.png": None},
            "",
        ),
    ],
)
def test_sets_as_they_are_exported(tmp_path, files, path):
    data = priorbox.read_annotations(write(tmp_path, files) / path)
    np.testing.assert_allclose(data.boxes, BOXES, atol=1e-9)
    assert ([data.class_names[label] for label in data.labels], data.skipped) == (NAMES, ())


def test_what_is_not_read_of_label_studios_is_named(tmp_path):
    brush = STUDIO[0] | {"value": {"format": "rle", "rle": [0, 1], "brushlabels": ["dog"]}}
    write(tmp_path, {"full.json": json.dumps([{"annotations": [{"result": [brush, *STUDIO]}]}])})
    data = priorbox.read_annotations(tmp_path)
    assert len(data.boxes) == 2
    assert data.skipped == (f"{tmp_path / 'full.json'}: task 1: shape 1: a brush mask is not read as a box",)
    write(tmp_path, {"min.json": json.dumps([{"image": "a.png", "annotation_id": 1, "label": []}])})
    with pytest.raises(ValueError, match="JSON-MIN, which is not read; export as JSON"):
        priorbox.read_annotations(tmp_path / "min.json")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_are_followed_once(tmp_path):
    write(tmp_path, {"elsewhere/a.txt": YOLO, "set/labels/val/b.txt": YOLO})
    (tmp_path / "set/labels/train").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/labels/val/loop").symlink_to(tmp_path / "set/labels")
    assert len(priorbox.read_annotations(tmp_path / "set", image_size=100)) == 2


def test_boxes_that_cannot_be_used_are_counted(tmp_path):
    data = priorbox.read_annotations(write(tmp_path, {"a.json": coco_with(bbox=[np.inf, np.inf, -np.inf, -np.inf])}))
    assert (len(data.boxes), data.degenerate, data.skipped) == (1, 1, ())
    assert priorbox.Annotations([[*BOXES, [300, 0, 310, 9]]], (100, 200)).outside == 1
    with pytest.raises(ValueError, match="swapped"):
        priorbox.Annotations([BOXES], (200, 100))


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a.txt": YOLO}, {}, "a.txt: the labels carry no image size.*image_size="),
        ({"a.txt": YOLO, "a.jpg": "?"}, {}, "a.jpg: this is not an image"),
        ({"a.txt": YOLO, "b.xml": VOC}, {}, "both Pascal VOC and YOLO"),
        ({"b.xml": VOC}, {"image_size": 9}, "its own image sizes"),
        ({}, {}, "expected a COCO"),
        ({"a.txt": YOLO, "obj.names": "dog", "coco.names": "person"}, {"image_size": 9}, "different class names"),
        ({"a.json": json.dumps(COCO), "b.json": json.dumps(COCO)}, {}, "label the same images"),
    ],
)
def test_a_folder_is_not_guessed_at(tmp_path, files, options, message):
    with pytest.raises(ValueError, match=message):
        priorbox.read_annotations(write(tmp_path, files), **options)


@pytest.mark.parametrize(
    ("boxes", "sizes", "options", "message"),
    [
        ([BOXES, [[0, 0, 5, 5], [0, 0, np.nan, 1]]], 100, {}, r"boxes_per_image\[1\]\[1\]"),
        (BOXES, 100, {}, r"boxes_per_image\[0\] must have shape"),
        ([[[0.1, 0.1, 0.5, 0.5]]], 100, {}, "must be in pixels"),
        ([BOXES], [(5, 5), (5, 5)], {}, "image_sizes"),
        ([BOXES, []], [(5, 5), (5, 0)], {}, r"image_sizes\[1\]"),
        ([BOXES], 100, {"labels": [[1]]}, r"labels\[0\]"),
    ],
)
def test_bad_arrays(boxes, sizes, options, message):
    with pytest.raises(ValueError, match=message):
        priorbox.Annotations(boxes, sizes, **options)


@pytest.mark.parametrize(
    ("name", "images", "boxes", "crowds", "degenerate"),
    [
        ("coco_subset.json", 337, 2876, 19, 0),
        ("coco_val2017_79.json", 79, 624, 5, 0),
        ("taco.json", 1500, 4784, 0, 0),
        ("voc", 9, 27, 0, 0),
    ],
)
def test_real_files(reference, name, images, boxes, crowds, degenerate):
    data = priorbox.read_annotations(reference / "annotations" / name)
    assert (len(data), len(data.boxes) + crowds, data.crowds, data.degenerate) == (images, boxes, crowds, degenerate)


def test_real_single_points_are_degenerate(reference):
    assert priorbox.read_annotations(reference / "annotations" / "voc_bccd").degenerate == 2


def test_real_voc_and_yolo_agree(reference):
    voc = priorbox.read_annotations(reference / "annotations" / "voc")
    for k, path in enumerate(sorted((reference / "annotations" / "yolo").glob("*.txt"))):
        pair = voc[k], priorbox.read_annotations(path, image_size=voc.image_sizes[k])
        ours, theirs = (
            sorted(zip(map(d.class_names.get, d.labels), d.boxes.round(2).tolist(), strict=True)) for d in pair
        )
        assert ours == theirs
    assert k == 8


def test_the_kind_of_line_is_decided_for_the_data_set(tmp_path):
    (tmp_path / "a.txt").write_text("0 .6 .5 .9 .4 1 .5 1 1 .6 1\n0 0 0 .4 0 .4 .5 0 .5 0 0\n")
    data = priorbox.read_annotations(tmp_path, image_size=100)
    np.testing.assert_allclose(data.boxes, [[60, 40, 100, 100], [0, 0, 40, 50]], atol=1e-4)


def test_no_split_is_lost_in_silence(tmp_path):
    for split in "train", "val":
        (tmp_path / "labels" / split).mkdir(parents=True)
        (tmp_path / "labels" / split / "a.txt").write_text("0 .5 .5 .2 .2\n")
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists" / "train.txt").write_text("images/train/a.jpg\nelsewhere/b.jpg\n")

    def read(text):
        (tmp_path / "data.yaml").write_text(f"names: [cat]\n{text}")
        return priorbox.read_annotations(tmp_path / "data.yaml", image_size=100)

    with pytest.raises(ValueError, match="images/trian, is not there"):
        read("train: images/trian\nval: images/val")
    data = read("train: lists/train.txt\nvalidation: images/val\ntest: images/test")
    assert len(data.boxes) == 2
    assert ["elsewhere" in data.skipped[0], "images/test" in data.skipped[1]] == [True, True]


def test_label_studios_task_with_two_images(tmp_path):
    value = {"x": 10, "y": 10, "width": 40, "height": 40, "rectanglelabels": ["cat"]}
    shapes = [
        {"item_index": k, "original_height": side, "original_width": side, "value": value}
        for k, side in enumerate([100, 200])
    ]
    (tmp_path / "a.json").write_text(json.dumps([{"data": {"images": []}, "annotations": [{"result": shapes}]}]))
    data = priorbox.read_annotations(tmp_path / "a.json")
    assert (data.boxes.tolist(), data.starts.tolist()) == ([[10, 10, 50, 50], [20, 20, 100, 100]], [0, 1, 2])


def test_labelme_and_dota(tmp_path):
    shapes = [
        {"label": "ship", "shape_type": "rectangle", "points": [[50, 60], [10, 20]]},
        {"label": "tank", "shape_type": "circle", "points": [[30, 30], [33, 34]]},
        {"label": "nose", "shape_type": "point", "points": [[1, 1]]},
    ]
    (tmp_path / "a.json").write_text(
        json.dumps({"shapes": shapes, "imagePath": "a.png", "imageHeight": 99, "imageWidth": 99})
    )
    (tmp_path / "a.txt").write_text(
        "imagesource:GoogleEarth\ngsd:0.1\n30 20 50 40 30 60 10 40 ship 0\n25 25 35 25 35 35 25 35 tank 1\n"
    )
    for data in (
        priorbox.read_annotations(tmp_path / "a.json"),
        priorbox.read_annotations(tmp_path / "a.txt", image_size=99),
    ):
        assert (data.boxes.tolist(), data.class_names) == ([[10, 20, 50, 60], [25, 25, 35, 35]], {0: "ship", 1: "tank"})


def test_a_blank_line_between_class_names_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("1 0.5 0.5 0.2 0.2\n")
    (tmp_path / "classes.txt").write_text("\ncat\ndog\n\n")
    assert priorbox.read_annotations(tmp_path, image_size=99).class_names == {0: "cat", 1: "dog"}
    (tmp_path / "classes.txt").write_text("cat\n\ndog\n")
    with pytest.raises(ValueError, match="classes.txt: line 2 is blank"):
        priorbox.read_annotations(tmp_path, image_size=99)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_dota_with_any_line_ends(end, tmp_path):
    lines = ["imagesource:GoogleEarth", "gsd:0.1", "1 2 9 2 9 8 1 8 plane 0", "3 2 9 2 9 8 3 8 ship 1"]
    (tmp_path / "a.txt").write_bytes(end.join(lines).encode())
    assert priorbox.read_annotations(tmp_path, image_size=99).boxes.tolist() == [[1, 2, 9, 8], [3, 2, 9, 8]]
