"""The container image of this very installation, be it a checkout or a wheel."""

import hashlib
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import docker

from fogran.errors import FogranError

DOCKERFILE = "deploy/Dockerfile"
_PACKAGE = Path(__file__).parents[1]
_SHIPPED = Path(__file__).with_name("project")  # a wheel's copy of the project's files
PROJECT = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parents[1]

TORCH_INDEXES = "https://download.pytorch.org/whl"
_SILENCE_S = 1800  # in a build, which may be fetching gigabytes


def write_context(folder: Path) -> None:
    """What the Dockerfile needs, pinned to the versions installed here so that digests agree."""
    skipped = shutil.ignore_patterns("__pycache__", _SHIPPED.name)
    shutil.copytree(_PACKAGE, folder / "services/fogran", ignore=skipped)
    shutil.copytree(PROJECT / "deploy", folder / "deploy")
    shutil.copyfile(PROJECT / "pyproject.toml", folder / "pyproject.toml")
    tested = (PROJECT / "constraints.txt").read_text()
    (folder / "constraints.txt").write_text(re.sub(r"(?m)^([\w.-]+)==.*", _installed_pin, tested))
    make_readable(folder)


def make_readable(folder: Path) -> None:
    """For the image's user, whatever the umask."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def matching_arguments() -> dict[str, str]:
    """Build arguments for this Python's release and this torch's build."""
    build = version("torch").partition("+")[2]
    if build or sys.platform != "linux":
        torch_index = f"{TORCH_INDEXES}/{build or 'cpu'}"
    else:
        torch_index = "https://pypi.org/simple"
    return {
        "BASE_IMAGE": f"python:{sysconfig.get_python_version()}-slim",
        "TORCH_INDEX": torch_index,
    }


def build_arguments() -> dict[str, str]:
    """The matching ones, unless FOGRAN_BASE_IMAGE or FOGRAN_TORCH_INDEX is set."""
    return {
        name: os.environ.get(f"FOGRAN_{name}") or value
        for name, value in matching_arguments().items()
    }


def context_hash(context: Path) -> str:
    """Of all that decides what an image holds: the context's files, and the build arguments."""
    contents = hashlib.sha256(repr(build_arguments()).encode())
    for path in sorted(filter(Path.is_file, context.rglob("*"))):
        contents.update(path.relative_to(context).as_posix().encode() + path.read_bytes())
    return contents.hexdigest()[:12]


def ensure_image(client: docker.DockerClient) -> str:
    """FOGRAN_IMAGE, or else an image named for its contents and built if it is not there."""
    if image := os.environ.get("FOGRAN_IMAGE"):
        try:
            client.images.get(image)
        except docker.errors.ImageNotFound:
            client.images.pull(image)
        return image
    with tempfile.TemporaryDirectory() as scratch:
        context = Path(scratch, "context")
        write_context(context)
        image = f"fogran:{context_hash(context)}"
        if not client.images.list(image):
            _build(client, context, image, build_arguments())
    return image


def _build(
    client: docker.DockerClient, context: Path, image: str, arguments: dict[str, str]
) -> None:
    print(f"Building the image {image}. The first build takes minutes.", file=sys.stderr)
    output = ""
    for event in client.api.build(
        path=str(context),
        dockerfile=DOCKERFILE,
        tag=image,
        buildargs=arguments,
        rm=True,
        forcerm=True,
        decode=True,
        timeout=_SILENCE_S,
    ):
        output += re.sub(r"\x1b\[\d+m", "", event.get("stream", ""))
        if "error" in event:
            # A command's last complaint says more than the engine's "non-zero code".
            causes = [event["error"], *re.findall(r"(?:ERROR|\w+Error): .*", output)]
            raise FogranError(
                f"cannot build the image from {arguments['BASE_IMAGE']}: {causes[-1]}"
            )


def _installed_pin(pin: re.Match[str]) -> str:
    try:
        return f"{pin[1]}=={version(pin[1]).partition('+')[0]}"
    except PackageNotFoundError:
        return pin[0]
