"""Networks that find tours."""

AGENTS = {
    "hopfield": "nc_agents.tsp.hopfield:Hopfield",
}
