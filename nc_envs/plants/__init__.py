"""The built-in plants. Each name becomes the id `nc/<name>-v0`, and is built when first used."""

PLANTS = {
    "SISO": "nc_envs.plants.narendra:siso",
    "SecondOrder": "nc_envs.plants.narendra:second_order",
    "ThirdOrder": "nc_envs.plants.narendra:third_order",
    "MIMO": "nc_envs.plants.narendra:mimo",
    "NonMinimumPhase": "nc_envs.plants.textbook:non_minimum_phase",
    "TimeVarying": "nc_envs.plants.textbook:time_varying",
    "InvertedPendulum": "nc_envs.plants.mechanical:inverted_pendulum",
    "Arm": "nc_envs.plants.mechanical:arm",
    "CSTR": "nc_envs.plants.process:cstr",
    "QuadTank": "nc_envs.plants.process:quad_tank",
    "QuadTankNMP": "nc_envs.plants.process:quad_tank_nmp",
    "UnderwaterAttitude": "nc_envs.plants.bluerov:underwater_attitude",
    "ROV": "nc_envs.plants.bluerov:rov",
    "AUV": "nc_envs.plants.remus:auv",
}
