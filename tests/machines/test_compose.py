"""What makes the image and the compose file safe as they come. No container is run."""

import re
from pathlib import Path

import yaml

from reidserve.settings import Settings

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()


def test_only_the_api_is_published_and_only_on_loopback():
    published = [(name, port) for name, each in SERVICES.items() for port in each.get("ports", ())]
    assert [(name, port.split(":")[0]) for name, port in published] == [("api", "127.0.0.1")]
    assert not any("network_mode" in each for each in SERVICES.values())


def test_no_secret_has_a_default():
    for service in SERVICES.values():
        given = service["environment"]
        [secret] = (value for name, value in given.items() if re.search("PASSWORD|KEY|AUTH", name))
        assert re.fullmatch(r"\$\{POSTGRES_PASSWORD:\?[^}]+}", secret)
        assert not re.search(r"://[^/@]*:", given.get("REID_DATABASE_URL", ""))


def test_the_image_runs_without_root_and_has_a_health_check():
    last_stage = DOCKERFILE.rpartition("\nFROM ")[2]
    assert int(re.findall(r"(?m)^USER (.+)", last_stage)[-1]) > 0
    assert re.search(r"(?s)\nHEALTHCHECK .*/readyz", last_stage)
    for name in ("api", "worker"):
        assert not {"user", "privileged", "cap_add"} & SERVICES[name].keys()
        assert SERVICES[name]["cap_drop"] == ["ALL"]


def test_all_that_is_kept_lies_on_named_volumes():
    mounts = {name: dict(v.split(":") for v in each["volumes"]) for name, each in SERVICES.items()}
    assert {volume for each in mounts.values() for volume in each} == COMPOSE["volumes"].keys()
    assert mounts["database"] == {"database": "/var/lib/postgresql/data"}
    for variable, volume in {"REID_DATA_DIR": "data", "HF_HOME": "weights"}.items():
        assert f"{variable}={mounts['api'][volume]}" in DOCKERFILE


def test_every_setting_that_is_named_exists():
    named = re.findall(r"REID_(\w+)", DOCKERFILE + str(COMPOSE))
    assert {name.lower() for name in named} <= Settings.model_fields.keys()


def test_the_build_sees_only_listed_files():
    rules = re.findall(r"(?m)^[^#\n].*", (ROOT / ".dockerignore").read_text())
    assert rules[0] == "*"
    assert all((ROOT / rule[1:]).exists() for rule in rules if rule.startswith("!"))
