import re

from typer.testing import CliRunner

from reidserve.cli.main import build_cli


def test_the_demo_trains_and_searches_and_leaves_the_users_data_alone(tmp_path):
    environment = {
        "REID_DATA_DIR": str(tmp_path / "data"),
        "REID_DATABASE_URL": f"sqlite:///{tmp_path / 'reid.db'}",
        "REID_WORKER_NICENESS": "0",
    }
    arguments = ["demo", "--people", "8"]
    result = CliRunner().invoke(build_cli(), arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == 0
    assert "synthetic" in result.output
    assert "Model trained-1 now serves" in result.output
    found = [int(count) for count in re.findall(r"(\d+) of 8 probes", result.output)]
    assert [count > 1 for count in found] == [True, True], "both models beat chance"
    assert re.search(r"is enrolled.\nDecision: .*is a stranger.\nDecision: ", result.output, re.S)
    assert list(tmp_path.iterdir()) == []
