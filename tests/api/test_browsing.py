from reidserve.imaging.decode import decode, media_type
from tests.api.helpers import figure, listed, post


def test_a_gallery_can_be_browsed(http, path):
    labels = {"identity": ["100%", "100%", "Zoë", ""], "camera": ["a", "b", "b", ""]}
    receipts = post(http, f"{path}/images", *map(figure, range(4)), **labels).json()["items"]
    ids = [receipt["id"] for receipt in receipts]

    def shown(**params):
        return [image["id"] for image in listed(http, f"{path}/images", **params)]

    assert shown(camera="b") == ids[1:3]
    assert shown(unlabelled=True) == ids[3:]
    assert shown(order="newest", limit=1) == ids[3:]
    assert shown(order="newest", cursor=ids[2]) == ids[1::-1]
    census = {"identity_count": 2, "labelled_count": 3, "cameras": {"a": 1, "b": 2}}
    assert http.get(f"{path}/census").json() == census
    [person] = listed(http, f"{path}/identities", contains="%")
    assert person["cover_image_id"] == ids[0]
    thumbnail = http.get(f"{path}/images/{ids[0]}/thumbnail").content
    assert media_type(thumbnail) == "image/jpeg"
    assert decode(thumbnail).shape == decode(figure(0)).shape
