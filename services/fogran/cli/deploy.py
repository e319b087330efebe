"""`fogran compose` and `kubernetes`."""

import re
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from fogran.cli.options import Plugins, ScenarioName, Seed, Settings, loaded, scenario_from
from fogran.errors import InputError

Out = Annotated[Path, Option(metavar="DIR", help="A new folder to write.")]


def compose(
    out: Out,
    scenario: ScenarioName = "default",
    image: Annotated[
        str | None, Option(help="Use this image. [default: build one of this installation]")
    ] = None,
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="Secure every link with keys from `fogran keys`.")
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Write a compose file for a scenario, in a folder with all that it needs."""
    from fogran.testbed.compose import write_compose

    files = loaded(plugins)
    chosen = scenario_from(scenario, settings, seed)
    write_compose(out, chosen, files, image and _checked(image), keys)
    print(f"Start it with: docker compose -f {quote(str(out / 'docker-compose.yml'))} up")


def kubernetes(
    out: Out,
    scenario: ScenarioName = "default",
    image: Annotated[
        str, Option(help="The image's name. A hash of its contents is added to the tag.")
    ] = "fogran:local",
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="Keys from `fogran keys`. [default: new ones]")
    ] = None,
    storage_gib: Annotated[int, Option(min=1, help="Size of the volume for run folders.")] = 10,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Write Kubernetes manifests for a scenario, and the build context of their image."""
    from fogran.testbed.kubernetes import write_manifests

    files = loaded(plugins)
    chosen = scenario_from(scenario, settings, seed)
    image = write_manifests(out, chosen, _checked(image), files, keys, storage_gib)
    if (out / "image/files").exists():
        print("# The scenario's files are too large for a ConfigMap, so they go into the image.")
    print(
        *_image_commands(image, out / "image"),
        "kubectl create namespace fogran",
        f"kubectl -n fogran apply -f {quote(str(out))}",
        # `port-forward` refuses a pod that is not running yet.
        "kubectl -n fogran rollout status deployment/console",
        f"# The dashboard's password is in {(keys or out / 'keys') / 'token'}",
        "kubectl -n fogran port-forward service/console 8000",
        sep="\n",
    )


def _image_commands(image: str, context: Path) -> list[str]:
    from fogran.testbed.image import DOCKERFILE, build_arguments

    if "@" in image:  # a digest names an image that is already in a registry
        return []
    arguments = " ".join(
        f"--build-arg {quote(f'{name}={value}')}" for name, value in build_arguments().items()
    )
    paths = f"-f {quote(str(context / DOCKERFILE))} {quote(str(context))}"
    build = f"docker build {arguments} -t {image} {paths}"
    if "/" not in image:  # a push would go to Docker Hub's official images
        return [build, f"# Load {image} into the cluster's nodes, or name a registry in --image"]
    return [build, f"docker push {image}"]


def _checked(image: str) -> str:
    if not re.fullmatch(r"\w[\w./:@-]*", image, re.ASCII):
        raise InputError(f"{image!r} is not an image's name, such as example.org/lab/fogran:1")
    return image
