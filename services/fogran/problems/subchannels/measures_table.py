"""How the subchannel problem's measures are shown. docs/subchannels.md defines them."""

from fogran.columns import NOT_NEGATIVE, SHARE, Column
from fogran.scoreboard import Scoreboard

SCOREBOARD = Scoreboard(
    main=(
        Column("success", "success, %", 100, bounds=SHARE),
        Column("mean_rate_bps", "mean rate, Mb/s", 1e-6, bounds=NOT_NEGATIVE),
    ),
    others=(
        Column("min_rate_bps", "lowest rate, Mb/s", 1e-6, bounds=NOT_NEGATIVE),
        Column("global_reward_bps", "global reward, Mb/s", 1e-6),
        Column("subchannels_per_ue", "subchannels per UE", bounds=NOT_NEGATIVE),
        Column("steps_to_99", "steps to 99%", decimals=0, bounds=NOT_NEGATIVE),
    ),
    from_summary=lambda summary: {"steps_to_99": summary["steps_to_99"]},
    ceilings=lambda scenario: {"subchannels_per_ue": scenario.network.subchannels},
    uncharted=r"ue\d+_rate_bps",
    per_ue=(Column("ue_rate_bps", "rate of a UE, Mb/s", 1e-6, 1),),
    central=("optimal", "matched"),
    optimised="mean_rate_bps",
    optimum_note=(
        "A share of the optimum is a share of its mean rate. The optimum sees every gain, and "
        "maximises the mean rate less its spread, so a share can pass 100%."
    ),
)
