"""Networks that find tours."""

AGENTS = {
    "hopfield": "nc_agents.tsp.hopfield:Hopfield",
    "attention": "nc_agents.tsp.learned:Attention",
    "recursive": "nc_agents.tsp.learned:Recursive",
}
