"""Classic tour solvers, against which the networks are measured."""

AGENTS = {
    "nearest": "nc_baselines.yardsticks.tours.heuristics:Nearest",
    "two-opt": "nc_baselines.yardsticks.tours.heuristics:TwoOpt",
    "exact": "nc_baselines.yardsticks.tours.exact:Exact",
    "fast-tsp": "nc_baselines.yardsticks.tours.fast:FastTSP",
}
