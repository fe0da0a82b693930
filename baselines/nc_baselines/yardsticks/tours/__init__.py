"""Classic tour solvers, against which the networks are measured."""

AGENTS = {
    "nearest": "nc_baselines.yardsticks.tours.heuristics:Nearest",
}
