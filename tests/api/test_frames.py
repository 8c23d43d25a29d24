import io

import numpy as np
from PIL import ExifTags, Image

from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.boxes import Box
from reidserve.imaging.decode import Frame, decode
from tests.api.helpers import assert_problem, figure, post

PERSON = draw_person(1, 0)
HEIGHT, WIDTH, _ = PERSON.shape


def sideways_frame(left):
    """As a camera on its side saves it: turned, with a tag that says so."""
    frame = Image.new("RGB", (left + WIDTH, HEIGHT + 10))
    frame.paste(Image.fromarray(PERSON), (left, 10))
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    frame.rotate(90, expand=True).save(file, "PNG", exif=exif)
    return file.getvalue()


def test_a_box_counts_pixels_of_the_upright_frame_at_full_size():
    crop = Frame(sideways_frame(3000)).crop(Box((3000.4, 10, 9999, 9999)))
    np.testing.assert_array_equal(decode(crop), PERSON)


def test_only_the_crops_are_kept_and_a_bad_box_fails_alone(http, path):
    frame, box = sideways_frame(100), str([100, 10, 100 + WIDTH, 10 + HEIGHT])
    boxes = ["[0.1, 0.1, 0.5, 0.9]", box, "[0, 0, 50, 100]"]
    response = post(http, f"{path}/images", frame, box=boxes, identity=list("abc"))
    bad, good, _ = response.json()["items"]
    assert "in pixels" in bad["error"]
    content = http.get(f"{path}/images/{good['id']}/content").content
    np.testing.assert_array_equal(decode(content), PERSON)
    answer = post(http, f"{path}/search", frame, box=box).json()
    assert answer == post(http, f"{path}/search", figure(1)).json()
    assert answer["results"][0]["identity"] == "b"
    assert_problem(post(http, f"{path}/images", frame, frame, box=boxes), 422, "3 times")
    assert_problem(post(http, f"{path}/search", frame, box="[1, 2]"), 422, "box")
