"""Networks that find tours."""

AGENTS = {
    "hopfield": "nc_agents.tsp.hopfield:Hopfield",
    "boltzmann": "nc_agents.tsp.boltzmann:Boltzmann",
    "kohonen": "nc_agents.tsp.kohonen:Kohonen",
    "attention": "nc_agents.tsp.learned:Attention",
    "recursive": "nc_agents.tsp.learned:Recursive",
}
