import pytest

from reidserve.cli.display.job_results import print_validation
from reidserve.client.results import Model, Validation


@pytest.mark.parametrize(
    ("accepted", "figure", "advice"), [(0.36, True, True), (0.9, True, False), (None, False, False)]
)
def test_the_accepted_share_is_reported_with_advice_if_low(capsys, accepted, figure, advice):
    validation = Validation.model_construct(
        people=16,
        separation="cameras",
        cmc=[0.8],
        mean_average_precision=0.85,
        calibrated=True,
        accepted_share=accepted,
    )
    print_validation(Model.model_construct(validation=validation, people_count=48))
    said = " ".join(capsys.readouterr().out.split())
    assert (f"about {accepted or 0:.0%} of true matches" in said) == figure
    assert ("label more people" in said) == advice
