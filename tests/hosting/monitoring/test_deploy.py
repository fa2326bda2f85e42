"""What can be checked of deploy/ and its page without a container engine: that all they name exists."""

import json
import re
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from cellengine.hosting.monitoring import InstanceMeter, Monitor, logs
from cellengine.tools.cli.commands import app

ROOT = Path(__file__).parents[3]
RECIPE, PAGE = (ROOT / "deploy/Dockerfile").read_text(), (ROOT / "docs/hosting/deploying.md").read_text()
MANIFEST = (ROOT / "deploy/kubernetes.yaml").read_text()
OBJECTS = {(each["kind"], each["metadata"]["name"]): each["spec"] for each in yaml.safe_load_all(MANIFEST)}
SERVE = typer.main.get_command(app).commands["serve"]


def instructions(word):
    return re.findall(rf"^{word} (.*)", RECIPE, re.MULTILINE)


GAME = ROOT / instructions("ARG")[0].removeprefix("GAME=")
INSTANCES = [name for kind, name in OBJECTS if kind == "StatefulSet" and name != "redis"]


def test_the_recipe_copies_all_that_the_package_is_built_from():
    copied = {path for line in instructions("COPY") if "--" not in line for path in line.split()[:-1]} - {
        "$GAME"
    }
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, folders = settings["project"], settings["tool"]["setuptools"]["package-dir"].values()
    assert copied >= {"pyproject.toml", project["readme"], *project["license-files"], *folders}
    assert [path for path in copied if not (ROOT / path).exists()] == []
    assert re.search(r'"\.\[(\w+)\]"', RECIPE)[1] in project["optional-dependencies"]


def test_the_manifest_runs_each_instance_of_the_game_once():
    declared = yaml.safe_load((GAME / "game.yaml").read_text())["instances"]
    assert sorted(re.findall(r"--instance=(\w+)", MANIFEST)) == sorted(declared)


@pytest.mark.parametrize("name", INSTANCES)
def test_a_pod_has_flags_that_parse_and_ports_and_routes_that_fit(name, fetch):
    pod = OBJECTS["StatefulSet", name]["template"]
    (container,) = pod["spec"]["containers"]
    program, command, _, *flags = json.loads(instructions("ENTRYPOINT")[0])
    assert (program, command) == ("cellengine", "serve")
    given = SERVE.make_context("serve", [str(GAME), *flags, *container["args"]]).params
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}
    assert ports == {"play": given["port"], "monitor": given["monitor_port"]}
    assert instructions("EXPOSE") == [str(given["port"])]
    assert pod["spec"]["terminationGracePeriodSeconds"] > given["drain_seconds"] + 10
    assert OBJECTS["Service", name]["selector"] == pod["metadata"]["labels"]
    (rule,) = (
        each for each in OBJECTS["Ingress", "game"]["rules"] if f"wss://{each['host']}" == given["advertise"]
    )
    assert rule["http"]["paths"][0]["backend"]["service"]["name"] == name
    with Monitor(port=0) as monitor:
        monitor.expect()
        for probe in "startupProbe", "livenessProbe", "readinessProbe":
            assert fetch(monitor.url, container[probe]["httpGet"]["path"]).status == 200


def test_redis_has_the_settings_that_the_manual_asks_for():
    (container,) = OBJECTS["StatefulSet", "redis"]["template"]["spec"]["containers"]
    wanted = re.search(
        r"## Redis settings\s+```text\n(.*?)```",
        (ROOT / "docs/hosting/persistence.md").read_text(),
        re.DOTALL,
    )
    assert [line for line in wanted[1].splitlines() if f"--{line}" not in " ".join(container["args"])] == []


def test_the_variables_and_flags_that_are_named_exist():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("cellengine/**/*.py"))
    variables = set(re.findall(r"CELLENGINE_\w+", RECIPE + MANIFEST + PAGE))
    assert variables and [each for each in variables if f'"{each}"' not in source] == []
    flags = set(re.findall(r"`(--[\w-]+)", PAGE))
    assert flags and flags <= {flag for each in SERVE.params for flag in each.opts}


def test_the_page_lists_every_metric_and_key_of_the_log(fetch):
    with Monitor(port=0) as monitor:
        InstanceMeter("town", 20, monitor.publish).report("running", database_up=True)
        served = set(re.findall(r"# TYPE (cellengine_\w+)", fetch(monitor.url, "/metrics").text))
    assert set(re.findall(r"^\| `(cellengine_\w+)`", PAGE, re.MULTILINE)) == served
    assert [key for key in logs._KEYS if f"`{key}`" not in PAGE] == []
