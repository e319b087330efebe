"""Settings of the association problem's world. The defaults are the reference network."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fogran.scenario.section import InputFile, Section

MAX_FILE_BITS = 2**29

Antennas = Annotated[int, Field(ge=1, le=256)]
Watts = Annotated[float, Field(gt=0, le=1e9)]
FileBits = Annotated[int, Field(ge=8, le=MAX_FILE_BITS)]
Positive = Annotated[float, Field(gt=0)]
Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Exponent = Annotated[float, Field(ge=0, le=10)]
Decibels = Annotated[float, Field(ge=-300, le=300)]
HeldOut = Annotated[float, Field(gt=0, le=0.5)]
Column = Annotated[int, Field(ge=1)] | str
Speed = Annotated[float, Field(ge=0.1, le=200)]


class Network(Section):
    faps: int = Field(3, ge=1, le=1024, description="Fog access points, J.")
    ues: int = Field(20, ge=1, le=10_000, description="UEs in a snapshot, K.")
    antennas: Antennas | tuple[Antennas, ...] = Field(
        4, description="Antennas M: one count, or one per FAP."
    )
    order: Literal["arrival", "margin"] = Field("arrival", description="Order of the UEs.")
    admission: Literal["joint", "per-fap"] = Field(
        "joint", description="Admit a proposal whole, or FAP by FAP in index order."
    )
    trial: bool = Field(
        True, description="Each FAP is told what its lone yes would lead to, before it votes."
    )
    min_rate_bps: float = Field(5e6, ge=0, description="Rate that every served UE must get.")
    delay_limit_s: float = Field(0.1, gt=0, description="Delay that no served UE may exceed.")
    power_limit_w: float = Field(1000, gt=0, description="Limit on the whole network's power.")
    area_m: float = Field(
        200,
        ge=1,
        le=1e6,
        description="Side of the UEs' square: one in all, or one about each site.",
    )
    radius_m: float = Field(30, ge=0, le=1e6, description="Radius of the circle of FAPs.")
    height_m: float = Field(8.5, ge=0.01, le=1e6, description="Height of the FAPs above the UEs.")
    sites: InputFile = Field(None, description="CSV or GeoJSON file of FAP sites.")
    site_columns: tuple[str, str] | None = Field(
        None, description="Names of that table's coordinates: [latitude, longitude], or [x, y]."
    )
    ue_positions: InputFile = Field(None, description="CSV or GeoJSON file of places for UEs.")
    centre: tuple[Coordinate, Coordinate] | None = Field(
        None, description="Take the sites nearest to this: [latitude, longitude], or [x, y]."
    )
    units: Literal["auto", "degrees", "metres"] = Field(
        "auto", description="Units of the coordinates in those files."
    )

    @property
    def most_antennas(self) -> int:
        return max(self.antennas) if isinstance(self.antennas, tuple) else self.antennas


class Mobility(Section):
    model: Literal["none", "random-waypoint"] = Field(
        "none", description="`none` places the UEs afresh in each episode."
    )
    speed_mps: Speed | tuple[Speed, Speed] = Field(
        1.4, description="Speed of a UE, or the range from which each leg's speed is drawn."
    )
    pause_s: float = Field(0, ge=0, le=1e6, description="Wait at each waypoint.")
    interval_s: float = Field(
        1, gt=0, le=1e6, description="Time for which the UEs move between two episodes."
    )

    @property
    def speeds_mps(self) -> tuple[float, float]:
        speeds = self.speed_mps if isinstance(self.speed_mps, tuple) else (self.speed_mps,)
        return min(speeds), max(speeds)


class Radio(Section):
    power_w: Watts | tuple[Watts, ...] = Field(
        30, description="Transmit power: one, or one per FAP."
    )
    carrier_hz: float = Field(28e9, ge=1e6, le=1e13, description="Carrier frequency.")
    bandwidth_hz: float = Field(5e6, ge=1, le=1e12, description="Bandwidth.")
    noise_dbm_per_hz: Decibels = Field(-174, description="Thermal noise density.")
    noise_figure_db: Decibels = Field(7, description="Noise figure of a UE.")
    path_loss: Literal["abg", "umi", "umi-los", "umi-nlos"] = Field(
        "abg",
        description="ABG, or 3GPP TR 38.901 UMi with line of sight by chance, always or never.",
    )
    ue_height_m: float = Field(1.5, ge=1.5, le=22.5, description="Height of a UE, for UMi.")
    shadowing_db: float = Field(4, ge=0, le=50, description="Standard deviation of ABG shadowing.")
    abg: tuple[Exponent, Decibels, Exponent] = Field(
        (2.6, 24, 1.6), description="ABG's α, β and γ."
    )
    precoder: Literal["zf", "mrt"] = Field("zf", description="Zero-forcing or matched filter.")
    coherent: bool = Field(False, description="FAPs that share a UE add amplitudes, not powers.")
    channels: InputFile = Field(
        None, description="`.npz`, `.npy` or `.mat` file of channels to use instead of draws."
    )
    held_out: HeldOut = Field(0.2, description="Share of that file that is kept for evaluation.")

    @property
    def noise_w(self) -> float:
        return 10 ** ((self.noise_dbm_per_hz + self.noise_figure_db - 30) / 10) * self.bandwidth_hz


class Content(Section):
    files: int = Field(4, ge=1, le=10**7, description="Files in the catalogue, F.")
    cache_size: int = Field(3, ge=0, description="Files that each FAP caches.")
    file_bits: FileBits = Field(125_000, description="Size of a file that has none of its own.")
    sizes_bits: tuple[FileBits, ...] = Field((), description="A size for each file.")
    delay_limits_s: tuple[Positive, ...] = Field(
        (), description="A delay limit for each file, in place of `network.delay_limit_s`."
    )
    catalogue: InputFile = Field(
        None, description="CSV file with each file's size, delay limit or popularity."
    )
    zipf: Exponent = Field(0, description="Zipf exponent of the requests; 0 makes them uniform.")
    policy: str = Field(
        "random", description="`random`, `lru`, `lfu`, `fifo`, `rr`, `popular` or a plug-in."
    )
    restart_snapshots: int = Field(
        50,
        ge=0,
        description="In an evaluation, `lfu` and plug-in caches start again with a new warm-up "
        "after this many snapshots. With 0 they never do, and the figures have no interval.",
    )
    warm_up: int | None = Field(
        None,
        ge=0,
        le=10**7,
        description="Requests that the caches see before the first snapshot. If left out, "
        "ten for each place in any cache, and from 1,000 to 1,000,000.",
    )
    trace: InputFile = Field(None, description="File of requests to replay.")
    trace_column: Column | None = Field(
        None, description="The trace's column of file ids: its name, or its number from 1."
    )
    trace_size_column: Column | None = Field(
        None, description="The trace's column of sizes in bytes: its name, or its number from 1."
    )
    trace_count_column: Column | None = Field(
        None, description="The trace's column that says how many requests a row stands for."
    )
    held_out: HeldOut = Field(0.2, description="Share of the trace that is kept for evaluation.")
    fap_processing_bps: float = Field(1e9, gt=0, description="Processing speed of a FAP.")
    cloud_processing_bps: float = Field(10e9, gt=0, description="Processing speed of the cloud.")

    @property
    def has_memory(self) -> bool:
        """Whether what a cache holds follows from the requests that it has seen."""
        return self.policy not in ("random", "popular")

    @property
    def never_forgets(self) -> bool:
        """LFU keeps for good the files that chance gave an early lead, and so may a plug-in."""
        if self.policy == "lfu":
            return 1 < self.cache_size < self.files
        return self.has_memory and self.cache_size > 0 and self.policy not in ("lru", "fifo", "rr")

    @model_validator(mode="after")
    def _one_source_of_requests(self) -> Self:
        if self.trace and self.zipf:
            raise ValueError("trace and zipf both decide the requests; leave one out")
        return self


class Power(Section):
    onu_w: float = Field(5, ge=0, description="Optical network unit, per hop.")
    switch_w: float = Field(20, ge=0, description="Backhaul switch, per hop.")
    line_card_w: float = Field(80, ge=0, description="The one line card of a fetch.")
    cloud_ports: int = Field(2, ge=0, le=10**6, description="Cloud switch ports that a fetch uses.")
    cloud_port_w: float = Field(10, ge=0, description="One such port.")
    cloud_base_w: float = Field(120, ge=0, description="The cloud switch's base power.")
