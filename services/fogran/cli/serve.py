"""`fogran serve` and `keys`: one service at a time, for containers and several hosts."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fogran.cli.options import Plugins, ScenarioName, Seed, Settings, loaded, scenario_from
from fogran.errors import InputError


class Role(StrEnum):
    emulator = "emulator"
    cloud = "cloud"
    console = "console"
    fap = "fap"
    ue = "ue"
    station = "station"
    hub = "hub"
    node = "node"  # of any problem


def serve(
    role: Role,
    scenario: ScenarioName = "default",
    bind: Annotated[
        str, Option(help="Any but loopback needs --keys or --private-network.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(help="The REST port; 0 takes any free one.")] = 0,
    testbed: Annotated[
        str, Option(help="An id that all services share. Others are refused.")
    ] = "fogran",
    keys: Annotated[Path | None, Option(metavar="DIR", help="Keys from `fogran keys`.")] = None,
    private_network: Annotated[
        bool,
        Option("--private-network", help="Go without keys: only the testbed is on this network."),
    ] = False,
    allow_host: Annotated[
        list[str] | None, Option(help="Another name by which REST calls may come.")
    ] = None,
    plugins: Plugins = None,
    emulator: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="For a node, tcp://HOST:CONTROL_PORT; for the console, http://HOST:PORT.",
        ),
    ] = None,
    name: Annotated[str | None, Option(help="Nodes: a name such as fap-0.")] = None,
    mesh_port: Annotated[int, Option(help="Nodes: where peers' parcels come in.")] = 0,
    advertise: Annotated[
        str,
        Option(
            metavar="HOST[:PORT]",
            help="Nodes: how peers reach the mesh port, if not as the emulator sees it.",
        ),
    ] = "",
    control_port: Annotated[int, Option(help="Emulator: where nodes join.")] = 5555,
    cloud: Annotated[
        str | None, Option(metavar="URL", help="Emulator: the cloud, as the FAPs reach it.")
    ] = None,
    runs: Annotated[
        Path,
        Option(help="Emulator: continue this scenario's unfinished run in here, or start one."),
    ] = Path("runs"),
    folder: Annotated[
        Path | None, Option(help="Emulator: continue this run folder instead.")
    ] = None,
    run_id: Annotated[
        str | None, Option(help="Emulator: refuse a --folder whose run.json has another id.")
    ] = None,
    stay: Annotated[bool, Option("--stay", help="Emulator: keep serving after training.")] = False,
    seed: Seed = None,
    settings: Settings = None,
) -> None:
    """Run one service in this process."""
    from fogran.rest.access import Access, host_and_port, url_of
    from fogran.storage.folder import RunFolder
    from fogran.testbed import services
    from fogran.wire.keys import Keys

    def needed(value: str | None, option: str) -> str:
        if value is None:
            raise InputError(f"`fogran serve {role}` needs {option}")
        return value

    secrets = Keys.read(keys) if keys else None
    access = Access(testbed, bind, secrets, private_network, tuple(allow_host or ()))
    rest = access.listen(port)
    print(f"{name or role} answers REST at {url_of(rest)}", flush=True)
    if role is Role.cloud:
        return services.serve_cloud(access, rest)
    if role is Role.console:
        return services.serve_console(access, rest, needed(emulator, "--emulator"))
    loaded(plugins)
    if role is Role.emulator:
        cloud_url, control = needed(cloud, "--cloud"), access.listen(control_port)
        host_and_port(cloud_url)
        folder = (
            folder or RunFolder.continue_under(runs, scenario_from(scenario, settings, seed)).path
        )
        print(f"run folder {folder}", flush=True)
        return services.serve_emulator(
            access, rest, control, folder, cloud_url, stay, show_failure=stay, run_id=run_id
        )
    name = needed(name or (role if role in (Role.station, Role.hub) else None), "--name")
    if role not in (name.partition("-")[0], Role.node):
        raise InputError(f"a {role} cannot be named {name!r}")
    return services.serve_node(
        access, rest, access.listen(mesh_port), name, needed(emulator, "--emulator"), advertise
    )


def keys(folder: Annotated[Path, Argument(metavar="DIR", help="Where to write them.")]) -> None:
    """Make the token and the CURVE key that a testbed needs beyond loopback."""
    from fogran.wire.keys import make_keys

    make_keys(folder)
    print(f"Keys are in {folder}. Copy it to each host, and pass --keys {folder} to every service.")
