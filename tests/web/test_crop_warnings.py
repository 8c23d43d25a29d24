import numpy as np

from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.imaging.quality import MESSAGES
from tests.api.helpers import figure


def test_an_upload_and_a_search_show_their_warnings(console):
    grey = {"grey.png": png_bytes(draw_person(1, 0)[..., 1])}
    console.start_gallery("night")
    console.choose("Drop images", {"good.png": figure(0)} | grey)
    console.see("1 image stored with a warning")
    assert console.page.get_by_role("cell").all_inner_texts() == ["grey.png", MESSAGES["grey"]]

    console.follow("Search")
    console.choose("Drop a probe", grey)
    console.see(f"Warning: {MESSAGES['grey']}")
    console.choose("Drop a probe", {"black.png": png_bytes(np.zeros((128, 48, 3), np.uint8))})
    console.see("No match is called for this probe")
    console.see(MESSAGES["not_a_person"])
