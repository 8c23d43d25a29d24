from tests.api.helpers import figure
from tests.archives import zipped


def test_the_choice_that_a_refusal_names_can_be_tried_and_made(console):
    archive = {"crops.zip": zipped({"Ada/door/1.png": figure(1), "Ben/door/1.png": figure(2)})}
    console.start_gallery("nested")
    console.choose("Drop an archive", archive)
    console.see("{identity}/{camera}/*")
    console.expect_refusal(422)

    console.field("Pattern").fill("{identity}/{camera}/*")
    console.field("When dropped").select_option("dry")
    console.choose("Drop an archive", archive)
    console.see("Nothing was stored")
    console.see("Names: Ada, Ben")

    console.field("When dropped").select_option("")
    console.choose("Drop an archive", archive)
    console.see("Imported into nested")
    assert console.figures() == {"Images": "2", "People": "2", "Cameras": "1", "Stored before": "0"}
