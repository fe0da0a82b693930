"""The names in a result folder."""

FORMAT = 2
INDEX, RUNS, LOCK = "study.json", "runs", ".lock"
FACTS, AGENT = "run.json", "agent.nca"  # in each run's folder, beside its scores and traces
OUTPUTS = EPISODES, RANKING, PAGE, SUMMARY = "episodes.csv", "ranking.csv", "report.html", "summary"
TUNED_PID = "tuned PID"


def trace_file(scores_file: str) -> str:
    return scores_file.replace("/scores-", "/trace-")
